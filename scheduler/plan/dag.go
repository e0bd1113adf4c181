package plan

import (
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// runsPerStep bounds a transaction when many periods fall due at once. The rest follow in the next step.
const runsPerStep = 200

type dag struct {
	flow.DAGSnapshot
	stored flow.Cursor
	runs   map[int64]*run
	// own is the lineup of its scheduled and manual runs, and lineups has the others by backfill.
	own     lineup
	lineups map[int64]*lineup
	// lookingBack holds the running runs with a past.
	lookingBack map[*run]bool
	custom      customSchedule
}

func (d *dag) wake(w *World) { w.dirtyDAGs.add(d) }

func (d *dag) definition() *flow.DAG { return d.Version.DAG }

// HasDAG reports whether PutDAG has been called for a DAG.
func (w *World) HasDAG(id int64) bool { return w.dags[id] != nil }

// PutDAG adds a DAG or replaces its state. Its version must not be nil.
func (w *World) PutDAG(snapshot flow.DAGSnapshot) {
	d := w.dags[snapshot.ID]
	if d == nil {
		d = &dag{runs: map[int64]*run{}, lookingBack: map[*run]bool{}, lineups: map[int64]*lineup{}}
		w.dags[snapshot.ID] = d
	}
	resumed := d.Paused && !snapshot.Paused
	d.DAGSnapshot = snapshot
	d.stored = snapshot.Cursor
	w.dagsByName[snapshot.Version.DAG.ID] = d
	d.custom.ahead = nil
	if resumed && d.hasCustomSchedule() {
		d.NextVersionID = 0 // its answer may have been given long ago
	}
	w.dirtyDAGs.add(d)
	w.alertWatchersOf(d, func(*watch) bool { return true })
	for _, id := range slices.Sorted(maps.Keys(d.runs)) {
		w.reconsider(d.runs[id])
	}
}

// makeRuns makes a run for each period that is due, as far as max_active_runs allows.
func (w *World) makeRuns(d *dag) {
	w.timers.cancel(d)
	d.Wait = flow.Reason{}
	if d.Removed || w.ManualOnly {
		d.Next, d.NextVersionID = nil, 0
	} else {
		made := len(w.out.NewRuns)
		w.advanceSchedule(d)
		w.followAssets(d, len(w.out.NewRuns) > made)
	}
	if !sameCursor(d.stored, d.Cursor) {
		w.out.Cursors[d.ID], d.stored = d.Cursor, d.Cursor
		w.alertWatchersOf(d, func(watch *watch) bool { return watch.seen == nil || watch.seen.RunID == 0 })
	}
}

func (w *World) advanceSchedule(d *dag) {
	definition := d.definition()
	if d.hasCustomSchedule() {
		if !w.knowsNextPeriod(d) {
			return
		}
	} else if d.NextVersionID != d.Version.ID || w.overtaken(d) {
		d.Next = w.periodAfter(d, d.Last, definition.Catchup)
		d.NextVersionID = d.Version.ID
	}
	for made := 0; d.Next != nil; made++ {
		switch {
		case d.Paused:
			d.Wait = pausedReason
		case d.Next.RunAfter.After(w.now):
			w.timers.set(d, d.Next.RunAfter)
		case made > 0 && (len(w.out.NewRuns) >= runsPerStep || d.own.len()+made >= definition.MaxActiveRuns):
			// Look again once the store has said which of these runs it made.
			w.timers.set(d, w.now)
		case d.own.len() >= definition.MaxActiveRuns && !w.awaitsNextPeriod(d):
			d.Wait = runLimitReason(definition)
		case len(w.out.NewRuns) >= runsPerStep:
			w.timers.set(d, w.now)
		default:
			w.makeRun(d, flow.ScheduledRun(*d.Next, definition.AirflowVersion))
			d.Last = &d.Next.Interval
			if d.hasCustomSchedule() {
				w.takeNextPeriod(d)
			} else {
				d.Next = w.periodAfter(d, d.Last, true)
			}
			continue
		}
		return
	}
}

func (w *World) makeRun(d *dag, run flow.Run) {
	run.DAGID, run.QueuedAt = d.ID, w.now
	w.out.NewRuns = append(w.out.NewRuns, flow.NewRun{Run: run, Version: d.Version})
}

// followAssets makes one run for all the events so far, once the DAG's condition holds and there is room.
func (w *World) followAssets(d *dag, justScheduled bool) {
	definition := d.definition()
	if definition.Assets == nil || d.Wait.Code != "" {
		return
	}
	switch missing := definition.Assets.Missing(d.UpdatedAssets); {
	case d.Paused:
		d.Wait = pausedReason
	case missing != "":
		d.Wait = flow.Reasonf(flow.WaitAssets, "it needs an update of %s", missing)
	case justScheduled:
		w.timers.set(d, w.now)
	case d.own.len() >= definition.MaxActiveRuns:
		d.Wait = runLimitReason(definition)
	default:
		w.makeRun(d, flow.AssetRun(w.now, definition.AirflowVersion))
		d.UpdatedAssets = nil
	}
}

// overtaken reports whether a DAG without catch-up has waited so long that a later period is due as well.
// Short of that it keeps the period that it has, or an interval would drift by each small delay.
func (w *World) overtaken(d *dag) bool {
	if d.definition().Catchup || d.Next == nil || d.Next.RunAfter.After(w.now) {
		return false
	}
	following := w.periodAfter(d, &d.Next.Interval, true)
	return following != nil && !following.RunAfter.After(w.now)
}

func (w *World) periodAfter(d *dag, last *timetable.Interval, catchup bool) *timetable.Period {
	bounds := d.definition().Bounds()
	bounds.Catchup = catchup
	if period, ok := d.Version.Timetable.Next(last, bounds, w.now); ok {
		return &period
	}
	return nil
}

func sameInterval(a, b *timetable.Interval) bool {
	return a == b || a != nil && b != nil && a.Start.Equal(b.Start) && a.End.Equal(b.End)
}

func sameCursor(a, b flow.Cursor) bool {
	return a.Wait == b.Wait && a.NextVersionID == b.NextVersionID && sameInterval(a.Last, b.Last) && (a.Next == nil) == (b.Next == nil) &&
		(a.Next == nil || sameInterval(&a.Next.Interval, &b.Next.Interval) && a.Next.RunAfter.Equal(b.Next.RunAfter))
}

var pausedReason = flow.Reason{Code: flow.WaitPaused, Text: "the DAG is paused"}

func runLimitReason(definition *flow.DAG) flow.Reason {
	return flow.Reasonf(flow.WaitRunLimit, "the DAG is at its limit of %d active runs (max_active_runs)", definition.MaxActiveRuns)
}
