// Package holds serves the holds, skips and freezes with which people keep tasks from running.
package holds

import (
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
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

func checkRequest(request rest.HoldRequest) error {
	switch {
	case !slices.Contains([]rest.HoldKind{rest.KindHold, rest.KindSkip, rest.KindFreeze}, request.Kind):
		return flow.Invalidf("kind must be hold, skip or freeze, not %q", request.Kind)
	case (request.Kind == rest.KindFreeze) != (request.Date == ""):
		return flow.Invalidf("a hold or a skip needs a date, and a freeze takes none")
	case len(request.Note) > flow.MaxNoteBytes:
		return flow.Invalidf("note has %d bytes, and the limit is %d", len(request.Note), flow.MaxNoteBytes)
	}
	return nil
}

func (h *Handler) create(c *route.Call, body route.Body[rest.HoldRequest]) (rest.HoldList, error) {
	request, err := body.Read()
	if err != nil {
		return rest.HoldList{}, err
	}
	if err := checkRequest(request); err != nil {
		return rest.HoldList{}, err
	}
	dag, err := h.Store.Snapshots.DAG(c.Ctx, c.Path("dag"))
	if err != nil {
		return rest.HoldList{}, err
	}
	if request.TaskID != "" {
		if err := oncall.CheckTasks(dag.Version, request.TaskID); err != nil {
			return rest.HoldList{}, err
		}
	}
	dates := []*time.Time{nil}
	if request.Date != "" {
		dates, err = h.datesToHold(c, dag, request.HoldSelection)
		if err != nil {
			return rest.HoldList{}, err
		}
	}
	made := make([]flow.Hold, len(dates))
	for i, date := range dates {
		made[i] = flow.Hold{
			DAGID: dag.ID, TaskID: request.TaskID, LogicalDate: date, Skip: request.Kind == rest.KindSkip,
			AskedBy: c.User, Note: request.Note, CreatedAt: flow.Now(),
		}
	}
	if err := h.Ops.PutHolds(c.Ctx, dag.ID, made); err != nil {
		return rest.HoldList{}, err
	}
	return listBody(dag, made), nil
}

// datesToHold leaves out what has begun, and what will never run.
func (h *Handler) datesToHold(c *route.Call, dag *flow.DAGSnapshot, selection rest.HoldSelection) ([]*time.Time, error) {
	named, err := oncall.Name(c.Ctx, h.Store, dag, selection.Date)
	if err != nil {
		return nil, err
	}
	var dates []*time.Time
	for _, one := range named {
		yetToStart := one.Run == nil && !dag.Passed(one.Date)
		if one.Run != nil && !one.Run.State.Done() {
			counts, err := h.Store.Instances.CountStates(c.Ctx, one.Run.ID, selection.TaskID)
			if err != nil {
				return nil, err
			}
			yetToStart = counts[flow.None]+counts[flow.Scheduled]+counts[flow.UpForRetry]+counts[flow.UpForReschedule] > 0
		}
		if yetToStart {
			dates = append(dates, &one.Date)
		}
	}
	if len(dates) == 0 {
		return nil, flow.Conflictf("nothing of %s for %s has yet to start; `medusa tasks stop` and `medusa tasks mark` change what has",
			dag.Version.DAG.ID, selection.Date)
	}
	return dates, nil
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
	span, err := flow.ParseLocal(selection.Date, dag.Version.Zone)
	if err != nil && selection.Date != "" {
		return rest.HoldList{}, err
	}
	released, err := h.Ops.ReleaseHolds(c.Ctx, dag.ID, func(hold flow.Hold) bool {
		inSpan := hold.LogicalDate != nil && !hold.LogicalDate.Before(span.Start) && hold.LogicalDate.Before(span.End)
		dateMatches := selection.Date == "" || inSpan
		taskMatches := selection.TaskID == "" || selection.TaskID == hold.TaskID
		return dateMatches && taskMatches
	})
	if err != nil {
		return rest.HoldList{}, err
	}
	if len(released) == 0 {
		return rest.HoldList{}, flow.NotFoundf("no hold on %s matches; `medusa tasks holds` lists them", dag.Version.DAG.ID)
	}
	return listBody(dag, released), nil
}
