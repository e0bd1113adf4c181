package api

import (
	"cmp"

	"github.com/medusa-scheduler/medusa/internal/store/valuedb"
)

// These two routes alone give secrets as they are stored, so they are audited although they change nothing.

func (a *API) exportVariables(c *call) (any, error) {
	variables, err := a.Store.Values.Variables(c.ctx)
	return collection("variables", convert(variables, func(v *valuedb.Setting) variableBody {
		return variableBody{v.Name, v.Value, orNull(v.Description), true}
	}), len(variables)), cmp.Or(err, a.Store.Audit.Record(c.ctx))
}

func (a *API) exportConnections(c *call) (any, error) {
	connections, err := a.connections(c)
	return collection("connections", connections, len(connections)), cmp.Or(err, a.Store.Audit.Record(c.ctx))
}
