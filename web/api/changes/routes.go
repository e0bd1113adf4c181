// Package changes serves the routes that clear and mark task instances.
package changes

import (
	"log/slog"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/web/api/instances"
	"github.com/medusa-scheduler/medusa/web/api/lookup"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/status"
)

// Handler serves the routes that clear and mark.
type Handler struct {
	Store *store.Store
	Ops   *ops.Ops
	Find  *lookup.Finder
	// Instances and Dater show the changed instances, in Airflow's fields and in Medusa's.
	Instances *instances.Handler
	Dater     *status.Dater
	Logger    *slog.Logger
}

// Routes lists the routes that clear and mark.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.WithBody(rest.ClearRun, route.Operator, h.ClearRun),
		route.WithBody(rest.ClearInstances, route.Operator, h.ClearInstances).AuditedAs("clear"),
		route.WithBody(rest.ClearByDate, route.Operator, h.clearByDate),
		route.WithBody(rest.ClearTargets, route.Operator, h.clearTargets),
		route.WithBody(rest.MarkTargets, route.Operator, h.markTargets),
		route.WithBody(rest.MarkInstance, route.Operator, h.markInstance).AuditedAs("change_task"),
		route.WithBody(rest.MarkMappedInstance, route.Operator, h.markInstance).AuditedAs("change_task"),
		route.WithBody(rest.BulkInstances, route.Operator, h.bulkMarks().Handle).AuditedAs("change_task"),
		route.WithBody(rest.PreviewMarkInstance, route.Operator, h.previewMark),
		route.Untyped(rest.MarkMappedInstance.Pattern()+"/{rest...}", route.Operator, h.previewMappedMark),
	}
}

// changed answers with the instances that a change touched, as they are now.
func (h *Handler) changed(c *route.Call, touched []flow.Instance) (rest.InstanceList, error) {
	listed, err := h.Store.Instances.Relist(c.Ctx, touched)
	if err != nil {
		return rest.InstanceList{}, err
	}
	bodies, err := h.Instances.Bodies(c.Ctx, listed)
	return rest.InstanceList{Instances: bodies, Total: len(bodies)}, err
}
