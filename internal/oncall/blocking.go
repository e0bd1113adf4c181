package oncall

import (
	"context"
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/troubledb"
)

// taskKey names a task of a run or, with no taskID, the run.
type taskKey struct {
	runID  int64
	taskID string
}

// blockGraph holds the runs that have a failure, and every run that waits for one of them through any number of edges.
type blockGraph struct {
	runs     map[int64]troubledb.RunBrief
	versions map[int64]*flow.Version
	states   map[int64]flow.TaskStates
	// waiters holds, for a task, the tasks of other runs that wait for it.
	waiters map[taskKey][]taskKey
}

// readBlockGraph reads the graph of some failures. It also reads the versions of the overdue runs.
func readBlockGraph(ctx context.Context, s *store.Store, failures []troubledb.Failure, overdue []troubledb.RunBrief) (*blockGraph, error) {
	g := &blockGraph{runs: map[int64]troubledb.RunBrief{}, waiters: map[taskKey][]taskKey{}}
	var unvisited, versionIDs []int64
	add := func(run troubledb.RunBrief) {
		if _, known := g.runs[run.RunID]; !known {
			g.runs[run.RunID] = run
			unvisited = append(unvisited, run.RunID)
			versionIDs = append(versionIDs, run.VersionID)
		}
	}
	for _, failure := range failures {
		add(failure.RunBrief)
	}
	for len(unvisited) > 0 && len(g.runs) < maxSurveyedRuns {
		edges, err := s.Troubles.WaitingEdges(ctx, unvisited)
		if err != nil {
			return nil, err
		}
		unvisited = nil
		for _, edge := range edges {
			parent := taskKey{edge.ParentRunID, edge.ParentTask}
			g.waiters[parent] = append(g.waiters[parent], taskKey{edge.RunID, edge.TaskID})
			add(edge.RunBrief)
		}
	}
	for _, run := range overdue {
		versionIDs = append(versionIDs, run.VersionID)
	}
	var err error
	g.versions, err = s.Versions.ByID(ctx, versionIDs)
	if err != nil {
		return nil, err
	}
	g.states, err = s.Instances.TaskStates(ctx, slices.Collect(maps.Keys(g.runs)))
	return g, err
}

func (g *blockGraph) place(key taskKey) Place {
	run := g.runs[key.runID]
	return Place{RunBrief: run, Version: g.versions[run.VersionID], TaskID: key.taskID}
}

// node gives nil if the run's version cannot be read, or lacks the task.
func (g *blockGraph) node(key taskKey) *flow.Node {
	if version := g.place(key).Version; version != nil {
		return version.Graph.Node(key.taskID)
	}
	return nil
}

// directlyBelow gives the tasks that wait for a task, or have failed because of it.
func (g *blockGraph) directlyBelow(key taskKey) []taskKey {
	found := slices.Concat(g.waiters[key], g.waiters[taskKey{runID: key.runID}])
	node := g.node(key)
	states := g.states[key.runID]
	for _, child := range node.Children {
		// A child that has started, or has failed by itself, was let go by its trigger rule.
		state := states[child.ID].Summary()
		if state != flow.None && state != flow.UpstreamFailed {
			continue
		}
		// In a paused DAG the planner has not ended the child yet.
		if rules.Obstructs(states[node.ID], states[child.ID]) || rules.FailsWithParent(child, node) {
			found = append(found, taskKey{key.runID, child.ID})
		}
	}
	return found
}

// below gives all that a task holds up, directly or through others, the nearest first.
func (g *blockGraph) below(start taskKey) []taskKey {
	found := []taskKey{start}
	seen := map[taskKey]bool{start: true}
	for i := 0; i < len(found); i++ {
		for _, child := range g.directlyBelow(found[i]) {
			state, exists := g.states[child.runID].Of(child.taskID)
			isBlocked := exists && !state.Satisfies() && state != flow.Running
			if isBlocked && !seen[child] && g.node(child) != nil {
				seen[child] = true
				found = append(found, child)
			}
		}
	}
	return found[1:]
}

// blockedBy gives what each failure blocks. explained holds every task that any of them blocks, so a failure that is
// in it is no root cause.
func (g *blockGraph) blockedBy(failures []troubledb.Failure) (blocks map[taskKey][]taskKey, explained map[taskKey]bool) {
	blocks = map[taskKey][]taskKey{}
	explained = map[taskKey]bool{}
	for _, failure := range slices.Backward(failures) {
		key := taskKey{failure.RunID, failure.TaskID}
		if _, walked := blocks[key]; walked || explained[key] || g.node(key) == nil {
			continue
		}
		blocks[key] = g.below(key)
		for _, blocked := range blocks[key] {
			explained[blocked] = true
		}
	}
	return blocks, explained
}
