package settings

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Decode reads JSON that a user wrote, whatever its shape. Numbers keep their digits. It gives nil for text that is not JSON.
func Decode(text []byte) any {
	if !json.Valid(text) {
		return nil
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The text is valid.
	return value
}

// encode gives JSON that leaves <, > and & as they are.
func encode(value any, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // Every value here was read from JSON.
	return strings.TrimSuffix(text.String(), "\n")
}

// Written is a JSON object as a user wrote it, in a file or a flag. Its keys and the types of its values are not checked yet.
type Written map[string]any

// ParseWritten gives nil for text that is not a JSON object.
func ParseWritten(text []byte) Written {
	object, _ := Decode(text).(map[string]any)
	return object
}

// Text gives a string, or a number's digits. For any other value it gives "".
func (w Written) Text(key string) string {
	switch value := w[key].(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	}
	return ""
}

// isText reports whether Text gives all that a key holds.
func (w Written) isText(key string) bool {
	return w[key] == nil || w[key] == "" || w.Text(key) != ""
}
