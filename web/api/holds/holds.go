// Package holds serves the holds, skips and freezes with which people keep tasks from running.
package holds

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// Handler serves the routes of holds.
type Handler struct {
	Store *store.Store
	Ops   *ops.Ops
}

// Routes lists the routes of holds.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.New(rest.ListHolds, route.Viewer, h.list),
		route.WithBody(rest.CreateHolds, route.Operator, h.create).AuditedAs("hold"),
		route.WithBody(rest.ReleaseHolds, route.Operator, h.release),
	}
}

func holdBody(dag *flow.DAGSnapshot, hold *flow.Hold) rest.Hold {
	body := rest.Hold{
		DAGID: dag.Version.DAG.ID, TaskID: wire.OrNull(hold.TaskID), LogicalDate: wire.TimeOrNull(hold.LogicalDate),
		AskedBy: hold.AskedBy, Note: hold.Note, CreatedAt: wire.Time(hold.CreatedAt),
	}
	if hold.LogicalDate == nil {
		body.Kind = rest.KindFreeze
		return body
	}
	body.Date = new(dag.Version.LocalDate(*hold.LogicalDate))
	body.Kind = rest.KindHold
	if hold.Skip {
		body.Kind = rest.KindSkip
	}
	return body
}

func listBody(dag *flow.DAGSnapshot, all []flow.Hold) rest.HoldList {
	bodies := wire.List(all, func(hold *flow.Hold) rest.Hold { return holdBody(dag, hold) })
	return rest.HoldList{Holds: bodies, Total: len(bodies)}
}

func (h *Handler) list(c *route.Call) (rest.HoldList, error) {
	all, err := h.Store.Holds.All(c.Ctx)
	if err != nil {
		return rest.HoldList{}, err
	}
	bodies := []rest.Hold{}
	var dag *flow.DAGSnapshot
	for _, hold := range all {
		if dag == nil || dag.ID != hold.DAGID {
			dag, err = h.Store.Snapshots.DAG(c.Ctx, hold.DAGName)
			if err != nil {
				return rest.HoldList{}, err
			}
		}
		bodies = append(bodies, holdBody(dag, &hold.Hold))
	}
	return rest.HoldList{Holds: bodies, Total: len(bodies)}, nil
}

func (h *Handler) create(c *route.Call, body route.Body[rest.HoldRequest]) (rest.HoldList, error) {
	request, err := body.Read()
	if err != nil {
		return rest.HoldList{}, err
	}
	dag, err := h.Store.Snapshots.DAG(c.Ctx, c.Path("dag"))
	if err != nil {
		return rest.HoldList{}, err
	}
	made, err := h.Ops.Hold(c.Ctx, dag, edits.HoldRequest{
		Kind: string(request.Kind), TaskID: request.TaskID, Date: request.Date, Note: masking.Of(c.Ctx).Note(request.Note), By: c.User,
	})
	if err != nil {
		return rest.HoldList{}, err
	}
	return listBody(dag, made), nil
}

func (h *Handler) release(c *route.Call, body route.Body[rest.HoldSelection]) (rest.HoldList, error) {
	selection, err := body.Read()
	if err != nil {
		return rest.HoldList{}, err
	}
	dag, err := h.Store.Snapshots.DAG(c.Ctx, c.Path("dag"))
	if err != nil {
		return rest.HoldList{}, err
	}
	released, err := h.Ops.Release(c.Ctx, dag, selection.TaskID, selection.Date)
	if err != nil {
		return rest.HoldList{}, err
	}
	return listBody(dag, released), nil
}
