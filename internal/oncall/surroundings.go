package oncall

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// Relative is a task of another run, at the far end of an edge. With no TaskID it is that run as a whole.
type Relative struct {
	DAGID, TaskID string
	// RunName is empty for a run that has not been made.
	RunName string
	Date    string
	State   flow.State
	// Hidden is set, and nothing but the names, if its DAG is unknown or not one that the caller may see.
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
	return slices.MinFunc(b.Relatives, func(x, y Relative) int {
		return cmp.Compare(flow.States(0).With(x.State), flow.States(0).With(y.State))
	})
}

// Ready counts the relatives that leave nothing to wait for.
func (b *Bundle) Ready() (ready int) {
	for _, relative := range b.Relatives {
		if relative.State.Satisfies() {
			ready++
		}
	}
	return ready
}

// Surroundings gives the edges of a run to other runs, in both directions. It leaves out dependants that the caller may not see.
func Surroundings(ctx context.Context, s *store.Store, run *store.ListedRun) ([]*Bundle, error) {
	stored, err := s.EdgesOf(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	upstream := len(stored)
	if run.LogicalDate != nil && run.Kind() != flow.AdHocRun {
		children, err := s.Dependants(ctx, run.Scope, run.DAGName, *run.LogicalDate)
		if err != nil {
			return nil, err
		}
		for _, child := range children { // turned round, so that each edge's parent is the far end
			far := flow.Edge{ParentDAG: child.DAGName, ParentTask: child.TaskID, ParentDate: *cmp.Or(child.LogicalDate, &time.Time{})}
			stored = append(stored, store.StoredEdge{TaskID: child.ParentTask, Edge: far})
		}
	}
	edges := make([]flow.Edge, len(stored))
	for i := range stored {
		edges[i] = stored[i].Edge
	}
	relatives, err := relativesAt(ctx, s, run.Scope, edges)
	type key struct {
		own, dag, task string
		upstream       bool
	}
	var bundles []*Bundle
	byKey := map[key]*Bundle{}
	for i, relative := range relatives {
		k := key{stored[i].TaskID, relative.DAGID, relative.TaskID, i < upstream}
		if byKey[k] == nil {
			byKey[k] = &Bundle{Own: k.own, Upstream: k.upstream}
			bundles = append(bundles, byKey[k])
		}
		byKey[k].Relatives = append(byKey[k].Relatives, relative)
	}
	return bundles, err
}

// relativesAt gives the parent of each edge.
func relativesAt(ctx context.Context, s *store.Store, scope int64, edges []flow.Edge) ([]Relative, error) {
	runs, err := s.ParentRuns(ctx, scope, edges)
	if err != nil {
		return nil, err
	}
	var ids []int64
	for _, run := range runs {
		if run != nil {
			ids = append(ids, run.ID)
		}
	}
	states, err := s.TaskStates(ctx, ids)
	if err != nil {
		return nil, err
	}
	relatives := make([]Relative, len(edges))
	snapshots := map[string]*flow.DAGSnapshot{}
	for i, edge := range edges {
		dag, known := snapshots[edge.ParentDAG]
		if !known {
			dag, err = s.Snapshot(ctx, edge.ParentDAG)
			if err != nil && !errors.Is(err, flow.ErrNotFound) {
				return nil, err
			}
			snapshots[edge.ParentDAG] = dag
		}
		relatives[i] = (Relative{DAGID: edge.ParentDAG, TaskID: edge.ParentTask, Hidden: dag == nil})
		if dag == nil {
			continue
		}
		relatives[i].Date = dag.Version.LocalDate(edge.ParentDate)
		if run := runs[i]; run != nil {
			relatives[i].RunName = run.Name
			relatives[i].State = run.State
			if edge.ParentTask != "" {
				relatives[i].State, _ = states[run.ID].Of(edge.ParentTask)
			}
		}
	}
	return relatives, nil
}
