package timetable

import (
	"slices"
	"sort"
	"time"
)

// instantaneous serves the schedules with no rhythm, whose manual runs cover no time.
type instantaneous struct{}

func (instantaneous) manual(runAfter time.Time) Interval { return Interval{runAfter, runAfter} }

// once runs at the start date, however long ago that was.
type once struct{ instantaneous }

func (once) next(last *Interval, bounds Bounds, now time.Time) (Period, bool) {
	at := now
	if bounds.Start != nil {
		at = *bounds.Start
	}
	return period(at, at), last == nil && !bounds.endsBefore(at)
}

func (s once) after(t time.Time, bounds Bounds) (Period, bool) {
	p, ok := s.next(nil, bounds, t)
	return p, ok && p.RunAfter.After(t)
}

// continuous covers the time from the last run up to now.
type continuous struct{ instantaneous }

func (continuous) next(last *Interval, bounds Bounds, now time.Time) (Period, bool) {
	start := now
	switch {
	case last != nil:
		start = later(last.End, last.Start.Add(time.Microsecond))
	case bounds.Start != nil:
		start = *bounds.Start
	}
	end := later(start, now)
	return period(start, end), !bounds.endsBefore(end)
}

// after knows only the first run, as the others depend on how long runs take.
func (continuous) after(t time.Time, bounds Bounds) (Period, bool) { return once{}.after(t, bounds) }

// events runs at each of a sorted list of instants.
type events struct {
	instantaneous
	instants []time.Time
}

func newEvents(instants []time.Time) events {
	sorted := make([]time.Time, len(instants))
	for i, t := range instants {
		sorted[i] = normal(t)
	}
	slices.SortFunc(sorted, time.Time.Compare)
	return events{instants: slices.CompactFunc(sorted, time.Time.Equal)}
}

func (s events) next(last *Interval, bounds Bounds, now time.Time) (Period, bool) {
	i := sort.Search(len(s.instants), func(i int) bool {
		at := s.instants[i]
		isAfterLast := last == nil || at.After(last.End)
		hasStarted := bounds.Start == nil || !at.Before(*bounds.Start)
		isMissed := !bounds.Catchup && at.Before(now)
		return isAfterLast && hasStarted && !isMissed
	})
	if i == len(s.instants) {
		return Period{}, false
	}
	return period(s.instants[i], s.instants[i]), !bounds.endsBefore(s.instants[i])
}

func (s events) after(t time.Time, bounds Bounds) (Period, bool) {
	return s.next(&Interval{t, t}, bounds, t)
}
