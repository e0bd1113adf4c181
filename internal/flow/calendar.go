package flow

import (
	"iter"
	"math"
	"time"

	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// Calendar lists a DAG's periods, past and future, as if catch-up were on.
type Calendar struct {
	Version *Version
	bounds  timetable.Bounds
}

// HasCalendar reports whether the DAG's periods can be worked out from its definition.
func (v *Version) HasCalendar() bool {
	switch v.DAG.Schedule.Kind {
	case timetable.KindCron, timetable.KindDelta, timetable.KindEvents, timetable.KindOnce:
		return true
	default:
		return false
	}
}

// Calendar gives the periods within the DAG's dates. An interval schedule without catch-up counts from
// whenever it was first scheduled, which only the cursor knows.
func (v *Version) Calendar(cursor Cursor) Calendar { return v.calendar(cursor, v.bounds.Start) }

// BackfillCalendar also has the periods before the DAG's start date.
func (v *Version) BackfillCalendar(cursor Cursor) Calendar {
	delta := v.DAG.Schedule.Delta
	countsMonths := delta != nil && delta.Months != 0
	if v.DAG.Schedule.Kind == timetable.KindOnce || countsMonths {
		return v.Calendar(cursor) // Such a schedule cannot be walked backwards from its start.
	}
	return v.calendar(cursor, nil)
}

func (v *Version) calendar(cursor Cursor, start *time.Time) Calendar {
	c := Calendar{v, timetable.Bounds{Start: start, End: v.bounds.End, Catchup: true}}
	anchor := v.bounds.Start
	if cursor.Next != nil {
		anchor = &cursor.Next.RunAfter
	}
	delta := v.DAG.Schedule.Delta
	switch {
	case delta != nil && delta.Months == 0 && anchor != nil:
		step := int64(delta.Days)*24*time.Hour.Microseconds() + int64(math.Round(delta.Seconds*1e6))
		earliest := int64(0)
		if start != nil {
			earliest = start.UnixMicro()
		}
		// The calendar starts at the first instant from which whole steps lead to the anchor.
		offset := ((anchor.UnixMicro()-earliest)%step + step) % step
		c.bounds.Start = new(time.UnixMicro(earliest + offset).UTC())
	case start == nil && delta != nil:
		c.bounds.Start = anchor
	case start == nil && v.DAG.Schedule.Kind != timetable.KindOnce:
		c.bounds.Start = new(time.Unix(0, 0).UTC())
	}
	return c
}

// After gives the periods that fall due after a time, in order.
func (c Calendar) After(instant time.Time) iter.Seq[timetable.Period] {
	return func(yield func(timetable.Period) bool) {
		if !c.Version.HasCalendar() || c.bounds.Start == nil {
			return
		}
		period, more := c.Version.Timetable.After(instant, c.bounds)
		for more && yield(period) {
			period, more = c.Version.Timetable.Next(&period.Interval, c.bounds, instant)
		}
	}
}

func (c Calendar) first(after time.Time) (timetable.Period, bool) {
	for period := range c.After(after) {
		return period, true
	}
	return timetable.Period{}, false
}

// Latest gives the last period that falls due at or before a time.
func (c Calendar) Latest(instant time.Time) (latest timetable.Period, found bool) {
	dueBy := func(after time.Time) (timetable.Period, bool) {
		period, ok := c.first(after)
		return period, ok && !period.RunAfter.After(instant)
	}
	const longest = 200 * 365 * 24 * time.Hour
	for back := time.Hour; !found; back *= 4 {
		latest, found = dueBy(instant.Add(-back))
		if !found && back > longest/4 {
			return latest, false
		}
	}
	// Halving keeps a dense schedule from being walked fire by fire.
	upperBound := instant
	for {
		if _, more := dueBy(latest.RunAfter); !more {
			return latest, true
		}
		middle := latest.RunAfter.Add(upperBound.Sub(latest.RunAfter) / 2)
		if period, ok := dueBy(middle); ok {
			latest = period
		} else {
			upperBound = middle
		}
	}
}

// Between gives the periods whose logical dates lie from one time up to, and not including, another.
func (c Calendar) Between(from, to time.Time) iter.Seq[timetable.Period] {
	return func(yield func(timetable.Period) bool) {
		for period := range c.After(from.Add(-time.Microsecond)) {
			if period.Start.Before(from) {
				continue
			}
			if !period.Start.Before(to) || !yield(period) {
				return
			}
		}
	}
}

// At finds the period with a logical date.
func (c Calendar) At(logicalDate time.Time) (timetable.Period, bool) {
	for period := range c.Between(logicalDate, logicalDate.Add(time.Microsecond)) {
		return period, true
	}
	return timetable.Period{}, false
}

// Span gives the time that a period stands for: its data interval or, where that has no width, the time since
// the previous fire. For a daily or longer schedule both ends move back to local midnight.
func (v *Version) Span(period timetable.Period) timetable.Interval {
	span := period.Interval
	if fire, ok := v.Timetable.PreviousFire(span.End); ok && span.Start.Equal(span.End) {
		span.Start = fire
	}
	if v.Daily() {
		span.Start = midnight(span.Start, v.Zone)
		span.End = midnight(span.End, v.Zone)
	}
	return span
}

// firesOnceADayAtMost looks at enough of the schedule's first periods to see every pair of its cron lines meet.
func (v *Version) firesOnceADayAtMost() bool {
	if delta := v.DAG.Schedule.Delta; delta != nil {
		return delta.Months > 0 || float64(delta.Days)*86400+delta.Seconds >= 86400
	}
	calendar := v.BackfillCalendar(Cursor{})
	left := 8*len(v.DAG.Schedule.Crons)*len(v.DAG.Schedule.Crons) + len(v.DAG.Schedule.Events)
	calendar.bounds.End = nil
	var day time.Time
	for period := range calendar.After(time.Unix(0, 0)) {
		next := midnight(period.RunAfter, v.Zone)
		if next.Equal(day) {
			return false
		}
		day = next
		left--
		if left <= 0 {
			break
		}
	}
	return v.HasCalendar()
}

// PeriodOf gives a run's period. A manual run that covers no time stands for the last period that was due.
func (c Calendar) PeriodOf(run *Run) timetable.Period {
	period := timetable.Period{Interval: timetable.Interval{Start: run.RunAfter, End: run.RunAfter}}
	if run.IntervalStart != nil {
		period.Interval = timetable.Interval{Start: *run.IntervalStart, End: *run.IntervalEnd}
	}
	period.RunAfter = period.End
	if run.Type == RunManual && period.Start.Equal(period.End) {
		if latest, found := c.Latest(period.End); found {
			latest.RunAfter = period.End
			return latest
		}
	}
	return period
}

// LocalDate spells a logical date for people: the day alone for a DAG that runs once a day at most.
func (v *Version) LocalDate(t time.Time) string {
	if v.Daily() {
		return t.In(v.Zone).Format(time.DateOnly)
	}
	return t.In(v.Zone).Format("2006-01-02 15:04")
}
