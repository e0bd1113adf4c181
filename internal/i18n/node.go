package i18n

import (
	"encoding/json"
	"fmt"
	"strings"
)

// node is a parsed Text: a Code with Args, or else words.
type node struct {
	Code  string `json:"code"`
	Args  []node `json:"args,omitempty"`
	words string
}

// quoted guards verbatim words that would otherwise be taken for a code.
var quoted = Define("verbatim", "%s", "%s")

func (t Text) parse() node {
	var parsed node
	if strings.HasPrefix(t.stored, codedPrefix) && json.Unmarshal([]byte(t.stored), &parsed) == nil && phrases[parsed.Code] != nil {
		return parsed
	}
	return node{words: t.stored}
}

func (n node) text() Text {
	switch {
	case n.Code != "":
		stored, _ := n.MarshalJSON() // Strings always marshal.
		return Text{string(stored)}
	case strings.HasPrefix(n.words, codedPrefix):
		return node{Code: quoted.Code, Args: []node{n}}.text()
	default:
		return Text{n.words}
	}
}

func (n node) render(language Language) string {
	if n.Code == "" {
		return n.words
	}
	phrase := phrases[n.Code]
	if phrase == nil {
		return n.Code
	}
	args := make([]any, len(n.Args))
	for i, arg := range n.Args {
		args[i] = arg.render(language)
	}
	return fmt.Sprintf(phrase.Formats[language], args...)
}

func (n node) edit(change func(string) string) node {
	if n.Code == "" {
		return node{words: change(n.words)}
	}
	edited := node{Code: n.Code}
	for _, arg := range n.Args {
		edited.Args = append(edited.Args, arg.edit(change))
	}
	return edited
}

// codedNode has the fields of a node and none of its methods, so that encoding/json handles it in the usual way.
type codedNode node

// MarshalJSON writes words as a string, and a phrase as an object.
func (n node) MarshalJSON() ([]byte, error) {
	if n.Code == "" {
		return json.Marshal(n.words)
	}
	return json.Marshal(codedNode(n))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (n *node) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &n.words)
	}
	return json.Unmarshal(data, (*codedNode)(n))
}
