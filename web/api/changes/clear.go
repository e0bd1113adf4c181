package changes

import (
	"net/http"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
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
	return rest.ClearRunResult{Run: new(runs.Body(run))}, nil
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
	reached, err := h.runsToClear(c, dag, request)
	if err != nil {
		return nil, err
	}
	if err := h.checkTaskIDs(c, dag, reached, selection.TaskIDs); err != nil {
		return nil, err
	}
	change := clearOf(c, request.ClearOptions)
	change.RunIDs = runIDs(reached)
	change.Selection = selection
	change.AcrossDAGs = acrossDAGs
	return h.Ops.Clear(c.Ctx, change)
}

func selectionOf(request *rest.ClearRequest) (edits.Selection, error) {
	selection := edits.Selection{
		Upstream: request.Upstream, Downstream: request.Downstream,
		OnlyFailed: wire.ValueOr(request.OnlyFailed, false), OnlyRunning: request.OnlyRunning,
		MapIndexes: map[string][]int{},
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
	var wholeTasks []string
	for _, task := range request.Tasks {
		selection.TaskIDs = append(selection.TaskIDs, task.TaskID)
		if task.MapIndex == nil {
			wholeTasks = append(wholeTasks, task.TaskID)
		} else {
			selection.MapIndexes[task.TaskID] = append(selection.MapIndexes[task.TaskID], *task.MapIndex)
		}
	}
	for _, id := range wholeTasks {
		delete(selection.MapIndexes, id)
	}
	slices.Sort(selection.TaskIDs)
	selection.TaskIDs = slices.Compact(selection.TaskIDs)
	return selection, nil
}

func (h *Handler) runsToClear(c *route.Call, dag *dagdb.Row, request *rest.ClearRequest) ([]rundb.Listed, error) {
	span := paging.Span{From: c.BodyTime("start_date", request.StartDate), To: c.BodyTime("end_date", request.EndDate)}
	if err := c.Fault(); err != nil {
		return nil, err
	}
	if span.From != nil && span.To != nil && span.To.Before(*span.From) {
		return nil, edge.BadField("body", "end_date", "is before start_date")
	}
	if request.RunID != nil {
		run, err := h.Store.Runs.Listed(c.Ctx, dag.Name, *request.RunID)
		if err != nil {
			return nil, err
		}
		return h.runsAround(c, request.Reach, run)
	}
	filter := rundb.Filter{DAGID: dag.ID, LogicalDate: widen(request.Reach, span)}
	if wire.ValueOr(request.OnlyFailed, false) {
		// Runs with no failure must not count toward the limit.
		filter.HavingInstanceIn = []flow.State{flow.Failed, flow.UpstreamFailed}
	}
	return h.runsToEdit(c, filter)
}

// checkTaskIDs refuses an id that is neither in the DAG's latest version nor in the version of any of the runs.
func (h *Handler) checkTaskIDs(c *route.Call, dag *dagdb.Row, reached []rundb.Listed, ids []string) error {
	unknown := slices.Clone(ids)
	versionIDs := []int64{dag.VersionID}
	for _, run := range reached {
		versionIDs = append(versionIDs, run.VersionID)
	}
	for _, versionID := range slices.Compact(versionIDs) {
		version, err := h.Store.Versions.Get(c.Ctx, versionID)
		if err != nil {
			return err
		}
		unknown = slices.DeleteFunc(unknown, func(id string) bool { return version.Graph.Node(id) != nil })
		if len(unknown) == 0 {
			return nil
		}
	}
	return flow.NotFoundf("task_ids names %q, which is not a task of DAG %q", unknown[0], dag.Name)
}
