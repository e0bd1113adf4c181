package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/ops"
)

type holdBody struct {
	DAGID  string  `json:"dag_id"`
	TaskID *string `json:"task_id"`
	// Kind is hold, skip or freeze.
	Kind        string  `json:"kind"`
	LogicalDate *string `json:"logical_date"`
	Date        *string `json:"date"`
	AskedBy     string  `json:"asked_by"`
	Note        string  `json:"note"`
	CreatedAt   *string `json:"created_at"`
}

func holdBodies(dag *flow.DAGSnapshot, holds ...flow.Hold) []holdBody {
	return convert(holds, func(hold *flow.Hold) holdBody {
		body := holdBody{dag.Version.DAG.ID, orNull(hold.TaskID), "freeze", stamp(hold.LogicalDate), nil, hold.AskedBy, hold.Note, stamp(&hold.CreatedAt)}
		if hold.LogicalDate != nil {
			body.Kind = map[bool]string{false: "hold", true: "skip"}[hold.Skip]
			body.Date = new(dag.Version.LocalDate(*hold.LogicalDate))
		}
		return body
	})
}

func (a *API) listHolds(c *call) (any, error) {
	holds, err := a.Store.Holds.All(c.ctx)
	bodies := []holdBody{}
	var dag *flow.DAGSnapshot
	for _, hold := range holds {
		if dag == nil || dag.ID != hold.DAGID {
			dag, err = a.Store.Snapshots.DAG(c.ctx, hold.DAGName)
			if err != nil {
				return nil, err
			}
		}
		bodies = append(bodies, holdBodies(dag, hold.Hold)...)
	}
	return collection("holds", bodies, len(bodies)), err
}

type holdRequest struct {
	TaskID string `json:"task_id"`
	Date   string `json:"date"`
}

func (a *API) hold(c *call) (any, error) {
	var body struct {
		holdRequest
		Kind string `json:"kind"`
		Note string `json:"note"`
	}
	switch err := c.decode(&body); {
	case err != nil:
		return nil, err
	case !slices.Contains([]string{"hold", "skip", "freeze"}, body.Kind):
		return nil, flow.Invalidf("kind must be hold, skip or freeze, not %q", body.Kind)
	case (body.Kind == "freeze") != (body.Date == ""):
		return nil, flow.Invalidf("a hold or a skip needs a date, and a freeze takes none")
	case len(body.Note) > flow.MaxNoteBytes:
		return nil, flow.Invalidf("note has %d bytes, and the limit is %d", len(body.Note), flow.MaxNoteBytes)
	}
	dag, err := a.Store.Snapshots.DAG(c.ctx, c.r.PathValue("dag"))
	if err == nil && body.TaskID != "" {
		err = oncall.CheckTasks(dag.Version, body.TaskID)
	}
	if err != nil {
		return nil, err
	}
	dates := []*time.Time{nil}
	if body.Date != "" {
		dates, err = a.datesToHold(c, dag, body.holdRequest)
		if err != nil {
			return nil, err
		}
	}
	holds := convert(dates, func(date **time.Time) flow.Hold {
		return flow.Hold{DAGID: dag.ID, TaskID: body.TaskID, LogicalDate: *date, Skip: body.Kind == "skip", AskedBy: c.user, Note: body.Note, CreatedAt: flow.Now()}
	})
	return collection("holds", holdBodies(dag, holds...), len(holds)), ops.New(a.Store).PutHolds(c.ctx, dag.ID, holds)
}

// datesToHold leaves out what has begun, or will never run.
func (a *API) datesToHold(c *call, dag *flow.DAGSnapshot, request holdRequest) (dates []*time.Time, err error) {
	named, err := oncall.Name(c.ctx, a.Store, dag, request.Date)
	for _, one := range named {
		open := one.Run == nil && !dag.Passed(one.Date)
		if one.Run != nil && !one.Run.State.Done() {
			counts, failure := a.Store.Instances.CountStates(c.ctx, one.Run.ID, request.TaskID)
			open = counts[flow.None]+counts[flow.Scheduled]+counts[flow.UpForRetry]+counts[flow.UpForReschedule] > 0
			err = cmp.Or(err, failure)
		}
		if open {
			dates = append(dates, &one.Date)
		}
	}
	if err == nil && len(dates) == 0 {
		err = flow.Conflictf("nothing of %s for %s has yet to start; `medusa tasks stop` and `medusa tasks mark` change what has", dag.Version.DAG.ID, request.Date)
	}
	return dates, err
}

// release removes those on the task, or on any, and on the date, or on any.
func (a *API) release(c *call) (any, error) {
	var body holdRequest
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	dag, err := a.Store.Snapshots.DAG(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	span, err := flow.ParseLocal(body.Date, dag.Version.Zone)
	if err != nil && body.Date != "" {
		return nil, err
	}
	released, err := ops.New(a.Store).ReleaseHolds(c.ctx, dag.ID, func(hold flow.Hold) bool {
		dated := hold.LogicalDate != nil && !hold.LogicalDate.Before(span.Start) && hold.LogicalDate.Before(span.End)
		return (dated || body.Date == "") && cmp.Or(body.TaskID, hold.TaskID) == hold.TaskID
	})
	if err == nil && len(released) == 0 {
		err = flow.NotFoundf("no hold on %s matches; `medusa tasks holds` lists them", dag.Version.DAG.ID)
	}
	return collection("holds", holdBodies(dag, released...), len(released)), err
}
