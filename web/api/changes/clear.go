package changes

import (
	"net/http"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/runs"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// clearOf applies the defaults that every kind of clear shares.
func clearOf(c *route.Call, options rest.ClearOptions) ops.Clear {
	return ops.Clear{KeepVersion: !wire.ValueOr(options.Latest, true), DryRun: wire.ValueOr(options.DryRun, true), By: c.User}
}

// ClearRun clears the run that the path names.
func (h *Handler) ClearRun(c *route.Call, body route.Body[rest.ClearOptions]) (rest.ClearRunResult, error) {
	options, err := body.Read()
	if err != nil {
		return rest.ClearRunResult{}, err
	}
	run, err := h.Find.Run(c)
	if err != nil {
		return rest.ClearRunResult{}, err
	}
	change := clearOf(c, options)
	change.RunIDs = []int64{run.ID}
	change.Selection = edits.Selection{OnlyFailed: wire.ValueOr(options.OnlyFailed, false)}
	cleared, err := h.Ops.Clear(c.Ctx, change)
	if err != nil {
		return rest.ClearRunResult{}, err
	}
	if change.DryRun {
		list, err := h.changed(c, cleared)
		return rest.ClearRunResult{InstanceList: &list}, err
	}
	run, err = h.Find.Run(c)
	if err != nil {
		return rest.ClearRunResult{}, err
	}
	return rest.ClearRunResult{Run: new(runs.Body(c.Ctx, run))}, nil
}

// ClearInstances clears task instances of the DAG that the path names.
func (h *Handler) ClearInstances(c *route.Call, body route.Body[rest.ClearRequest]) (rest.InstanceList, error) {
	request, err := body.Read()
	if err != nil {
		return rest.InstanceList{}, err
	}
	if request.OnlyFailed == nil {
		request.OnlyFailed = new(true)
	}
	cleared, err := h.clear(c, &request, false)
	if err != nil {
		return rest.InstanceList{}, err
	}
	return h.changed(c, cleared)
}

// clearByDate is ClearInstances with local dates, and can follow edges into other DAGs.
func (h *Handler) clearByDate(c *route.Call, body route.Body[rest.DatedClearRequest]) (rest.DatedInstanceList, error) {
	request, err := body.Read()
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	namesRunsOtherwise := request.RunID != nil || request.StartDate != nil || request.EndDate != nil
	if request.Date != "" && namesRunsOtherwise {
		return rest.DatedInstanceList{}, flow.Invalidf("give a date, a run id or a span of dates, and not several")
	}
	request.Downstream = request.Downstream || request.AcrossDAGs
	dag, err := h.Store.Snapshots.DAG(c.Ctx, c.Path("dag"))
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	if request.Date != "" {
		named, err := oncall.Name(c.Ctx, h.Store, dag, request.Date)
		if err != nil {
			return rest.DatedInstanceList{}, err
		}
		request.StartDate = new(wire.Time(named[0].Date).String())
		request.EndDate = new(wire.Time(named[len(named)-1].Date).String())
	}
	cleared, err := h.clear(c, &request.ClearRequest, request.AcrossDAGs)
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	return h.Dater.Changed(c.Ctx, cleared)
}

func (h *Handler) clear(c *route.Call, request *rest.ClearRequest, acrossDAGs bool) ([]flow.Instance, error) {
	selection, err := selectionOf(request)
	if err != nil {
		return nil, err
	}
	dag, err := h.Store.DAGs.Get(c.Ctx, c.Path("dag"))
	if err != nil {
		return nil, err
	}
	choice, err := runChoiceOf(c, request)
	if err != nil {
		return nil, err
	}
	change := clearOf(c, request.ClearOptions)
	change.Selection = selection
	change.AcrossDAGs = acrossDAGs
	return h.Ops.ClearInDAG(c.Ctx, dag, choice, change)
}

func selectionOf(request *rest.ClearRequest) (edits.Selection, error) {
	selection := edits.Selection{
		Upstream: request.Upstream, Downstream: request.Downstream,
		OnlyFailed: wire.ValueOr(request.OnlyFailed, false), OnlyRunning: request.OnlyRunning,
	}
	switch {
	case selection.OnlyFailed && selection.OnlyRunning:
		return selection, edge.BadField("body", "only_running", "needs only_failed to be false, which is true by default")
	case request.RunID != nil && (request.StartDate != nil || request.EndDate != nil):
		return selection, edge.BadField("body", "dag_run_id", "cannot be given with start_date or end_date")
	case request.Tasks != nil && len(request.Tasks) == 0:
		return selection, edge.BadField("body", "task_ids", "names no task; leave it out to clear every task")
	case !wire.ValueOr(request.ResetRuns, true):
		return selection, edge.Errorf(http.StatusNotImplemented,
			"reset_dag_runs cannot be false: Medusa always reopens the run of a task that it clears")
	case slices.ContainsFunc(request.Tasks, rest.TaskRef.Malformed):
		return selection, edge.BadField("body", "task_ids", "must hold task ids, or pairs of a task id and a map index")
	}
	picks := wire.List(request.Tasks, func(task *rest.TaskRef) edits.Pick {
		return edits.Pick{TaskID: task.TaskID, MapIndex: wire.ValueOr(task.MapIndex, flow.Unmapped)}
	})
	return selection.Naming(picks), nil
}

func runChoiceOf(c *route.Call, request *rest.ClearRequest) (ops.RunChoice, error) {
	dates := edits.Dates{From: c.BodyTime("start_date", request.StartDate), To: c.BodyTime("end_date", request.EndDate)}
	if err := c.Fault(); err != nil {
		return ops.RunChoice{}, err
	}
	if dates.From != nil && dates.To != nil && dates.To.Before(*dates.From) {
		return ops.RunChoice{}, edge.BadField("body", "end_date", "is before start_date")
	}
	return ops.RunChoice{Name: request.RunID, Dates: dates, Reach: reachOf(request.Reach)}, nil
}
