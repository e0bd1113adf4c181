package timetable

import "time"

// Kind says what drives a schedule.
type Kind string

// The kinds of schedule.
const (
	KindNone       Kind = "none"       // runs only when triggered
	KindOnce       Kind = "once"       // one run, at the start date
	KindContinuous Kind = "continuous" // a new run as soon as the last has ended
	KindCron       Kind = "cron"
	KindDelta      Kind = "delta"
	KindEvents     Kind = "events" // a list of instants
	KindCustom     Kind = "custom" // a Timetable class of the DAG's own, which only the interpreter can ask
)

// Spec is a schedule as a DAG's definition stores it.
type Spec struct {
	Kind Kind `json:"kind"`
	// Intervals makes each run cover the time between two fires and start at its end, as in Airflow 2.
	// Without it a run starts at its fire time, as in Airflow 3.
	Intervals bool `json:"intervals,omitempty"`
	// Crons holds one expression or preset, or several for a trigger schedule that fires on any of them.
	Crons []string `json:"crons,omitempty"`
	// Timezone is an IANA name or a fixed offset such as "-03:00". Empty means UTC.
	Timezone string `json:"timezone,omitempty"`
	Delta    *Delta `json:"delta,omitempty"`
	// Window is how far back a trigger schedule's data interval reaches.
	Window *Delta      `json:"window,omitempty"`
	Events []time.Time `json:"events,omitempty"`
	// Summary describes a custom schedule.
	Summary string `json:"summary,omitempty"`
}

// Delta is a timedelta, which has Seconds alone, or a relativedelta.
type Delta struct {
	Months  int     `json:"months,omitempty"`
	Days    int     `json:"days,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// Interval is the span of data that a run covers.
type Interval struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Period is one scheduled run. Its logical date is the start of its interval.
type Period struct {
	Interval
	RunAfter time.Time `json:"run_after"`
}

// Bounds limit the periods of a schedule. Start and End bound the logical date, inclusively, except that
// under a Window they bound the fire time, as in Airflow.
type Bounds struct {
	Start   *time.Time `json:"start"`
	End     *time.Time `json:"end"`
	Catchup bool       `json:"catchup"`
}
