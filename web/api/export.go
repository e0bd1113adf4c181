package api

import (
	"github.com/medusa-scheduler/medusa/internal/store"
)

// These two routes alone give secrets as they are stored.

func (a *API) exportVariables(c *call) (any, error) {
	a.noteExport(c, "Variables")
	variables, err := a.Store.Variables(c.ctx)
	return collection("variables", convert(variables, func(v *store.Setting) variableBody {
		return variableBody{v.Name, v.Value, orNull(v.Description), true}
	}), len(variables)), err
}

func (a *API) exportConnections(c *call) (any, error) {
	a.noteExport(c, "Connections")
	connections, err := a.connections(c)
	return collection("connections", connections, len(connections)), err
}

func (a *API) noteExport(c *call, what string) {
	c.w.Header().Set("Cache-Control", "no-store")
	a.Logger.Info("exporting "+what+" with their secrets", "user", c.user)
}
