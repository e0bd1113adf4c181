// Package dags serves DAGs with their versions and their tasks.
package dags

import (
	"sync"

	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/pooldb"
	"github.com/medusa-scheduler/medusa/internal/store/retention"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
	"github.com/medusa-scheduler/medusa/web/api/lookup"
	"github.com/medusa-scheduler/medusa/web/api/route"
)

// Handler serves the routes of DAGs.
type Handler struct {
	DAGs      *dagdb.Store
	Deploys   *deploydb.Store
	Pools     *pooldb.Store
	Retention *retention.Store
	Runs      *rundb.Store
	Versions  *versiondb.Store
	Find      *lookup.Finder

	// facts has a definitionFacts for each DAG's key, so that a list need not decode every definition.
	facts sync.Map
}

// Routes lists the routes of DAGs.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.New(rest.ListDAGs, route.Viewer, h.list),
		route.WithBody(rest.PatchDAGs, route.Operator, h.patchAll),
		route.New(rest.GetDAG, route.Viewer, h.get),
		route.WithBody(rest.PatchDAG, route.Operator, h.Patch),
		route.New(rest.DeleteDAG, route.Admin, h.delete),
		route.New(rest.GetDAGDetails, route.Viewer, h.getDetails),
		route.New(rest.FavoriteDAG, route.Viewer, h.setFavorite(true)),
		route.New(rest.UnfavoriteDAG, route.Viewer, h.setFavorite(false)),
		route.New(rest.ListTags, route.Viewer, h.listTags),
		route.New(rest.ListDAGStats, route.Viewer, h.listStats),
		route.New(rest.ListWarnings, route.Viewer, h.listWarnings),
		route.New(rest.ListDAGVersions, route.Viewer, h.listVersions),
		route.New(rest.GetDAGVersion, route.Viewer, h.getVersion),
		route.New(rest.GetDAGSource, route.Viewer, h.getSource),
		route.New(rest.ListTasks, route.Viewer, h.ListTasks),
		route.New(rest.GetTask, route.Viewer, h.getTask),
	}
}
