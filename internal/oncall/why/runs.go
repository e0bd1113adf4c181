package why

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
)

// branchesOfRun leads to the task that was asked about or, with no id, to the run's first tasks in trouble.
func (e *explainer) branchesOfRun(ctx context.Context, run *flow.Run, taskID string) ([]branch, error) {
	view, err := e.view(ctx, run)
	if err != nil {
		return nil, err
	}
	if taskID != "" {
		instances := view.worstFirst(taskID)
		if len(instances) == 0 {
			return nil, flow.NotFoundf("the run %s has no task %q", run.Name, taskID)
		}
		return e.branchesOfInstances(ctx, view, instances), nil
	}
	instances := view.firstInTrouble(view.version.Graph.Nodes)
	if len(instances) == 0 || run.State == flow.Queued {
		return []branch{func() (*Cause, error) { return e.wholeRun(ctx, view) }}, nil
	}
	return e.branchesOfInstances(ctx, view, instances), nil
}

func (e *explainer) wholeRun(ctx context.Context, view *runView) (*Cause, error) {
	run := view.run
	cause := view.newCause()
	cause.State = run.State
	cause.Reason = reasonOrState(run.Wait, run.State)
	isStale := func(instance flow.Instance) bool { return instance.Stale }
	switch {
	case run.Wait.Code == reasons.WaitRunLimit:
		return cause, e.followRunningRuns(ctx, cause, rundb.Filter{DAGID: run.DAGID, BackfillID: run.BackfillID})
	case run.State == flow.Success && slices.ContainsFunc(view.instances, isStale):
		cause.Reason = reasons.IsStale.With()
		return cause, nil
	default:
		return cause, e.follow(cause, e.branchesOfInstances(ctx, view, view.firstInTrouble(view.version.Graph.Nodes)))
	}
}

// missingRun explains a logical date that has no run.
func (e *explainer) missingRun(ctx context.Context, dag *flow.DAGSnapshot, taskID string, date time.Time) (*Cause, error) {
	cause := newCause(dag, &date)
	cause.TaskID = taskID
	if node := dag.Version.Graph.Node(taskID); node != nil {
		cause.Owner = node.Owner
	}
	if period, scheduled := dag.Version.Calendar(dag.Cursor).At(date); scheduled {
		cause.Due = &period.RunAfter
	}
	cause.Reason = rules.WhyNoRun(dag, date, e.now, reasons.ItsRun.With())
	if cause.Code == reasons.WaitRunLimit {
		cause.Reason = reasons.DueBut.With(cmp.Or(dag.Wait.Text, reasons.NotMadeYet.With()))
		return cause, e.followRunningRuns(ctx, cause, rundb.Filter{DAGID: dag.ID})
	}
	if hold := rules.HoldOn(dag, &flow.Run{LogicalDate: &date}, taskID); hold != nil {
		cause.Text = reasons.WithSemicolon.With(cause.Text, rules.HoldReason(hold).Text)
	}
	return cause, nil
}

// followRunningRuns leads from a run that waits for room to the runs that take the room.
func (e *explainer) followRunningRuns(ctx context.Context, cause *Cause, filter rundb.Filter) error {
	filter.States = []flow.State{flow.Running}
	running, _, err := e.store.Runs.List(ctx, filter, paging.Page{Limit: maxCauses + 1, OrderBy: []string{"run_after"}})
	if err != nil {
		return err
	}
	var branches []branch
	for i := range running {
		ofRun, err := e.branchesOfRun(ctx, &running[i].Run, "")
		if err != nil {
			return err
		}
		branches = append(branches, ofRun...)
	}
	return e.follow(cause, branches)
}
