// Package timetable says when a schedule's runs fall due and which data they cover.
//
// It gives Airflow's answers, with one exception: where those repeat a logical date, go backwards or make
// an empty interval (around a clock change, or after the schedule was edited), it moves on instead.
// It reads no clock, keeps microseconds as Python does, and returns every time in UTC.
package timetable

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// lastYear is the last one that Python and the databases can hold.
const lastYear = 9999

// Timetable is a valid schedule. It is safe for concurrent use.
type Timetable struct {
	schedule schedule
	summary  string
}

// schedule is what differs between the kinds of timetable.
type schedule interface {
	next(last *Interval, bounds Bounds, now time.Time) (Period, bool)
	// after is given bounds that have a start and catch up.
	after(t time.Time, bounds Bounds) (Period, bool)
	manual(runAfter time.Time) Interval
}

// New checks a spec. Its errors are written for the DAG's author.
func New(spec Spec) (*Timetable, error) {
	switch spec.Kind {
	case KindNone, "":
		return &Timetable{events{}, "none"}, nil
	case KindCustom:
		return &Timetable{events{}, spec.Summary}, nil
	case KindOnce:
		return &Timetable{once{}, "@once"}, nil
	case KindContinuous:
		return &Timetable{continuous{}, "@continuous"}, nil
	case KindEvents:
		list := newEvents(spec.Events)
		return &Timetable{list, plural(len(list.instants), "event")}, nil
	case KindCron:
		rhythms, summary, err := cronRhythms(spec)
		if err != nil {
			return nil, err
		}
		return newRecurring(spec, rhythms, summary)
	case KindDelta:
		if spec.Delta == nil {
			return nil, errors.New("the schedule has no interval")
		}
		every, err := newStep(*spec.Delta)
		if err != nil || !every.advances() {
			return nil, fmt.Errorf("the schedule's interval is %q, but must be positive and under %d years",
				spec.Delta, maxStepYears)
		}
		return newRecurring(spec, []rhythm{every}, "every "+spec.Delta.String())
	}
	return nil, fmt.Errorf("unknown kind of schedule %q", spec.Kind)
}

func newRecurring(spec Spec, rhythms []rhythm, summary string) (*Timetable, error) {
	if spec.Intervals {
		hasWindow := spec.Window != nil && *spec.Window != (Delta{})
		if len(rhythms) > 1 || hasWindow {
			return nil, fmt.Errorf("schedule %q: data intervals take one cron expression and no window", summary)
		}
		return &Timetable{intervals{rhythms[0]}, summary}, nil
	}
	var window step
	if spec.Window != nil {
		var err error
		window, err = newStep(*spec.Window)
		if err != nil || window != (step{}) && !window.advances() {
			return nil, fmt.Errorf("schedule %q: its data interval is %q, but must be from zero to %d years",
				summary, spec.Window, maxStepYears)
		}
	}
	return &Timetable{triggers{rhythms, window}, summary}, nil
}

// Next gives the period that follows last, the interval of the latest scheduled run (nil if there is
// none), or false when the schedule is over. Its logical date is always later than last's.
//
// Without catch-up the answer depends on now, so keep it until it falls due: an event, for one, is passed
// over once it lies in the past.
func (t *Timetable) Next(last *Interval, bounds Bounds, now time.Time) (Period, bool) {
	if last != nil {
		last = &Interval{normal(last.Start), normal(last.End)}
	}
	return storable(t.schedule.next(last, bounds.normal(), normal(now)))
}

// After gives the first period whose RunAfter is later than instant, as if catch-up were on. The instant
// stands in for a missing start.
func (t *Timetable) After(instant time.Time, bounds Bounds) (Period, bool) {
	bounds.Catchup = true
	if bounds.Start == nil {
		bounds.Start = &instant
	}
	return storable(t.schedule.after(normal(instant), bounds.normal()))
}

// Manual gives the data interval of a run that someone triggers: the last complete one.
func (t *Timetable) Manual(runAfter time.Time) Interval {
	return t.schedule.manual(normal(runAfter))
}

// Previous gives the logical date before this one. As in Airflow 2, only data-interval schedules have one.
func (t *Timetable) Previous(logicalDate time.Time) (time.Time, bool) {
	if s, ok := t.schedule.(intervals); ok {
		return s.rhythm.previous(normal(logicalDate))
	}
	return time.Time{}, false
}

// PreviousFire gives the fire before a time, for the schedules whose runs cover no time of their own.
func (t *Timetable) PreviousFire(instant time.Time) (fire time.Time, found bool) {
	switch s := t.schedule.(type) {
	case triggers:
		for _, r := range s.rhythms {
			previous := r.previous
			if c, isCron := r.(cron); isCron {
				previous = c.lastFire
			}
			if earlier, ok := previous(normal(instant)); ok && (!found || earlier.After(fire)) {
				fire, found = earlier, true
			}
		}
	case events:
		if i, _ := slices.BinarySearchFunc(s.instants, instant, time.Time.Compare); i > 0 {
			return s.instants[i-1], true
		}
	}
	return fire, found
}

// Summary describes the schedule to people, such as "0 6 * * *", "@once" or "every 7h".
func (t *Timetable) Summary() string { return t.summary }

func (b Bounds) normal() Bounds {
	if b.Start != nil {
		b.Start = new(normal(*b.Start))
	}
	if b.End != nil {
		b.End = new(normal(*b.End))
	}
	return b
}

func (b Bounds) endsBefore(t time.Time) bool { return b.End != nil && b.End.Before(t) }

func normal(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }

func storable(p Period, ok bool) (Period, bool) {
	if !ok || p.RunAfter.Year() > lastYear {
		return Period{}, false
	}
	return p, true
}

func period(start, end time.Time) Period { return Period{Interval{start, end}, end} }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
