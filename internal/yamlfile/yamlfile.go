// Package yamlfile reads a user's YAML file strictly. Every error names the file, the line and the key,
// and none quotes a value, which may be a secret.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxSize is the most bytes that a file may have, and the most values that its aliases may expand to.
const MaxSize = 1 << 20

// Read gives the top value of a file. The error for a missing file wraps fs.ErrNotExist.
func Read(path string) (Value, error) {
	file, err := os.Open(path)
	if err != nil {
		return Value{}, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return Value{}, err
	}
	return Parse(path, data)
}

// Parse gives the top value of a file's content. The top value of an empty file is null.
func Parse(name string, data []byte) (Value, error) {
	top := Value{file: name, line: 1}
	if len(data) > MaxSize {
		return top, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return top, nil
		}
		if err != nil {
			return top, syntaxError(name, data, err)
		}
		next := Value{file: name}.child("", document.Content[0].Line, document.Content[0])
		budget := MaxSize
		switch {
		case next.IsNull(): // An empty document, as after a closing ---, is passed over.
		case !top.IsNull():
			return top, next.Errorf("a second document starts here; remove the --- before it")
		case !fits(next.node, &budget, 0):
			return top, next.Errorf("it is nested too deeply, or its aliases repeat too much")
		default:
			top = next
			if line := taggedLine(top.node); line > 0 {
				return top, fmt.Errorf("%s:%d: a value starts with !, which YAML takes for a tag; put it in quotes", name, line)
			}
		}
	}
}

// fits reports whether a node, with its aliases expanded, is within the budget of values and the limit on depth.
func fits(node *yaml.Node, budget *int, depth int) bool {
	*budget--
	if *budget < 0 || depth > 100 {
		return false
	}
	for _, child := range resolve(node).Content {
		if !fits(child, budget, depth+1) {
			return false
		}
	}
	return true
}

// taggedLine finds a tag that is not YAML's own. The library would drop it, and with it the start of a password.
func taggedLine(node *yaml.Node) int {
	if strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
		return node.Line
	}
	for _, child := range node.Content {
		if line := taggedLine(child); line > 0 {
			return line
		}
	}
	return 0
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

var hints = map[string]string{
	"found character that cannot start any token": "indent with spaces and not tabs, " +
		"and put a value that starts with @, % or ` in quotes",
	"did not find expected alphabetic or numeric character": "put a value that starts with * or & in quotes",
	"mapping values are not allowed in this context": "check the indent and that a plain space follows each key's colon, " +
		"and put a value that has a colon in quotes",
}

func syntaxError(name string, data []byte, err error) error {
	problem := libraryPrefix.ReplaceAllString(err.Error(), "")
	if hint := hints[problem]; hint != "" {
		problem += "; " + hint
	}
	if strings.Contains(problem, "unknown anchor") { // This is the library's only message that quotes the file.
		problem = "a value starts with * and names no anchor; put it in quotes"
	}
	// The library names the line where the enclosing block starts, or the one before. The mistake is in the first line
	// with which the file fails in the same way.
	lines := bytes.SplitAfter(data, []byte("\n"))
	line := sort.Search(len(lines)-1, func(last int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(bytes.Join(lines[:last+1], nil)))
		for {
			if found := decoder.Decode(new(yaml.Node)); found != nil {
				return found.Error() == err.Error()
			}
		}
	})
	return fmt.Errorf("%s:%d: not valid YAML: %s", name, line+1, problem)
}
