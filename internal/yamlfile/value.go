package yamlfile

import (
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Value is a part of a file, with its place. As a field of a struct, it takes whatever the file has there.
type Value struct {
	file, path string
	line       int
	node       *yaml.Node
}

// Entry is a key of a mapping, with its value.
type Entry struct {
	Key string
	Value
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (v Value) child(path string, line int, node *yaml.Node) Value {
	if node != nil {
		node = resolve(node)
	}
	return Value{file: v.file, path: path, line: line, node: node}
}

// A slip such as {password:hunter2} makes a key of a value, so only a key that looks like a name is shown.
var plainKey = regexp.MustCompile(`^[\pL\pN_.* -]+$`)

func (v Value) pathTo(key string) string {
	if len(key) > 250 || !plainKey.MatchString(key) {
		key = "(key)"
	}
	if v.path == "" {
		return key
	}
	return v.path + "." + key
}

// Line is where the value, or its key, starts.
func (v Value) Line() int { return v.line }

// IsNull says whether the value is absent or left empty.
func (v Value) IsNull() bool { return v.node == nil || v.node.ShortTag() == "!!null" }

// IsMapping says whether the value has keys.
func (v Value) IsMapping() bool { return v.node != nil && v.node.Kind == yaml.MappingNode }

// IsList says whether the value is a list.
func (v Value) IsList() bool { return v.node != nil && v.node.Kind == yaml.SequenceNode }

// Errorf gives an error that starts with the value's place, as in "alerts.yml:7: routes[0].to: ".
func (v Value) Errorf(format string, args ...any) error {
	place := fmt.Sprintf("%s:%d", v.file, v.line)
	if v.path != "" {
		place += ": " + v.path
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

// Key gives the value of a key. If there is none, it is null and has this value's line.
func (v Value) Key(key string) Value {
	entries, _ := v.Entries() // A value that is not a mapping has no keys.
	if at := slices.IndexFunc(entries, func(e Entry) bool { return e.Key == key }); at >= 0 {
		return entries[at].Value
	}
	return v.child(v.pathTo(key), v.line, nil)
}

// Index gives an item of a list. If there is none, it is null and has this value's line.
func (v Value) Index(i int) Value {
	path := fmt.Sprintf("%s[%d]", v.path, i)
	if !v.IsList() || i >= len(v.node.Content) {
		return v.child(path, v.line, nil)
	}
	return v.child(path, v.node.Content[i].Line, v.node.Content[i])
}

// Items gives the items of a list. A single value counts as a list of one, and null as an empty one.
func (v Value) Items() ([]Value, error) {
	switch {
	case v.IsNull():
		return nil, nil
	case v.IsMapping():
		return nil, v.Errorf("it must be a list, with - before each item")
	case !v.IsList():
		return []Value{v}, nil
	}
	items := make([]Value, len(v.node.Content))
	for i := range items {
		items[i] = v.Index(i)
	}
	return items, nil
}

// Entries gives the keys of a mapping in the file's order, and then those that << merges in. Null has none.
func (v Value) Entries() ([]Entry, error) {
	if v.IsNull() {
		return nil, nil
	}
	if !v.IsMapping() {
		return nil, v.Errorf("it must be keys with values, as in `key: value`")
	}
	var entries []Entry
	var merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := resolve(pair[0])
		entry := Entry{key.Value, v.child(v.pathTo(key.Value), pair[0].Line, pair[1])}
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, v.child(v.path, entry.line, nil).Errorf("a key must be plain text; put a value that starts with { in quotes")
		case key.ShortTag() == "!!merge" && entry.IsList():
			merged = append(merged, entry.node.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, entry.node)
		case lines[entry.Key] != 0:
			return nil, entry.Errorf("it is already set on line %d", lines[entry.Key])
		default:
			entries = append(entries, entry)
			lines[entry.Key] = entry.line
		}
	}
	for _, node := range merged {
		more, err := v.child(v.path, node.Line, node).Entries()
		if err != nil {
			return nil, err
		}
		for _, entry := range more {
			if lines[entry.Key] == 0 {
				entries = append(entries, entry)
				lines[entry.Key] = entry.line
			}
		}
	}
	return entries, nil
}

// Text gives a single value as it was written, so that 1.10 and 007 stay as they are. Null is empty.
func (v Value) Text() (string, error) {
	switch {
	case v.IsNull():
		return "", nil
	case v.node.Kind != yaml.ScalarNode:
		return "", v.Errorf("it must be a single value; put text that starts with [ or { in quotes")
	}
	return v.node.Value, nil
}
