package oncall

import (
	"context"
	"errors"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/edgedb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
)

// Relative is a task of another run, at the far end of an edge. With no TaskID it is that run as a whole.
type Relative struct {
	DAGID, TaskID string
	// RunName is empty for a run that has not been made.
	RunName string
	Date    string
	State   flow.State
	// Ready is set for a parent that need not be waited for, and for a child that has nothing left to do.
	Ready bool
	// Hidden is set if its DAG is unknown or not one that the caller may see. It then has only its names.
	Hidden bool
}

// Bundle is the edges between a task of a run and one task of other runs, such as the 24 hours of a day.
type Bundle struct {
	// Own is the task of the run itself. It is empty for dependants of the run as a whole.
	Own       string
	Upstream  bool
	Relatives []Relative
}

// Worst gives the relative that most needs attention.
func (b *Bundle) Worst() Relative {
	return slices.MinFunc(b.Relatives, func(x, y Relative) int { return flow.CompareAttention(x.State, y.State) })
}

// Ready counts the relatives that leave nothing to wait for.
func (b *Bundle) Ready() (ready int) {
	for _, relative := range b.Relatives {
		if relative.Ready {
			ready++
		}
	}
	return ready
}

// Surroundings gives the edges of a run to other runs, in both directions. It leaves out dependants that the caller may not see.
func Surroundings(ctx context.Context, s *store.Store, run *rundb.Listed) ([]*Bundle, error) {
	version, err := s.Versions.Get(ctx, run.VersionID)
	if err != nil {
		return nil, err
	}
	edges, err := s.Edges.OfRuns(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	parents, err := ReadParents(ctx, s, &run.Run, version, edges)
	if err != nil {
		return nil, err
	}
	above, err := bundle(ctx, s, edges, parents)
	if err != nil {
		return nil, err
	}
	for _, b := range above {
		b.Upstream = true
	}
	below, err := dependants(ctx, s, run)
	return append(above, below...), err
}

func dependants(ctx context.Context, s *store.Store, run *rundb.Listed) ([]*Bundle, error) {
	if run.LogicalDate == nil || run.Kind() == flow.AdHocRun {
		return nil, nil
	}
	children, err := s.Edges.Dependants(ctx, run.Scope, run.DAGName, *run.LogicalDate)
	if err != nil {
		return nil, err
	}
	// The edges are turned round, so that the parent of each is its far end.
	edges := make([]edgedb.Stored, len(children))
	for i, child := range children {
		edges[i] = edgedb.Stored{TaskID: child.ParentTask, Edge: flow.Edge{ParentDAG: child.DAGName, ParentTask: child.TaskID}}
		if child.LogicalDate != nil {
			edges[i].ParentDate = *child.LogicalDate
		}
	}
	runs, observed, err := observeFarEnds(ctx, s, run.Scope, edges)
	if err != nil {
		return nil, err
	}
	farEnds := make([]Parent, len(edges))
	for i, edge := range edges {
		state := observed[i].States(edge.ParentTask).Summary()
		farEnds[i] = Parent{Run: runs[i], State: state, Ready: state.Satisfies()}
	}
	return bundle(ctx, s, edges, farEnds)
}

// bundle groups the far ends of some edges by the two tasks that each edge joins.
func bundle(ctx context.Context, s *store.Store, edges []edgedb.Stored, farEnds []Parent) ([]*Bundle, error) {
	type key struct{ own, dag, task string }
	var bundles []*Bundle
	byKey := map[key]*Bundle{}
	dags := map[string]*flow.DAGSnapshot{}
	for i, edge := range edges {
		if _, known := dags[edge.ParentDAG]; !known {
			dag, err := s.Snapshots.DAG(ctx, edge.ParentDAG)
			if err != nil && !errors.Is(err, flow.ErrNotFound) {
				return nil, err
			}
			dags[edge.ParentDAG] = dag
		}
		k := key{own: edge.TaskID, dag: edge.ParentDAG, task: edge.ParentTask}
		if byKey[k] == nil {
			byKey[k] = &Bundle{Own: edge.TaskID}
			bundles = append(bundles, byKey[k])
		}
		byKey[k].Relatives = append(byKey[k].Relatives, newRelative(dags[edge.ParentDAG], edge.Edge, farEnds[i]))
	}
	return bundles, nil
}

func newRelative(dag *flow.DAGSnapshot, edge flow.Edge, farEnd Parent) Relative {
	relative := Relative{DAGID: edge.ParentDAG, TaskID: edge.ParentTask, Hidden: dag == nil}
	if relative.Hidden {
		return relative
	}
	relative.Date = dag.Version.LocalDate(edge.ParentDate)
	relative.State = farEnd.State
	relative.Ready = farEnd.Ready
	if farEnd.Run != nil {
		relative.RunName = farEnd.Run.Name
	}
	return relative
}
