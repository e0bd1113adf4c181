package ops

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
)

// ErrTooManyTargets refuses targets that reach more than edits.MaxEditedRuns runs.
var ErrTooManyTargets = flow.Invalidf("the targets reach more than %d runs, which is the limit", edits.MaxEditedRuns)

// RunChoice names runs of one DAG: the run with a name, or else the runs of real history in a span of dates. Reach widens
// either choice.
type RunChoice struct {
	Name  *string
	Dates edits.Dates
	Reach edits.Reach
}

// ClearInDAG is Clear for the chosen runs of a DAG. It refuses a task that neither those runs nor the DAG has.
func (o *Ops) ClearInDAG(ctx context.Context, dag *dagdb.Row, choice RunChoice, request Clear) ([]flow.Instance, error) {
	runs, err := o.chosenRuns(ctx, dag, choice, request.OnlyFailed)
	if err != nil {
		return nil, err
	}
	versionIDs := []int64{dag.VersionID}
	for _, run := range runs {
		versionIDs = append(versionIDs, run.VersionID)
	}
	source, err := o.store.Edits.Read(ctx)
	if err != nil {
		return nil, err
	}
	if err := edits.CheckTaskIDs(source, dag.Name, versionIDs, request.TaskIDs); err != nil {
		return nil, err
	}
	request.RunIDs = idsOf(runs)
	return o.Clear(ctx, request)
}

func (o *Ops) chosenRuns(ctx context.Context, dag *dagdb.Row, choice RunChoice, onlyFailed bool) ([]rundb.Listed, error) {
	if choice.Name != nil {
		run, err := o.store.Runs.Listed(ctx, dag.Name, *choice.Name)
		if err != nil {
			return nil, err
		}
		return o.runsAround(ctx, run, choice.Reach)
	}
	filter := datedRuns(dag.ID, choice.Reach.Widen(choice.Dates))
	if onlyFailed { // Runs with no failure then do not count toward the limit.
		filter.HavingInstanceIn = []flow.State{flow.Failed, flow.UpstreamFailed}
	}
	return o.runsToEdit(ctx, filter)
}

// MarkTask is Mark for the one task that the request's selection names, in a run and in the runs that a reach takes from
// there. It refuses a mark that would change nothing.
func (o *Ops) MarkTask(ctx context.Context, run *rundb.Listed, reach edits.Reach, request Mark) ([]flow.Instance, error) {
	runs, err := o.runsAround(ctx, run, reach)
	if err != nil {
		return nil, err
	}
	request.RunIDs = idsOf(runs)
	marked, err := o.Mark(ctx, request)
	if err != nil {
		return nil, err
	}
	if len(marked) == 0 && !request.DryRun {
		return nil, flow.Conflictf("task %q is already %s, or has been removed", request.TaskIDs[0], request.State)
	}
	return marked, nil
}

// Target is what a person has picked on a page, in a run of any DAG.
type Target struct {
	DAGName, RunName string
	edits.Pick
}

// Picks gives a selection for each run that some targets reach. Each selection starts from base.
func (o *Ops) Picks(ctx context.Context, targets []Target, reach edits.Reach, base edits.Selection) (edits.Picks, error) {
	type runKey struct{ dagName, runName string }
	reached := map[runKey][]int64{}
	picked := map[int64][]edits.Pick{}
	for _, target := range targets {
		key := runKey{target.DAGName, target.RunName}
		if reached[key] == nil {
			ids, err := o.runsOfTarget(ctx, target, reach)
			if err != nil {
				return nil, err
			}
			reached[key] = ids
		}
		for _, id := range reached[key] {
			picked[id] = append(picked[id], target.Pick)
		}
		if len(picked) > edits.MaxEditedRuns {
			return nil, ErrTooManyTargets
		}
	}
	picks := edits.Picks{}
	for id, inRun := range picked {
		picks[id] = base.Picking(inRun)
	}
	return picks, nil
}

func (o *Ops) runsOfTarget(ctx context.Context, target Target, reach edits.Reach) ([]int64, error) {
	run, err := o.store.Runs.Listed(ctx, target.DAGName, target.RunName)
	if err != nil {
		return nil, err
	}
	if err := reach.CheckPicked(&run.Run); err != nil {
		return nil, err
	}
	runs, err := o.runsAround(ctx, run, reach)
	return idsOf(runs), err
}

func (o *Ops) runsAround(ctx context.Context, run *rundb.Listed, reach edits.Reach) ([]rundb.Listed, error) {
	if !reach.Spreads() {
		return []rundb.Listed{*run}, nil
	}
	dates, err := reach.Around(&run.Run)
	if err != nil {
		return nil, err
	}
	return o.runsToEdit(ctx, datedRuns(run.DAGID, dates))
}

func datedRuns(dagID int64, dates edits.Dates) rundb.Filter {
	return rundb.Filter{DAGID: dagID, LogicalDate: paging.Span{From: dates.From, To: dates.To}}
}

func (o *Ops) runsToEdit(ctx context.Context, filter rundb.Filter) ([]rundb.Listed, error) {
	runs, total, err := o.store.Runs.List(ctx, filter, paging.Page{Limit: edits.MaxEditedRuns})
	if total > edits.MaxEditedRuns {
		return nil, flow.Invalidf("the request reaches %d runs, and the limit is %d; give a narrower span of dates",
			total, edits.MaxEditedRuns)
	}
	return runs, err
}

func idsOf(runs []rundb.Listed) []int64 {
	var ids []int64
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return ids
}
