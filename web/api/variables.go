package api

import (
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/store/valuedb"
)

type variableBody struct {
	Key         string  `json:"key"`
	Value       string  `json:"value"`
	Description *string `json:"description"`
	Encrypted   bool    `json:"is_encrypted"`
}

func newVariableBody(v *valuedb.Setting) variableBody {
	return variableBody{v.Name, mask(v.Name, v.Value), orNull(v.Description), true}
}

type variableFields struct {
	Key string `json:"key"`
	// Value is a string, or any other JSON, which is stored as its text.
	Value       json.RawMessage `json:"value"`
	Description *string         `json:"description"`
}

func (a *API) listVariables(c *call) (any, error) {
	pattern := c.pattern("variable_key_pattern")
	page := c.page()
	if c.fault != nil {
		return nil, c.fault
	}
	variables, total, err := a.Store.Values.ListVariables(c.ctx, pattern, page)
	return collection("variables", convert(variables, newVariableBody), total), err
}

func (a *API) getVariable(c *call) (any, error) {
	variable, err := a.Store.Values.ListedVariable(c.ctx, c.r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	return newVariableBody(variable), nil
}

func (a *API) createVariable(c *call) (any, error) {
	var body variableFields
	switch err := c.decode(&body); {
	case err != nil:
		return nil, err
	case body.Key == "":
		return nil, missingField("key")
	case body.Value == nil:
		return nil, missingField("value")
	}
	_, err := a.Store.Values.ListedVariable(c.ctx, body.Key)
	err = c.mustBeNew(err, "Variable", body.Key)
	if err != nil {
		return nil, err
	}
	variable := &valuedb.Setting{Name: body.Key, Value: asText(body.Value), Description: valueOr(body.Description, "")}
	return created{newVariableBody(variable)}, a.Store.Values.SetVariable(c.ctx, variable.Name, variable.Value, variable.Description)
}

func (a *API) patchVariable(c *call) (any, error) {
	variable, err := a.Store.Values.ListedVariable(c.ctx, c.r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	patch := variableFields{Key: variable.Name, Description: new(variable.Description)}
	if err := c.decodePatch(&patch); err != nil {
		return nil, err
	}
	if err := sameName("key", patch.Key, variable.Name); err != nil {
		return nil, err
	}
	variable.Description = valueOr(patch.Description, "")
	if patch.Value != nil {
		variable.Value = unmask(variable.Name, asText(patch.Value), variable.Value)
	}
	return newVariableBody(variable), a.Store.Values.SetVariable(c.ctx, variable.Name, variable.Value, variable.Description)
}

func (a *API) deleteVariable(c *call) (any, error) {
	return noContent{}, a.Store.Values.DeleteVariable(c.ctx, c.r.PathValue("name"))
}
