package why

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/store/edgedb"
)

// followEdges leads from a task to its parents in other runs that are not ready.
func (e *explainer) followEdges(ctx context.Context, cause *Cause, view *runView, node *flow.Node) error {
	edges := view.edgesOf(node)
	unready, err := e.unreadyParents(ctx, view, edges)
	if err != nil || len(unready) == 0 {
		return err
	}
	if len(edges) == 1 {
		cause.Reason = reasons.WaitOtherDAG.Because(reasons.StateWaiting.With())
	} else {
		cause.Reason = readyCount(edges).With(len(edges)-len(unready), len(edges))
	}
	return e.follow(cause, unready)
}

// readyCount counts in hours or days, if the edges lead to consecutive runs of one task.
func readyCount(edges []edgedb.Stored) reasons.Template {
	first := edges[0]
	last := edges[len(edges)-1]
	step := last.ParentDate.Sub(first.ParentDate) / time.Duration(len(edges)-1)
	leadsElsewhere := func(edge edgedb.Stored) bool {
		return edge.ParentDAG != first.ParentDAG || edge.ParentTask != first.ParentTask
	}
	switch {
	case slices.ContainsFunc(edges, leadsElsewhere):
		return reasons.SomeParentsReady
	case step == time.Hour:
		return reasons.HoursReady
	case (step - 24*time.Hour).Abs() <= time.Hour:
		return reasons.DaysReady
	default:
		return reasons.PeriodsReady
	}
}

// unreadyParents gives a branch for each parent that is not ready. Those that have ended come first, because they
// need somebody to act.
func (e *explainer) unreadyParents(ctx context.Context, view *runView, edges []edgedb.Stored) ([]branch, error) {
	parents, err := oncall.ReadParents(ctx, e.store, view.run, view.version, edges)
	if err != nil {
		return nil, err
	}
	var ended, unfinished []branch
	for i, parent := range parents {
		if parent.Ready {
			continue
		}
		next := func() (*Cause, error) { return e.parent(ctx, edges[i].Edge, parent.Run) }
		if parent.State.Done() {
			ended = append(ended, next)
		} else {
			unfinished = append(unfinished, next)
		}
	}
	return append(ended, unfinished...), nil
}

// parent explains the far end of an edge. run is nil if it has not been made.
func (e *explainer) parent(ctx context.Context, edge flow.Edge, run *flow.Run) (*Cause, error) {
	dag, err := e.dag(ctx, edge.ParentDAG)
	if err != nil {
		return nil, err
	}
	unknown := &Cause{DAGID: edge.ParentDAG, TaskID: edge.ParentTask, MapIndex: flow.Unmapped, LogicalDate: &edge.ParentDate}
	absence := rules.Absence(dag.Live(), edge.ParentDAG, edge.ParentTask)
	switch {
	case dag == nil && !e.store.Purview(ctx).All:
		unknown.Reason = reasons.ParentHidden.With()
		return unknown, nil
	case run == nil && !absence.IsZero():
		unknown.Reason = reasons.Unknown.Because(absence.Text)
		return unknown, nil
	case run == nil:
		return e.missingRun(ctx, dag, edge.ParentTask, edge.ParentDate)
	}
	view, err := e.view(ctx, run)
	if err != nil {
		return nil, err
	}
	if edge.ParentTask == "" {
		return e.wholeRun(ctx, view)
	}
	instances := view.worstFirst(edge.ParentTask)
	if len(instances) == 0 {
		unknown.Date = dag.Version.LocalDate(edge.ParentDate)
		unknown.Reason = reasons.TaskNotInRun.With()
		return unknown, nil
	}
	return e.instance(ctx, view, instances[0])
}

// dag gives nil for a DAG that does not exist, or that the caller may not see.
func (e *explainer) dag(ctx context.Context, name string) (*flow.DAGSnapshot, error) {
	if dag, known := e.dags[name]; known {
		return dag, nil
	}
	dag, err := e.store.Snapshots.DAG(ctx, name)
	if err != nil && !errors.Is(err, flow.ErrNotFound) {
		return nil, err
	}
	e.dags[name] = dag
	return dag, nil
}
