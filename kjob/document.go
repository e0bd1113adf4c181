package kjob

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// textFields are the keys of a pod that hold only text. YAML would read an unquoted 010 there as 8, and 1.10 as 1.1.
var textFields = []string{"value", "labels", "annotations", "nodeSelector", "command", "args"}

// onlyDocument gives the one document of a YAML file that is not empty, with its texts kept as they were written.
func onlyDocument(text []byte) ([]byte, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var found *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			quoteTexts(found, false)
			return yaml.Marshal(found)
		case err != nil:
			return nil, err
		case document.Content[0].ShortTag() == "!!null":
			// An empty document, as Helm leaves, is passed over.
		case found != nil:
			return nil, fmt.Errorf("a second document starts at line %d; keep only the pod's", document.Content[0].Line)
		default:
			found = document.Content[0]
		}
	}
}

func quoteTexts(node *yaml.Node, isText bool) {
	if node.Kind == yaml.ScalarNode && isText && node.ShortTag() != "!!null" {
		node.Tag = "!!str"
		node.Style = yaml.DoubleQuotedStyle
	}
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			quoteTexts(child, isText)
		case i%2 == 1:
			quoteTexts(child, isText || slices.Contains(textFields, node.Content[i-1].Value))
		}
	}
}
