package api

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// maxEditedRuns limits one clear or mark, which locks all its runs at once.
const maxEditedRuns = 1000

// reach is how far a clear or a mark spreads from what it names.
type reach struct {
	Upstream   bool `json:"include_upstream"`
	Downstream bool `json:"include_downstream"`
	Past       bool `json:"include_past"`
	Future     bool `json:"include_future"`
}

// around selects a run and, if asked, those before or after it.
func (r reach) around(run *rundb.Listed) (rundb.Filter, error) {
	if !r.Past && !r.Future {
		return rundb.Filter{DAGID: run.DAGID, Name: run.Name}, nil
	}
	if run.LogicalDate == nil {
		return rundb.Filter{}, flow.Invalidf("include_past and include_future need a run with a logical date, and %q has none", run.Name)
	}
	return rundb.Filter{DAGID: run.DAGID, LogicalDate: r.widen(paging.Span{From: run.LogicalDate, To: run.LogicalDate})}, nil
}

func (r reach) widen(span paging.Span) paging.Span {
	if r.Past {
		span.From = nil
	}
	if r.Future {
		span.To = nil
	}
	return span
}

func (a *API) runsToEdit(c *call, filter rundb.Filter) ([]rundb.Listed, error) {
	runs, total, err := a.Store.Runs.List(c.ctx, filter, paging.Page{Limit: maxEditedRuns})
	if total > maxEditedRuns {
		return nil, flow.Invalidf("the request reaches %d runs, and the limit is %d; give a narrower span of dates", total, maxEditedRuns)
	}
	return runs, err
}

func runIDs(runs []rundb.Listed) []int64 {
	return convert(runs, func(run *rundb.Listed) int64 { return run.ID })
}

// edited answers with the instances that an edit touched, as they are now.
func (a *API) edited(c *call, instances []flow.Instance) (any, error) {
	listed, err := a.Store.Instances.Relist(c.ctx, instances)
	if err != nil {
		return nil, err
	}
	bodies, err := a.notedBodies(c, listed)
	return collection("task_instances", bodies, len(bodies)), err
}

// clearOptions are the fields of both kinds of clear. Their defaults differ, so the handlers set them.
type clearOptions struct {
	DryRun     bool `json:"dry_run"`
	OnlyFailed bool `json:"only_failed"`
	Latest     bool `json:"run_on_latest_version"`
}

func (a *API) clearRun(c *call) (any, error) {
	body := clearOptions{DryRun: true, Latest: true}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	run, err := a.run(c)
	if err != nil {
		return nil, err
	}
	cleared, err := ops.New(a.Store).Clear(c.ctx, ops.Clear{
		RunIDs: []int64{run.ID}, Selection: edits.Selection{OnlyFailed: body.OnlyFailed}, KeepVersion: !body.Latest, DryRun: body.DryRun, By: c.user,
	})
	switch {
	case err != nil:
		return nil, err
	case body.DryRun:
		return a.edited(c, cleared)
	default:
		return a.getRun(c)
	}
}

type clearBody struct {
	clearOptions
	reach
	OnlyRunning bool    `json:"only_running"`
	ResetRuns   bool    `json:"reset_dag_runs"`
	RunName     *string `json:"dag_run_id"`
	StartDate   *string `json:"start_date"`
	EndDate     *string `json:"end_date"`
	// Tasks holds task ids, and pairs of a task id and a map index.
	Tasks []any `json:"task_ids"`
}

func (b *clearBody) selection() (edits.Selection, error) {
	selection := edits.Selection{Upstream: b.Upstream, Downstream: b.Downstream, OnlyFailed: b.OnlyFailed, OnlyRunning: b.OnlyRunning}
	switch {
	case b.OnlyFailed && b.OnlyRunning:
		return selection, edge.BadField("body", "only_running", "needs only_failed to be false, which is true by default")
	case b.RunName != nil && (b.StartDate != nil || b.EndDate != nil):
		return selection, edge.BadField("body", "dag_run_id", "cannot be given with start_date or end_date")
	case b.Tasks != nil && len(b.Tasks) == 0:
		return selection, edge.BadField("body", "task_ids", "names no task; leave it out to clear every task")
	case !b.ResetRuns:
		return selection, edge.Errorf(http.StatusNotImplemented, "reset_dag_runs cannot be false: Medusa always reopens the run of a task that it clears")
	}
	selection.MapIndexes = map[string][]int{}
	var whole []string
	for _, task := range b.Tasks {
		var index any = float64(flow.Unmapped)
		if pair, ok := task.([]any); ok && len(pair) == 2 {
			task, index = pair[0], pair[1]
		}
		id, isID := task.(string)
		number, isNumber := index.(float64)
		switch {
		case !isID || !isNumber || number != float64(int32(number)):
			return selection, edge.BadField("body", "task_ids", "must hold task ids, or pairs of a task id and a map index")
		case number == flow.Unmapped:
			whole = append(whole, id)
		default:
			selection.MapIndexes[id] = append(selection.MapIndexes[id], int(number))
		}
		selection.TaskIDs = append(selection.TaskIDs, id)
	}
	for _, id := range whole {
		delete(selection.MapIndexes, id)
	}
	selection.TaskIDs = slices.Compact(slices.Sorted(slices.Values(selection.TaskIDs)))
	return selection, nil
}

func (a *API) runsToClear(c *call, dag *dagdb.Row, body *clearBody) ([]rundb.Listed, error) {
	span := paging.Span{From: c.bodyTime("start_date", body.StartDate), To: c.bodyTime("end_date", body.EndDate)}
	if c.fault != nil {
		return nil, c.fault
	}
	if span.From != nil && span.To != nil && span.To.Before(*span.From) {
		return nil, edge.BadField("body", "end_date", "is before start_date")
	}
	filter := rundb.Filter{DAGID: dag.ID, LogicalDate: body.widen(span)}
	if body.RunName != nil {
		run, err := a.Store.Runs.Listed(c.ctx, dag.Name, *body.RunName)
		if err != nil {
			return nil, err
		}
		filter, err = body.around(run)
		if err != nil {
			return nil, err
		}
	} else if body.OnlyFailed {
		filter.HavingInstanceIn = []flow.State{flow.Failed, flow.UpstreamFailed} // so that sound history does not count toward the limit
	}
	return a.runsToEdit(c, filter)
}

// checkTaskIDs refuses an id that neither the live version nor that of any of the runs has.
func (a *API) checkTaskIDs(c *call, dag *dagdb.Row, runs []rundb.Listed, ids []string) error {
	unknown := slices.Clone(ids)
	versionIDs := append([]int64{dag.VersionID}, convert(runs, func(run *rundb.Listed) int64 { return run.VersionID })...)
	for _, versionID := range slices.Compact(versionIDs) {
		version, err := a.Store.Versions.Get(c.ctx, versionID)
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

func (a *API) clearInstances(c *call) (any, error) {
	body := clearBody{clearOptions: clearOptions{DryRun: true, OnlyFailed: true, Latest: true}, ResetRuns: true}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	cleared, err := a.clear(c, &body, false)
	if err != nil {
		return nil, err
	}
	return a.edited(c, cleared)
}

func (a *API) clear(c *call, body *clearBody, acrossDAGs bool) ([]flow.Instance, error) {
	selection, fault := body.selection()
	dag, err := a.Store.DAGs.Get(c.ctx, c.r.PathValue("dag"))
	err = cmp.Or(fault, err)
	if err != nil {
		return nil, err
	}
	runs, err := a.runsToClear(c, dag, body)
	if err != nil {
		return nil, err
	}
	if err := a.checkTaskIDs(c, dag, runs, selection.TaskIDs); err != nil {
		return nil, err
	}
	return ops.New(a.Store).Clear(c.ctx, ops.Clear{
		RunIDs: runIDs(runs), Selection: selection, KeepVersion: !body.Latest, AcrossDAGs: acrossDAGs, DryRun: body.DryRun, By: c.user,
	})
}
