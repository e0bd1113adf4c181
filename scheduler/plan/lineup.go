package plan

import (
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// adHocLineup has no limit.
const adHocLineup = -1

// lineup is the runs of a DAG that share a limit on active runs.
type lineup struct {
	// line holds the queued runs that are due.
	line    queue[*run]
	running map[*run]bool
}

func (l *lineup) len() int { return l.line.len() + len(l.running) }

func (r *run) lineup() *lineup {
	l, id := &r.dag.own, r.BackfillID
	if r.Kind().IsOneOff() {
		id = adHocLineup
	}
	if id != 0 {
		if r.dag.lineups[id] == nil {
			r.dag.lineups[id] = &lineup{}
		}
		l = r.dag.lineups[id]
	}
	if l.running == nil {
		l.running = map[*run]bool{}
	}
	return l
}

// activeLimit gives the size of the run's lineup, and what a run that waits for a place says.
func (r *run) activeLimit() (int, flow.Reason) {
	switch {
	case r.Kind().IsOneOff():
		return unlimited, flow.Reason{}
	case r.backfill != nil:
		limit := r.backfill.MaxActiveRuns
		return limit, flow.Reasonf(flow.WaitRunLimit, "backfill %d is at its limit of %d active runs", r.BackfillID, limit)
	default:
		return r.dag.definition().MaxActiveRuns, runLimitReason(r.dag.definition())
	}
}

// startRuns starts the runs that their limits have room for, in order.
func (w *World) startRuns(d *dag) {
	w.startLineup(&d.own)
	for _, id := range slices.Sorted(maps.Keys(d.lineups)) {
		w.startLineup(d.lineups[id])
		if d.lineups[id].len() == 0 {
			delete(d.lineups, id)
		}
	}
}

func (w *World) startLineup(l *lineup) {
	for l.line.len() > 0 {
		r := l.line.first()
		if limit, _ := r.activeLimit(); len(l.running) >= limit && !w.makeWay(l) {
			return
		}
		w.setRunState(r, flow.Running, flow.Reason{})
		w.reconsider(r)
	}
}

// makeWay queues a run again that can do nothing until an earlier one, for which it leaves no room, has run.
// Otherwise retrying a task would block a DAG that depends on its past for ever.
func (w *World) makeWay(l *lineup) bool {
	first := l.line.first()
	var latest *run
	for r := range l.running {
		if first.before(r) && (latest == nil || latest.before(r)) && w.stalled(r) {
			latest = r
		}
	}
	if latest == nil {
		return false
	}
	w.setRunState(latest, flow.Queued, flow.Reason{})
	w.reviewQueued(latest)
	return true
}

// awaitsNextPeriod reports whether a later run, which a person has made, may be waiting for the period that has no
// run for lack of room. That one is then made all the same, and makeWay gives it the place.
func (w *World) awaitsNextPeriod(d *dag) bool {
	for r := range d.own.running {
		if d.Next.Start.Before(r.date()) && w.stalled(r) {
			return true
		}
	}
	return false
}

// stalled reports whether all that is left of a run is known to wait, in the end, for other runs.
func (w *World) stalled(r *run) bool {
	stalled := r.unfinished > 0 && r.waitsForOthers && !w.wantPast.listed[r]
	for _, a := range r.attempts { // a run that it has triggered is work of its own
		stalled = stalled && a.condition != nil && a.condition.External != nil && a.condition.External.RunID == ""
		if !stalled || slices.ContainsFunc(a.watches, sought) {
			return false
		}
	}
	for index := 0; stalled && index < len(r.tasks); index++ {
		stalled = !slices.ContainsFunc(r.tasks[index].needs, func(n need) bool { return slices.ContainsFunc(n.watches, sought) })
	}
	if stalled {
		r.eachInstance(func(i *instance) {
			// One that has just joined a lane still has its old reason.
			stalled = stalled && i.lane == nil && (i.State.Done() || waitsForOthers(i.Wait) || i.Wait.Code == flow.WaitUpstream)
		})
	}
	return stalled
}

func waitsForOthers(reason flow.Reason) bool {
	return reason.Code == flow.WaitOwnPast || reason.Code == flow.WaitOtherDAG
}

// mayHaveStalled has the run's lineup looked at, if an earlier run waits in it or has yet to be made.
func (w *World) mayHaveStalled(r *run) {
	if !r.waitsForOthers {
		return
	}
	if line, next := &r.lineup().line, r.dag.Next; line.len() > 0 && line.first().before(r) || next != nil && next.Start.Before(r.date()) {
		w.dirtyDAGs.add(r.dag)
	}
}
