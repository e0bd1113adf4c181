package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlnodes "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"
)

// Format is how a file is written.
type Format string

// The formats. EnvJSON is Env with JSON in place of URIs, and is read as Env.
const (
	JSON    Format = "json"
	YAML    Format = "yaml"
	Env     Format = "env"
	EnvJSON Format = "env-json"
)

// FormatOf goes by a file's ending, and takes JSON for any that it does not know.
func FormatOf(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml":
		return YAML
	case ".env":
		return Env
	}
	return JSON
}

// Parse gives the settings in a file, sorted by name.
func (k Kind[T]) Parse(content []byte, format Format) ([]T, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text; save it as that")
	}
	entries, err := entriesOf(content, format)
	if err != nil {
		return nil, err
	}
	var all []T
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		setting, err := k.fromFile(name, entries[name])
		if err != nil {
			return nil, fmt.Errorf("the %s %q: %w", k.Noun, name, err)
		}
		all = append(all, setting)
	}
	return all, nil
}

// entriesOf gives what a file holds under each name, as JSON.
func entriesOf(content []byte, format Format) (map[string]json.RawMessage, error) {
	switch format {
	case YAML:
		return yamlEntries(content)
	case Env, EnvJSON:
		return envEntries(content)
	default:
		return jsonEntries(content)
	}
}

var errNoMapping = errors.New("it must hold one object, with an entry for each name")

func jsonEntries(content []byte) (entries map[string]json.RawMessage, err error) {
	err = json.Unmarshal(content, &entries)
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(content[:max(0, fault.Offset-1)], []byte("\n"))
		return nil, fmt.Errorf("line %d is not JSON (%w); a file in another format must end in .yaml or .env", line, err)
	}
	if err != nil || entries == nil {
		return nil, errNoMapping
	}
	return entries, nil
}

func yamlEntries(content []byte) (map[string]json.RawMessage, error) {
	decoder := yamlnodes.NewDecoder(bytes.NewReader(content))
	value, err := firstDocument(decoder)
	if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " ")) // The library's message may have several lines.
	}
	var second any
	err = decoder.Decode(&second)
	brokenSecond := err != nil && !errors.Is(err, io.EOF)
	if second != nil || brokenSecond {
		return nil, errors.New("it must hold one YAML document; remove the --- between its parts")
	}
	if _, isMapping := value.(map[string]any); !isMapping {
		return nil, errNoMapping
	}
	return jsonEntries([]byte(encode(value, "")))
}

// firstDocument gives nil for an empty file.
func firstDocument(decoder *yamlnodes.Decoder) (value any, err error) {
	var document yamlnodes.Node
	err = decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	retag(&document)
	err = document.Decode(&value)
	return value, err
}

// retag keeps as text what JSON would write differently, such as a date or the password 0123.
// It also reads yes and no as booleans, as Airflow's YAML 1.1 does.
func retag(node *yamlnodes.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yamlnodes.MappingNode && i%2 == 0
		if isKey && child.Tag != "!!merge" {
			child.Tag = "!!str"
		} else {
			retag(child)
		}
	}
	switch node.Tag {
	case "!!int", "!!float", "!!timestamp":
		var value any
		err := node.Decode(&value)
		if err != nil || encode(value, "") != node.Value {
			node.Tag = "!!str"
		}
	case "!!str":
		word := strings.ToLower(node.Value)
		isUnquoted := node.Style == 0
		if isUnquoted && slices.Contains([]string{"yes", "on", "no", "off"}, word) {
			node.Tag = "!!bool"
			node.Value = strconv.FormatBool(word == "yes" || word == "on")
		}
	}
}

// File gives the file that holds some settings. Env and EnvJSON are only for Connections.
func (k Kind[T]) File(all map[string]*T, format Format) ([]byte, error) {
	entries := map[string]any{}
	var lines []byte
	for _, name := range slices.Sorted(maps.Keys(all)) {
		setting := *all[name]
		switch format {
		case Env:
			lines = fmt.Appendf(lines, "%s=%s\n", name, k.toURI(setting))
		case EnvJSON:
			lines = fmt.Appendf(lines, "%s=%s\n", name, encode(k.toFile(setting), ""))
		default:
			entries[name] = k.toFile(setting)
		}
	}
	switch format {
	case JSON:
		return []byte(encode(entries, "    ") + "\n"), nil
	case YAML:
		return yaml.Marshal(entries)
	}
	return lines, nil
}
