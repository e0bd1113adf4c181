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
	stored  flow.Cursor
	runs    map[int64]*run
	running int
	// line holds the queued runs that are due, and lookingBack the running ones with a past.
	line        queue[*run]
	lookingBack map[*run]bool
}

func (d *dag) wake(w *World) { w.dirtyDAGs.add(d) }

func (d *dag) definition() *flow.DAG { return d.Version.DAG }

// HasDAG reports whether PutDAG has been called for a DAG.
func (w *World) HasDAG(id int64) bool { return w.dags[id] != nil }

// PutDAG adds a DAG or replaces its state. Its version must not be nil.
func (w *World) PutDAG(snapshot flow.DAGSnapshot) {
	d := w.dags[snapshot.ID]
	if d == nil {
		d = &dag{runs: map[int64]*run{}, lookingBack: map[*run]bool{}}
		w.dags[snapshot.ID] = d
	}
	d.DAGSnapshot, d.stored = snapshot, snapshot.Cursor
	w.dirtyDAGs.add(d)
	for _, id := range slices.Sorted(maps.Keys(d.runs)) {
		w.reconsider(d.runs[id])
	}
}

// startRuns starts the runs that max_active_runs has room for, the earliest first.
func (w *World) startRuns(d *dag) {
	for d.line.len() > 0 && d.running < d.definition().MaxActiveRuns {
		r := d.line.first()
		w.setRunState(r, flow.Running, flow.Reason{})
		w.reconsider(r)
	}
}

// makeRuns makes a run for each period that is due, as far as max_active_runs allows.
func (w *World) makeRuns(d *dag) {
	w.timers.cancel(d)
	d.Wait = flow.Reason{}
	if d.Stale || w.ManualOnly {
		d.Next, d.NextVersionID = nil, 0
	} else {
		w.advanceSchedule(d)
	}
	if !sameCursor(d.stored, d.Cursor) {
		w.out.Cursors[d.ID], d.stored = d.Cursor, d.Cursor
	}
}

func (w *World) advanceSchedule(d *dag) {
	definition := d.definition()
	if d.NextVersionID != d.Version.ID || w.overtaken(d) {
		d.Next, d.NextVersionID = w.periodAfter(d, d.Last, definition.Catchup), d.Version.ID
	}
	for made := 0; d.Next != nil; made++ {
		switch {
		case d.Paused:
			d.Wait = pausedReason
		case d.Next.RunAfter.After(w.now):
			w.timers.set(d, d.Next.RunAfter)
		case made > 0 && (len(w.out.NewRuns) >= runsPerStep || d.running+d.line.len()+made >= definition.MaxActiveRuns):
			// Look again once the store has said which of these runs it made.
			w.timers.set(d, w.now)
		case d.running+d.line.len() >= definition.MaxActiveRuns:
			d.Wait = runLimitReason(definition)
		case len(w.out.NewRuns) >= runsPerStep:
			w.timers.set(d, w.now)
		default:
			run := flow.ScheduledRun(*d.Next, definition.AirflowVersion)
			run.DAGID, run.QueuedAt = d.ID, w.now
			w.out.NewRuns = append(w.out.NewRuns, flow.NewRun{Run: run, Version: d.Version})
			d.Last = &d.Next.Interval
			d.Next = w.periodAfter(d, d.Last, true)
			continue
		}
		return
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

func sameCursor(a, b flow.Cursor) bool {
	sameInterval := func(a, b *timetable.Interval) bool { return a.Start.Equal(b.Start) && a.End.Equal(b.End) }
	return a.Wait == b.Wait && a.NextVersionID == b.NextVersionID && (a.Last == nil) == (b.Last == nil) && (a.Next == nil) == (b.Next == nil) &&
		(a.Last == nil || sameInterval(a.Last, b.Last)) &&
		(a.Next == nil || sameInterval(&a.Next.Interval, &b.Next.Interval) && a.Next.RunAfter.Equal(b.Next.RunAfter))
}

var pausedReason = flow.Reason{Code: flow.WaitPaused, Text: "the DAG is paused"}

func runLimitReason(definition *flow.DAG) flow.Reason {
	return flow.Reasonf(flow.WaitRunLimit, "the DAG is at its limit of %d active runs (max_active_runs)", definition.MaxActiveRuns)
}
