package oncall

import (
	"context"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/troubledb"
)

// Root is a task that has failed in one run, and that no other failure explains.
type Root struct {
	Place
	// Instances are those that have failed, the last first.
	Instances []troubledb.FailedInstance
	// Blocked holds the tasks that cannot succeed before it does, the nearest first.
	Blocked []Place
}

// Roots knows the root causes of what is wrong in some runs.
type Roots struct {
	*blockGraph
	byTask map[taskKey]*Root
}

// FindRoots follows the edges of some runs up to the failures above them, and from there down to all that those block.
// Unlike a Survey, it reads no failure that has nothing to do with these runs.
func FindRoots(ctx context.Context, s *store.Store, runIDs []int64) (*Roots, error) {
	above, err := withUnsuccessfulAncestors(ctx, s, runIDs)
	if err != nil {
		return nil, err
	}
	instances, err := s.Troubles.FailuresIn(ctx, above)
	if err != nil {
		return nil, err
	}
	failures := make([]troubledb.Failure, len(instances))
	for i := range instances {
		failures[i] = instances[i].Failure
	}
	graph, err := readBlockGraph(ctx, s, failures, nil)
	if err != nil {
		return nil, err
	}
	roots := &Roots{blockGraph: graph, byTask: map[taskKey]*Root{}}
	blocks, explained := roots.blockedBy(failures)
	for _, instance := range instances {
		key := taskKey{instance.RunID, instance.TaskID}
		if explained[key] || roots.node(key) == nil {
			continue
		}
		if roots.byTask[key] == nil {
			root := &Root{Place: roots.place(key)}
			roots.byTask[key] = root
			roots.byTask[taskKey{runID: key.runID}] = root
			for _, blocked := range blocks[key] {
				root.Blocked = append(root.Blocked, roots.place(blocked))
				roots.byTask[blocked] = root
				roots.byTask[taskKey{runID: blocked.runID}] = root
			}
		}
		roots.byTask[key].Instances = append(roots.byTask[key].Instances, instance)
	}
	return roots, nil
}

// withUnsuccessfulAncestors adds the runs that some runs wait for, through any number of edges.
func withUnsuccessfulAncestors(ctx context.Context, s *store.Store, runIDs []int64) ([]int64, error) {
	distinct := func(ids []int64) []int64 { return slices.Compact(slices.Sorted(slices.Values(ids))) }
	all := distinct(runIDs)
	unvisited := all
	for len(unvisited) > 0 && len(all) < maxSurveyedRuns {
		parents, err := s.Troubles.UnsuccessfulParents(ctx, unvisited)
		if err != nil {
			return nil, err
		}
		unvisited = slices.DeleteFunc(distinct(parents), func(id int64) bool { return slices.Contains(all, id) })
		all = append(all, unvisited...)
	}
	return all, nil
}

// Of gives the root of a task that has failed or is blocked, or nil.
func (r *Roots) Of(runID int64, taskID string) *Root { return r.byTask[taskKey{runID, taskID}] }

// Above gives the earliest root among the tasks of other runs that a run waits for, or nil.
func (r *Roots) Above(runID int64) (earliest *Root) {
	isOfRun := func(waiter taskKey) bool { return waiter.runID == runID }
	for parent, waiters := range r.waiters {
		root := r.byTask[parent]
		if root == nil || !slices.ContainsFunc(waiters, isOfRun) {
			continue
		}
		if earliest == nil || root.Instances[0].AttemptID < earliest.Instances[0].AttemptID {
			earliest = root
		}
	}
	return earliest
}
