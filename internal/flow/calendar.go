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
	kind := v.DAG.Schedule.Kind
	return kind == timetable.KindCron || kind == timetable.KindDelta || kind == timetable.KindEvents || kind == timetable.KindOnce
}

// Calendar gives the periods within the DAG's dates. An interval without catch-up begins wherever it was first
// scheduled, so the cursor places it.
func (v *Version) Calendar(cursor Cursor) Calendar { return v.calendar(cursor, v.bounds.Start) }

// BackfillCalendar also has the periods before the DAG's start date.
func (v *Version) BackfillCalendar(cursor Cursor) Calendar {
	if delta := v.DAG.Schedule.Delta; v.DAG.Schedule.Kind == timetable.KindOnce || delta != nil && delta.Months != 0 {
		return v.Calendar(cursor)
	}
	return v.calendar(cursor, nil)
}

func (v *Version) calendar(cursor Cursor, start *time.Time) Calendar {
	c := Calendar{v, timetable.Bounds{Start: start, End: v.bounds.End, Catchup: true}}
	anchor := v.bounds.Start
	if cursor.Next != nil {
		anchor = &cursor.Next.RunAfter
	}
	if delta := v.DAG.Schedule.Delta; delta != nil && delta.Months == 0 && anchor != nil {
		step := int64(delta.Days)*24*time.Hour.Microseconds() + int64(math.Round(delta.Seconds*1e6))
		earliest := int64(0)
		if start != nil {
			earliest = start.UnixMicro()
		}
		c.bounds.Start = new(time.UnixMicro(earliest + ((anchor.UnixMicro()-earliest)%step+step)%step).UTC())
	} else if start == nil && delta != nil {
		c.bounds.Start = anchor
	} else if start == nil && v.DAG.Schedule.Kind != timetable.KindOnce {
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
	for gone := instant; ; {
		if _, more := dueBy(latest.RunAfter); !more {
			return latest, true
		}
		middle := latest.RunAfter.Add(gone.Sub(latest.RunAfter) / 2)
		if period, ok := dueBy(middle); ok {
			latest = period
		} else {
			gone = middle
		}
	}
}

// Between gives the periods whose logical dates lie from one time up to, and not including, another.
func (c Calendar) Between(from, to time.Time) iter.Seq[timetable.Period] {
	return func(yield func(timetable.Period) bool) {
		for period := range c.After(from.Add(-time.Microsecond)) {
			if !period.Start.Before(to) || !period.Start.Before(from) && !yield(period) {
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

// firesOnceADayAtMost samples the schedule.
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
		day, left = next, left-1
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
