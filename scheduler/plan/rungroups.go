package plan

import (
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules"
)

// runGroup is the runs of a DAG that share a rules.RunLimit.
type runGroup struct {
	// due holds the queued runs that wait only for room under the limit.
	due     queue[*run]
	running map[*run]bool
}

func (g *runGroup) len() int { return g.due.len() + len(g.running) }

func (r *run) limit() rules.RunLimit { return rules.RunLimitOf(&r.dag.DAGSnapshot, &r.Run, r.backfill) }

func (r *run) group() *runGroup {
	group := &r.dag.ownRuns
	if id := r.limit().Group; id != rules.OwnRuns {
		if r.dag.otherGroups[id] == nil {
			r.dag.otherGroups[id] = &runGroup{}
		}
		group = r.dag.otherGroups[id]
	}
	if group.running == nil {
		group.running = map[*run]bool{}
	}
	return group
}

// startRuns starts the runs that their limits have room for, in order.
func (w *World) startRuns(d *dag) {
	w.startGroup(&d.ownRuns)
	for _, id := range slices.Sorted(maps.Keys(d.otherGroups)) {
		group := d.otherGroups[id]
		w.startGroup(group)
		if group.len() == 0 {
			delete(d.otherGroups, id)
		}
	}
}

func (w *World) startGroup(group *runGroup) {
	for group.due.len() > 0 {
		next := group.due.first()
		if len(group.running) >= next.limit().Max {
			stalled := w.latestStalledAfter(next, group)
			if stalled == nil {
				return
			}
			// The stalled run may be waiting for the very run that it leaves no room for, so it is queued again.
			w.setRunState(stalled, flow.Queued, reasons.Reason{})
			w.reviewQueued(stalled)
		}
		w.setRunState(next, flow.Running, reasons.Reason{})
		w.reconsider(next)
	}
}

// latestStalledAfter finds the last of a group's running runs that is stalled and comes after a run, or gives nil.
func (w *World) latestStalledAfter(earlier *run, group *runGroup) *run {
	var latest *run
	for r := range group.running {
		isLatest := latest == nil || latest.before(r)
		if isLatest && earlier.before(r) && w.isStalled(r) {
			latest = r
		}
	}
	return latest
}

// awaitsNextPeriod reports whether a later run, which a person has made, may be waiting for the DAG's next period.
// That period gets its run even if the DAG has no room, and startGroup then gives it the later run's place.
func (w *World) awaitsNextPeriod(d *dag) bool {
	for r := range d.ownRuns.running {
		if d.Next.Start.Before(r.Date()) && w.isStalled(r) {
			return true
		}
	}
	return false
}

// isStalled reports whether a run is known to be able to do nothing until other runs have moved on.
func (w *World) isStalled(r *run) bool {
	if r.unfinished == 0 || !r.hasWaitedForOthers || w.hasOpenQuestions(r) {
		return false
	}
	for _, a := range r.attempts {
		if !a.waitsForDatedRun() {
			return false
		}
	}
	for index := range r.tasks {
		if slices.ContainsFunc(r.tasks[index].instances, (*instance).canMoveOn) {
			return false
		}
	}
	return true
}

// canMoveOn reports whether an unfinished instance waits for anything but other tasks.
func (i *instance) canMoveOn() bool {
	if i.lane != nil {
		return true // An instance that has just joined a lane still has its old reason.
	}
	return !i.State.Done() && !rules.WaitsForTasks(i.Wait)
}

// hasOpenQuestions reports whether the scheduler has yet to read something that the run waits for.
func (w *World) hasOpenQuestions(r *run) bool {
	if w.wantPast.listed[r] {
		return true
	}
	for _, a := range r.attempts {
		if slices.ContainsFunc(a.watches, (*watch).isUnread) {
			return true
		}
	}
	for index := range r.tasks {
		for _, d := range r.tasks[index].dependencies {
			if slices.ContainsFunc(d.watches, (*watch).isUnread) {
				return true
			}
		}
	}
	return false
}

// noteWait stores why an instance waits, and checks whether that has stalled its run.
func (w *World) noteWait(i *instance, reason reasons.Reason) {
	i.Wait = reason
	if rules.WaitsForOtherRun(reason) {
		i.run.hasWaitedForOthers = true
	}
	w.mayHaveStalled(i.run)
}

// mayHaveStalled has the step look at the run's DAG, if an earlier run waits for room or has yet to be made.
func (w *World) mayHaveStalled(r *run) {
	if !r.hasWaitedForOthers {
		return
	}
	due := &r.group().due
	earlierRunWaits := due.len() > 0 && due.first().before(r)
	earlierPeriodWaits := r.dag.Next != nil && r.dag.Next.Start.Before(r.Date())
	if earlierRunWaits || earlierPeriodWaits {
		w.dirtyDAGs.add(r.dag)
	}
}
