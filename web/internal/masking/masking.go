// Package masking hides secrets in what the API and the UI show, by the names that the secrets have.
package masking

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

// Text hides a text whose name is sensitive. In a text that is JSON, it hides the sensitive fields.
func Text(name, text string) string {
	if flow.Sensitive(name) && text != "" {
		return flow.Hidden
	}
	return JSON(text)
}

// JSON hides the sensitive fields of a text that is JSON. Any other text is returned as it is.
func JSON(text string) string { return editJSON(text, Fields) }

// Fields hides, in place, the sensitive fields of a value from ParseJSON.
func Fields(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if flow.Sensitive(name) && field != nil {
				value[name] = flow.Hidden
			} else {
				Fields(field)
			}
		}
	case []any:
		for _, item := range value {
			Fields(item)
		}
	}
}

// Restore puts back what Text hid, so that a client that reads, edits and writes a value does not store the stars.
func Restore(name, text, stored string) string {
	if text == Text(name, stored) {
		return stored
	}
	return editJSON(text, func(value any) { restoreFields(value, ParseJSON(stored)) })
}

func restoreFields(value, stored any) {
	switch value := value.(type) {
	case map[string]any:
		before, _ := stored.(map[string]any)
		for name, field := range value {
			if field == flow.Hidden && flow.Sensitive(name) && before[name] != nil {
				value[name] = before[name]
			} else {
				restoreFields(field, before[name])
			}
		}
	case []any:
		before, _ := stored.([]any)
		for i := range min(len(value), len(before)) {
			restoreFields(value[i], before[i])
		}
	}
}

// editJSON gives the text byte for byte, unless it is JSON that the edit changes.
func editJSON(text string, edit func(any)) string {
	value := ParseJSON(text)
	edit(value)
	if reflect.DeepEqual(value, ParseJSON(text)) {
		return text
	}
	var edited strings.Builder
	encoder := json.NewEncoder(&edited)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // The value was read from JSON.
	return strings.TrimSuffix(edited.String(), "\n")
}

// ParseJSON gives nil for a text that is not JSON. Numbers keep their digits.
func ParseJSON(text string) any {
	if !json.Valid([]byte(text)) {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

// ContainsSecret reports whether a Param was made from a secret that its file read.
func ContainsSecret(version *flow.Version, param flow.Param) bool {
	text := string(param.Default) + string(param.Schema)
	return tasklog.Mask(text, version.Secrets) != text
}
