package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Variables reads and changes Variables.
type Variables struct{ client *Client }

// Variables gives the routes of Variables.
func (c *Client) Variables() Variables { return Variables{c} }

// List gives every Variable, with its secrets masked.
func (v Variables) List(ctx context.Context) (rest.VariableList, error) { return v.Search(ctx, "", 0) }

// Search is like List for the Variables whose keys match a pattern, up to limit unless that is 0.
func (v Variables) Search(ctx context.Context, pattern string, limit int) (rest.VariableList, error) {
	parts := func(page *rest.VariableList) (*[]rest.Variable, int) { return &page.Variables, page.Total }
	return list(ctx, v.client, rest.ListVariables, at().with("variable_key_pattern", pattern), limit, parts)
}

// Export gives every Variable as it is stored.
func (v Variables) Export(ctx context.Context) (rest.VariableList, error) {
	return ask(ctx, v.client, rest.ExportVariables, at())
}

// Get gives one Variable, with its secrets masked.
func (v Variables) Get(ctx context.Context, key string) (rest.Variable, error) {
	return ask(ctx, v.client, rest.GetVariable, at(key))
}

// Create adds a Variable that does not exist yet.
func (v Variables) Create(ctx context.Context, fields rest.VariableFields) (rest.Variable, error) {
	return send(ctx, v.client, rest.CreateVariable, at(), fields)
}

// Patch changes the fields that are not nil, of the Variable that fields.Key names. An empty description removes the
// one that is stored.
func (v Variables) Patch(ctx context.Context, fields rest.VariableFields) (rest.Variable, error) {
	return send(ctx, v.client, rest.PatchVariable, at(fields.Key), fields)
}

// Delete removes a Variable.
func (v Variables) Delete(ctx context.Context, key string) error {
	return do(ctx, v.client, rest.DeleteVariable, at(key))
}
