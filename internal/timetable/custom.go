package timetable

import (
	"fmt"
	"time"
)

// Question is put to a DAG's custom timetable.
type Question struct {
	// Count periods at most are wanted, from after Last. The first one is asked for within Bounds, and the
	// others with catch-up on, each after the one before.
	Count  int       `json:"count"`
	Last   *Interval `json:"last"`
	Bounds Bounds    `json:"bounds"`
	// Manual are the times at which runs were triggered, whose data intervals are wanted.
	Manual []time.Time `json:"manual"`
}

// Answer has fewer Periods than were asked for when the schedule ends.
type Answer struct {
	Periods []Period   `json:"periods"`
	Manual  []Interval `json:"manual"`
}

// Fault says what is wrong with an answer, or is empty. Periods that do not advance would never end.
func (a *Answer) Fault(asked Question) string {
	if len(a.Manual) != len(asked.Manual) {
		return "it gave no data interval for a manual run"
	}
	last, intervals := asked.Last, a.Manual
	for i := range a.Periods {
		period := &a.Periods[i]
		if last != nil && !follows(period.Interval, *last) {
			return fmt.Sprintf("the period that starts at %s does not follow the one before", period.Start.UTC().Format(time.RFC3339))
		}
		last = &period.Interval
		intervals = append(intervals, period.Interval, Interval{period.RunAfter, period.RunAfter})
	}
	for _, interval := range intervals {
		if interval.Start.Year() < 1000 || interval.End.Before(interval.Start) || interval.End.UTC().Year() > lastYear {
			return "a data interval must run forwards, within the years 1000 to 9999"
		}
	}
	return ""
}

// follows reports whether an interval advances on the last one. After a run that covered no time, the next interval may
// have the same start. That interval is then passed over, because its logical date is taken.
func follows(next, last Interval) bool {
	if next.Start.After(last.Start) {
		return true
	}
	return !next.Start.Before(last.End) && next.End.After(last.End)
}
