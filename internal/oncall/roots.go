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
	*surveyor
	byTask map[taskKey]*Root
}

// FindRoots follows the edges of some runs up to the failures above them, and those down to all that they block.
// Unlike a Survey, it reads no failure that has nothing to do with these runs.
func FindRoots(ctx context.Context, s *store.Store, runIDs []int64) (*Roots, error) {
	above := slices.Compact(slices.Sorted(slices.Values(runIDs)))
	for fresh := above; len(fresh) > 0 && len(above) < maxSurveyedRuns; {
		parents, err := s.Troubles.UnsuccessfulParents(ctx, fresh)
		if err != nil {
			return nil, err
		}
		fresh = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(parents))), func(id int64) bool { return slices.Contains(above, id) })
		above = append(above, fresh...)
	}
	instances, err := s.Troubles.FailuresIn(ctx, above)
	if err != nil {
		return nil, err
	}
	failures := make([]troubledb.Failure, len(instances))
	for i := range instances {
		failures[i] = instances[i].Failure
	}
	roots := &Roots{&surveyor{runs: map[int64]troubledb.RunBrief{}, waiters: map[taskKey][]taskKey{}}, map[taskKey]*Root{}}
	if err := roots.read(ctx, s, failures, nil); err != nil {
		return nil, err
	}
	blocks, explained := roots.walk(failures)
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

// Of gives the root of a task that has failed or is blocked, or nil.
func (r *Roots) Of(runID int64, taskID string) *Root { return r.byTask[taskKey{runID, taskID}] }

// Above gives the root of what a run has waited for in another, or nil.
func (r *Roots) Above(runID int64) (first *Root) {
	for parent, waiters := range r.waiters {
		root := r.byTask[parent]
		if root != nil && (first == nil || root.Instances[0].AttemptID < first.Instances[0].AttemptID) &&
			slices.ContainsFunc(waiters, func(waiter taskKey) bool { return waiter.runID == runID }) {
			first = root
		}
	}
	return first
}
