package oncall

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/edgedb"
)

// Parent is the far end of an edge, as it stands now.
type Parent struct {
	// Run is nil if it has not been made.
	Run   *flow.Run
	State flow.State
	// Ready is set if the edge's task has no need to wait for it.
	Ready bool
}

// ReadParents gives the parent of each of some edges of a run. version is the run's own.
func ReadParents(ctx context.Context, s *store.Store, run *flow.Run, version *flow.Version, edges []edgedb.Stored) ([]Parent, error) {
	runs, observed, err := observeFarEnds(ctx, s, run.Scope, edges)
	if err != nil {
		return nil, err
	}
	sensors := map[string]*flow.External{}
	parents := make([]Parent, len(edges))
	for i, edge := range edges {
		far := observed[i]
		parents[i] = Parent{Run: runs[i], State: far.States(edge.ParentTask).Summary()}
		if isLink := edge.Rule != ""; isLink {
			parents[i].Ready = far.MeetsLink(edge.ParentTask)
			continue
		}
		if sensors[edge.TaskID] == nil {
			sensors[edge.TaskID], err = sensorOf(ctx, s, run, version.Graph.Node(edge.TaskID))
			if err != nil {
				return nil, err
			}
		}
		parents[i].Ready = far.MeetsSensor(edge.ParentTask, sensors[edge.TaskID])
	}
	return parents, nil
}

// observeFarEnds gives the run at the far end of each edge, or nil, and the same run as the rules see it.
func observeFarEnds(ctx context.Context, s *store.Store, scope int64, stored []edgedb.Stored) ([]*flow.Run, []rules.ParentRun, error) {
	edges := make([]flow.Edge, len(stored))
	for i := range stored {
		edges[i] = stored[i].Edge
	}
	runs, err := s.Edges.ParentRuns(ctx, scope, edges)
	if err != nil {
		return nil, nil, err
	}
	var ids []int64
	for _, run := range runs {
		if run != nil {
			ids = append(ids, run.ID)
		}
	}
	states, err := s.Instances.TaskStates(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	observed := make([]rules.ParentRun, len(runs))
	for i, run := range runs {
		observed[i] = rules.ParentRun{Query: flow.RunQuery{Scope: scope}, Run: &flow.ObservedRun{}}
		if run != nil {
			observed[i].Run = &flow.ObservedRun{RunID: run.ID, State: run.State, States: states[run.ID]}
		}
	}
	return runs, observed, nil
}

// sensorOf gives what a sensor of a run waits for. node is nil if the run no longer has the task.
func sensorOf(ctx context.Context, s *store.Store, run *flow.Run, node *flow.Node) (*flow.External, error) {
	// This is what Airflow's sensor waits for unless it is told otherwise.
	byDefault := &flow.External{Allowed: []flow.State{flow.Success}}
	if node == nil {
		return byDefault, nil
	}
	if sensor := node.Sensed(); sensor != nil {
		return sensor, nil
	}
	condition, err := s.Attempts.AwaitedCondition(ctx, run.ID, node.ID)
	if condition == nil || condition.External == nil {
		return byDefault, err
	}
	return condition.External, nil
}
