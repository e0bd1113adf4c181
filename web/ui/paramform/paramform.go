package ui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// field is a Param as a form asks for it.
type field struct {
	Name, Title, Description string
	// Kind is choice, boolean, number, text, date, lines or json. Value is the default as that control shows it.
	Kind, Value        string
	Options            []option
	Step               string
	Minimum, Maximum   json.Number
	Required, Nullable bool
}

// option has its JSON for a Value.
type option struct{ Value, Label string }

type paramSchema struct {
	Title, Format    string
	Type             any
	Enum             []json.RawMessage
	Labels           map[string]string `json:"values_display"`
	Minimum, Maximum json.Number
}

func triggerTab(_ context.Context, page *dagPage) (any, error) {
	// A form that showed stars would also send them.
	shown := slices.DeleteFunc(slices.Clone(page.Version.DAG.Params), func(param flow.Param) bool { return masking.ContainsSecret(page.Version, param) })
	return collect(shown, fieldOf), nil
}

// bare gives a JSON string without its quotes, null as nothing, and other JSON as it is.
func bare(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func fieldOf(param flow.Param) field {
	var schema paramSchema
	_ = json.Unmarshal(param.Schema, &schema) // what the form cannot use is still checked when the run is made
	f := field{
		Name: param.Name, Title: cmp.Or(schema.Title, param.Name), Description: param.Description, Value: bare(param.Default),
		Minimum: schema.Minimum, Maximum: schema.Maximum,
	}
	var kind string
	kind, f.Nullable = schema.kind(param.Default)
	f.Required = !f.Nullable && (param.Default == nil || string(param.Default) == "null")
	switch {
	case len(schema.Enum) > 0:
		f.Kind, f.Value = "choice", string(param.Default)
		f.Options = collect(schema.Enum, func(value json.RawMessage) option {
			return option{string(value), cmp.Or(schema.Labels[bare(value)], bare(value), string(value))}
		})
	case kind == "boolean":
		f.Kind = kind
	case kind == "integer" || kind == "number":
		f.Kind = "number"
		f.Step = map[string]string{"integer": "1", "number": "any"}[kind]
	case kind == "string" && (schema.Format == "multiline" || strings.Contains(f.Value, "\n")):
		f.Kind = "lines"
	case kind == "string":
		f.Kind = cmp.Or(map[string]string{"date": "date"}[schema.Format], "text")
	default:
		var indented bytes.Buffer
		_ = json.Indent(&indented, param.Default, "", "  ") // no default leaves it empty
		f.Kind, f.Value = "json", indented.String()
	}
	return f
}

// kind gives the one JSON type that a Param has beside null, going by its default if the schema names none.
func (s paramSchema) kind(fallback json.RawMessage) (kind string, nullable bool) {
	switch named := s.Type.(type) {
	case string:
		return named, false
	case []any:
		others := slices.DeleteFunc(slices.Clone(named), func(name any) bool { return name == "null" })
		if len(others) == 1 {
			kind, _ = others[0].(string)
		}
		return kind, len(others) < len(named)
	}
	var value any
	_ = json.Unmarshal(fallback, &value) // no default is as null
	switch value.(type) {
	case bool:
		return "boolean", false
	case float64:
		return "number", false
	case string, nil:
		return "string", string(fallback) == "null"
	default:
		return "", false
	}
}
