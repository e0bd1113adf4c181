package forecast

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// settle works out the listed runs, and which runs will have no room under max_active_runs. A run without room blocks
// the runs that wait for it, and those can fill their own DAG. So settle starts again until it finds no more.
func (f *forecaster) settle(ctx context.Context, listed []*run) error {
	for {
		for _, r := range listed {
			if _, err := f.blockOf(ctx, r); err != nil {
				return err
			}
		}
		found, err := f.findRunsWithoutRoom(ctx)
		if err != nil || !found {
			return err
		}
		f.forgetOutcomes()
	}
}

func (f *forecaster) forgetOutcomes() {
	for _, runs := range f.visited {
		for _, r := range runs {
			r.outcomes = nil
			r.observed = nil
		}
	}
	clear(f.visited)
	f.blocked = nil
}

// findRunsWithoutRoom looks at every DAG that an outcome has come from, and reports whether it has found a new such run.
func (f *forecaster) findRunsWithoutRoom(ctx context.Context) (found bool, err error) {
	// Looking at one DAG can lead to runs of others, which must then be looked at again.
	examined := map[int64]int{}
	for more := true; more; {
		more = false
		for _, dagID := range slices.Sorted(maps.Keys(f.visited)) {
			if examined[dagID] == len(f.visited[dagID]) {
				continue
			}
			more = true
			for limit, runs := range f.competingRuns(f.visited[dagID]) {
				full, err := f.shareRoom(ctx, limit, runs)
				if err != nil {
					return false, err
				}
				found = found || full
			}
			examined[dagID] = len(f.visited[dagID])
		}
	}
	return found, nil
}

// competingRuns gives, for each of one DAG's limits, the runs that want a place before the last visited run has one.
func (f *forecaster) competingRuns(visited []*run) map[rules.RunLimit][]*run {
	dag := visited[0].dag
	runs := slices.DeleteFunc(slices.Clone(f.runs.stored[dag.ID]), func(r *run) bool { return r.State.Done() })
	last := slices.MaxFunc(visited, func(a, b *run) int { return a.due.Compare(b.due) })
	coming := timetable.Interval{Start: f.runs.covered.Start, End: last.due.Add(time.Microsecond)}
	if dag.Next != nil {
		coming.Start = later(coming.Start, dag.Next.RunAfter)
	}
	for period := range periodsDue(dag, coming) {
		if r := f.runs.ofPeriod(dag, period); !r.isStored() && !r.wasPassedOver() {
			runs = append(runs, r)
		}
	}
	groups := map[rules.RunLimit][]*run{}
	for _, r := range runs {
		limit := rules.RunLimitOf(dag, &r.Run, r.backfill)
		groups[limit] = append(groups[limit], r)
	}
	return groups
}

// shareRoom gives the places under one limit to its runs, in the planner's order. It reports whether it has found a
// run that is left without, and was not known to be.
func (f *forecaster) shareRoom(ctx context.Context, limit rules.RunLimit, runs []*run) (found bool, err error) {
	if len(runs) <= limit.Max {
		return false, nil
	}
	slices.SortFunc(runs, func(a, b *run) int { return rules.CompareRuns(&a.Run, &b.Run, a.backfill) })

	// A running run keeps its place from earlier runs too, unless it is stalled.
	var takenForEver []i18n.Text
	var others []*run
	for _, r := range runs {
		if r.State == flow.Running {
			block, err := f.blockOf(ctx, r)
			if err != nil {
				return false, err
			}
			if !block.root.IsZero() && !block.stalled {
				takenForEver = append(takenForEver, block.root)
				continue
			}
		}
		others = append(others, r)
	}
	for _, r := range others {
		if r.State == flow.Queued && len(takenForEver) >= limit.Max {
			found = found || r.noRoom.IsZero()
			r.noRoom = cmp.Or(r.noRoom, noRoomBecause(r, limit, takenForEver))
			continue
		}
		if !f.obstacle(r).IsZero() {
			continue // It never starts, and so takes no place.
		}
		block, err := f.blockOf(ctx, r)
		if err != nil {
			return false, err
		}
		if !block.root.IsZero() {
			takenForEver = append(takenForEver, block.root)
		}
	}
	return found, nil
}

func noRoomBecause(r *run, limit rules.RunLimit, roots []i18n.Text) i18n.Text {
	if len(roots) == 0 { // The limit is 0.
		return limit.Reason().Text
	}
	return reasons.AndNoRoom.With(roots[0], r.version.DAG.ID)
}

// runBlock says why a run will never end. Its root is empty for a run that will.
type runBlock struct {
	root i18n.Text
	// stalled is set if the run will wait only for tasks of other runs.
	stalled bool
}

func (f *forecaster) blockOf(ctx context.Context, r *run) (runBlock, error) {
	block := runBlock{stalled: true}
	if r.State.Done() {
		return block, nil
	}
	for _, node := range r.version.Graph.Nodes {
		task, err := f.outcomeOf(ctx, r, node)
		if err != nil {
			return block, err
		}
		if task.states.AnyUnfinished() {
			block.root = cmp.Or(block.root, task.root)
			block.stalled = block.stalled && rules.WaitsForTasks(task.reason)
		}
	}
	return block, nil
}
