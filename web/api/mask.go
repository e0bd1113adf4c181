package api

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

// mask hides a text whose name is sensitive, and the sensitive fields of one that is JSON.
func mask(name, text string) string {
	if flow.Sensitive(name) && text != "" {
		return flow.Hidden
	}
	return editJSON(text, maskFields)
}

func maskFields(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if flow.Sensitive(name) && field != nil {
				value[name] = flow.Hidden
			} else {
				maskFields(field)
			}
		}
	case []any:
		for _, item := range value {
			maskFields(item)
		}
	}
}

// unmask puts back what mask hid, so that a client that reads, edits and writes does not store the stars.
func unmask(name, text, stored string) string {
	if text == mask(name, stored) {
		return stored
	}
	return editJSON(text, func(value any) { unmaskFields(value, parseJSON(stored)) })
}

func unmaskFields(value, stored any) {
	switch value := value.(type) {
	case map[string]any:
		before, _ := stored.(map[string]any)
		for name, field := range value {
			if field == flow.Hidden && flow.Sensitive(name) && before[name] != nil {
				value[name] = before[name]
			} else {
				unmaskFields(field, before[name])
			}
		}
	case []any:
		before, _ := stored.([]any)
		for i := range min(len(value), len(before)) {
			unmaskFields(value[i], before[i])
		}
	}
}

// editJSON gives the text byte for byte unless it is JSON that the edit changes.
func editJSON(text string, edit func(any)) string {
	value := parseJSON(text)
	edit(value)
	if reflect.DeepEqual(value, parseJSON(text)) {
		return text
	}
	var edited strings.Builder
	encoder := json.NewEncoder(&edited)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was read from JSON
	return strings.TrimSuffix(edited.String(), "\n")
}

// parseJSON gives nil for a text that is not JSON. Numbers keep their digits.
func parseJSON(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

// HoldsSecret reports whether a Param was made from a secret that its file read.
func HoldsSecret(version *flow.Version, param flow.Param) bool {
	text := string(param.Default) + string(param.Schema)
	return tasklog.Mask(text, version.Secrets) != text
}
