package settings

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Variables is the Kind of Variables.
var Variables = Kind[rest.Variable]{
	Noun: "Variable",
	Name: func(variable rest.Variable) string { return variable.Key },
	list: func(ctx context.Context, api *client.Client) ([]rest.Variable, error) {
		found, err := api.Variables().Export(ctx)
		return found.Variables, err
	},
	create: func(ctx context.Context, api *client.Client, variable rest.Variable) error {
		_, err := api.Variables().Create(ctx, VariableFields(variable))
		return err
	},
	replace: func(ctx context.Context, api *client.Client, variable rest.Variable) error {
		variable.Description = new(remote.Value(variable.Description)) // An empty one removes the one that is stored.
		_, err := api.Variables().Patch(ctx, VariableFields(variable))
		return err
	},
	same:     func(a, b rest.Variable) bool { return a.Value == b.Value && sameText(a.Description, b.Description) },
	fromFile: variableFromFile,
	toFile:   variableToFile,
}

// VariableFields gives the request that stores a Variable.
func VariableFields(variable rest.Variable) rest.VariableFields {
	value := json.RawMessage(encode(variable.Value, ""))
	return rest.VariableFields{Key: variable.Key, Value: value, Description: variable.Description}
}

// describedVariable is how a file holds a Variable that has a description. Any other entry is a bare value.
type describedVariable struct {
	Description string          `json:"description"`
	Value       json.RawMessage `json:"value"`
}

// asDescribed recognises an object that has the key value, and no other key but description.
func asDescribed(entry json.RawMessage) (variable describedVariable, ok bool) {
	var parts map[string]json.RawMessage
	if err := json.Unmarshal(entry, &parts); err != nil {
		return variable, false
	}
	_ = json.Unmarshal(parts["description"], &variable.Description) // A description that is missing or not text counts as empty.
	delete(parts, "description")
	variable.Value = parts["value"]
	return variable, len(parts) == 1 && variable.Value != nil
}

func variableFromFile(name string, entry json.RawMessage) (rest.Variable, error) {
	variable := rest.Variable{Key: name}
	if described, ok := asDescribed(entry); ok {
		entry = described.Value
		variable.Description = &described.Description
	}
	text, isText := Decode(entry).(string)
	if !isText {
		text = encode(entry, "  ")
	}
	variable.Value = text
	return variable, nil
}

func variableToFile(variable rest.Variable) any {
	value := json.RawMessage(variable.Value)
	if !readsBackBare(variable.Value) {
		value = json.RawMessage(encode(variable.Value, ""))
	}
	if description := remote.Value(variable.Description); description != "" {
		return describedVariable{Description: description, Value: value}
	}
	return value
}

// readsBackBare reports whether a value can stand in a file as JSON, as it does in Airflow's files, and be read back as the same value.
func readsBackBare(value string) bool {
	if !json.Valid([]byte(value)) || value != strings.TrimSpace(value) {
		return false
	}
	_, looksDescribed := asDescribed([]byte(value))
	return !looksDescribed && !strings.HasPrefix(value, `"`)
}
