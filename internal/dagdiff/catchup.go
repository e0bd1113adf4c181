package dagdiff

import (
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// MostRuns is where counting stops.
const MostRuns = 10_000

// CatchUp counts the runs that would be due at once, were the DAG not paused and up to date until now.
type CatchUp struct {
	Runs int `json:"catchup_runs"`
	// More means that there are more than Runs.
	More bool `json:"catchup_runs_capped"`
}

// dueRuns steps as the scheduler does from last, the interval of the latest run.
func dueRuns(version *flow.Version, last *timetable.Interval, now time.Time) (due CatchUp) {
	bounds := version.DAG.Bounds()
	for {
		period, ok := version.Timetable.Next(last, bounds, now)
		if !ok || period.RunAfter.After(now) {
			return due
		}
		if due.Runs == MostRuns {
			due.More = true
			return due
		}
		due.Runs++
		if version.DAG.Schedule.Kind == timetable.KindContinuous { // The next waits for this one to end.
			return due
		}
		last = &period.Interval
		bounds.Catchup = true
	}
}

// lastDue gives the interval of the latest run that has fallen due, or nil. It bisects, as there may be millions.
func lastDue(version *flow.Version, now time.Time) *timetable.Interval {
	bounds := version.DAG.Bounds()
	early, late := now.AddDate(-1, 0, 0), now
	if bounds.Start != nil {
		early = bounds.Start.Add(-time.Second)
	}
	var last *timetable.Interval
	for probe := early; late.After(early.Add(time.Microsecond)); probe = early.Add(late.Sub(early) / 2) {
		if period, ok := version.Timetable.After(probe, bounds); ok && !period.RunAfter.After(now) {
			early, last = probe, &period.Interval
		} else {
			late = probe
		}
	}
	return last
}
