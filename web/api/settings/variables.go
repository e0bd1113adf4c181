package settings

import (
	"context"
	"log/slog"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/valuedb"
	"github.com/medusa-scheduler/medusa/web/api/bulk"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// Variables serves the routes of Variables.
type Variables struct {
	Audit  *auditdb.Store
	Values *valuedb.Store
	Logger *slog.Logger
}

// Routes lists the routes of Variables.
func (h *Variables) Routes() []route.Route {
	several := bulk.Collection[rest.VariableFields]{
		Key: "key", CallFor: bulk.ByName, Logger: h.Logger,
		Get: bulk.Without(h.Get), Create: bulk.With(h.Create), Update: bulk.With(h.Patch), Delete: bulk.Without(h.Delete),
	}
	return []route.Route{
		route.New(rest.ListVariables, route.SiteOperator, h.List),
		route.WithBody(rest.CreateVariable, route.SiteOperator, h.Create),
		route.WithBody(rest.BulkVariables, route.SiteOperator, several.Handle),
		route.New(rest.GetVariable, route.SiteOperator, h.Get),
		route.WithBody(rest.PatchVariable, route.SiteOperator, h.Patch),
		route.New(rest.DeleteVariable, route.SiteOperator, h.Delete),
		route.New(rest.ExportVariables, route.SiteAdmin, h.export).AuditedAs("export_variables"),
	}
}

func unmaskedVariable(variable *valuedb.Setting) rest.Variable {
	return rest.Variable{Key: variable.Name, Value: variable.Value, Description: wire.OrNull(variable.Description), Encrypted: true}
}

func maskedVariable(ctx context.Context, variable *valuedb.Setting) rest.Variable {
	body := unmaskedVariable(variable)
	screen := masking.Of(ctx)
	body.Value = screen.Variable(variable)
	body.Description = wire.OrNull(screen.Note(variable.Description))
	return body
}

// List gives the page of Variables that the query selects.
func (h *Variables) List(c *route.Call) (rest.VariableList, error) {
	pattern := c.Pattern("variable_key_pattern")
	page := c.Page()
	if err := c.Fault(); err != nil {
		return rest.VariableList{}, err
	}
	variables, total, err := h.Values.ListVariables(c.Ctx, pattern, page)
	return rest.VariableList{Variables: wire.ListIn(c.Ctx, variables, maskedVariable), Total: total}, err
}

func (h *Variables) export(c *route.Call) (rest.VariableList, error) {
	variables, err := h.Values.Variables(c.Ctx)
	if err != nil {
		return rest.VariableList{}, err
	}
	if err := h.Audit.Record(c.Ctx); err != nil {
		return rest.VariableList{}, err
	}
	return rest.VariableList{Variables: wire.List(variables, unmaskedVariable), Total: len(variables)}, nil
}

// Get gives the Variable that the path names.
func (h *Variables) Get(c *route.Call) (rest.Variable, error) {
	variable, err := h.Values.ListedVariable(c.Ctx, c.Path("name"))
	if err != nil {
		return rest.Variable{}, err
	}
	return maskedVariable(c.Ctx, variable), nil
}

// Create adds a Variable.
func (h *Variables) Create(c *route.Call, body route.Body[rest.VariableFields]) (rest.Variable, error) {
	request, err := body.Read()
	switch {
	case err != nil:
		return rest.Variable{}, err
	case request.Key == "":
		return rest.Variable{}, route.Missing("key")
	case request.Value == nil:
		return rest.Variable{}, route.Missing("value")
	}
	_, err = h.Values.ListedVariable(c.Ctx, request.Key)
	if err := mayCreate(c, err, flow.Conflictf("there is already a Variable %q; PATCH changes it", request.Key)); err != nil {
		return rest.Variable{}, err
	}
	return h.put(c, &valuedb.Setting{Name: request.Key, Value: wire.Text(request.Value), Description: wire.ValueOr(request.Description, "")})
}

// Patch changes the Variable that the path names.
func (h *Variables) Patch(c *route.Call, body route.Body[rest.VariableFields]) (rest.Variable, error) {
	variable, err := h.Values.ListedVariable(c.Ctx, c.Path("name"))
	if err != nil {
		return rest.Variable{}, err
	}
	patch := rest.VariableFields{Key: variable.Name, Description: new(variable.Description)}
	if err := body.Patch(&patch); err != nil {
		return rest.Variable{}, err
	}
	if err := checkSameName("key", patch.Key, variable.Name); err != nil {
		return rest.Variable{}, err
	}
	screen := masking.Of(c.Ctx)
	variable.Description, err = screen.Restore("", wire.ValueOr(patch.Description, ""), variable.Description)
	if err != nil {
		return rest.Variable{}, err
	}
	if patch.Value != nil {
		variable.Value, err = screen.RestoreVariable(wire.Text(patch.Value), variable)
		if err != nil {
			return rest.Variable{}, err
		}
	}
	return h.put(c, variable)
}

func (h *Variables) put(c *route.Call, variable *valuedb.Setting) (rest.Variable, error) {
	err := h.Values.SetVariable(c.Ctx, variable.Name, variable.Value, variable.Description, variable.Secrets...)
	return maskedVariable(c.Ctx, variable), err
}

// Delete removes the Variable that the path names.
func (h *Variables) Delete(c *route.Call) (rest.None, error) {
	return rest.None{}, h.Values.DeleteVariable(c.Ctx, c.Path("name"))
}
