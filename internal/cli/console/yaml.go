package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// writeYAML spells one JSON value as YAML, with its keys in the same order. Every value has the same type for a
// reader of YAML 1.1, such as PyYAML, as for a reader of YAML 1.2.
func writeYAML(out io.Writer, jsonText io.Reader) error {
	tokens := json.NewDecoder(jsonText)
	tokens.UseNumber()
	document, err := nextYAMLNode(tokens)
	if err != nil {
		return err
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err = encoder.Encode(document)
	return errors.Join(err, encoder.Close())
}

func nextYAMLNode(tokens *json.Decoder) (*yaml.Node, error) {
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	switch value := token.(type) {
	case json.Delim:
		return yamlCollection(value, tokens)
	case string:
		return yamlString(value), nil
	case json.Number:
		return yamlScalar(yamlNumber(value)), nil
	case nil:
		return yamlScalar("null"), nil
	default:
		return yamlScalar(fmt.Sprint(value)), nil
	}
}

// yamlCollection reads the rest of an array or an object. A mapping node lists its keys and values in turn.
func yamlCollection(opening json.Delim, tokens *json.Decoder) (*yaml.Node, error) {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	if opening == '{' {
		node.Kind = yaml.MappingNode
	}
	for tokens.More() {
		child, err := nextYAMLNode(tokens)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err := tokens.Token() // This is the closing bracket.
	return node, err
}

func yamlScalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

var (
	ordinaryWords = regexp.MustCompile(`^[A-Za-z/][\w./-]*( [\w./-]+)*$`)
	yamlKeyword   = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// yamlString quotes all text but ordinary words, since readers differ on what else they take for a number or a date.
func yamlString(text string) *yaml.Node {
	node := yamlScalar(text)
	if !ordinaryWords.MatchString(text) || yamlKeyword.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// yamlNumber keeps every digit. YAML 1.1 takes 1e3 for a string, so an exponent gets a point before it and a sign.
func yamlNumber(number json.Number) string {
	digits, exponent, found := strings.Cut(strings.ToLower(number.String()), "e")
	if !found {
		return digits
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if !strings.ContainsAny(exponent, "+-") {
		exponent = "+" + exponent
	}
	return digits + "e" + exponent
}
