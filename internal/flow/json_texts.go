package flow

import (
	"bytes"
	"encoding/json"
	"strings"
)

// place says where a text stands in a JSON value.
type place struct {
	isKey bool
	// keys has the latest key of each object around it, from the outermost in. That of an array is empty.
	keys []string
}

// editTexts passes each key, string and number of a JSON value through edit, and keeps all else byte for byte.
// A number that edit changes becomes a string.
func editTexts(value json.RawMessage, edit func(text string, at place) string) json.RawMessage {
	const space = " \t\r\n"
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var edited []byte
	var keys []string
	copied := 0
	for {
		before := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return append(edited, value[copied:]...)
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			keys = append(keys, "")
		case json.Delim('}'), json.Delim(']'):
			keys = keys[:len(keys)-1]
		}
		text, isText := token.(string)
		if number, isNumber := token.(json.Number); isNumber {
			text = number.String()
			isText = true
		}
		if !isText {
			continue
		}
		end := int(decoder.InputOffset())
		isKey := bytes.HasPrefix(bytes.TrimLeft(value[end:], space), []byte(":"))
		if isKey && len(keys) > 0 {
			keys[len(keys)-1] = text
		}
		changed := edit(text, place{isKey: isKey, keys: keys})
		if changed == text {
			continue
		}
		start := end - len(bytes.TrimLeft(value[before:end], space+",:"))
		edited = append(edited, value[copied:start]...)
		edited = append(edited, JSONText(changed)...)
		copied = end
	}
}

// JSONText spells a text as a JSON string.
func JSONText(text string) json.RawMessage {
	var spelt strings.Builder
	encoder := json.NewEncoder(&spelt)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return json.RawMessage(strings.TrimSuffix(spelt.String(), "\n"))
}
