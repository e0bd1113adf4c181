package timetable

import "time"

// intervals runs once for the time between each two fires, when that time is over.
type intervals struct {
	rhythm rhythm
}

func (s intervals) next(last *Interval, bounds Bounds, now time.Time) (Period, bool) {
	// The interval starts at the latest of the times that the start date, the catch-up setting and the last run allow.
	var start time.Time
	found := false
	if bounds.Start != nil {
		first, ok := s.rhythm.ceiling(*bounds.Start)
		if !ok {
			return Period{}, false
		}
		start, found = later(start, first), true
	}
	if !bounds.Catchup {
		current, ok := s.rhythm.latestStart(now)
		if !ok && !found {
			current, ok = s.rhythm.ceiling(now)
		}
		if ok {
			start, found = later(start, current), true
		}
	}
	if last != nil {
		resumed, ok := s.resume(*last)
		if !ok {
			return Period{}, false
		}
		start, found = later(start, resumed), true
	}
	if !found {
		return Period{}, false
	}
	return s.from(start, bounds)
}

// resume gives the start of the interval after last, which another schedule may have made.
func (s intervals) resume(last Interval) (time.Time, bool) {
	if start, ok := s.rhythm.floor(last.End); ok && start.After(last.Start) {
		if end, ok := s.rhythm.next(start); ok && end.After(last.End) {
			return start, true
		}
	}
	// Going back to a fire would reuse a logical date, so a short interval bridges the way to the next one.
	if last.End.After(last.Start) {
		return last.End, true
	}
	return s.rhythm.next(last.Start)
}

func (s intervals) from(start time.Time, bounds Bounds) (Period, bool) {
	end, ok := s.rhythm.next(start)
	return period(start, end), ok && !bounds.endsBefore(start)
}

func (s intervals) after(t time.Time, bounds Bounds) (Period, bool) {
	first, ok := s.rhythm.ceiling(*bounds.Start)
	if !ok {
		return Period{}, false
	}
	start, _, ok := straddle(s.rhythm, first, t)
	if !ok {
		return Period{}, false
	}
	return s.from(start, bounds)
}

func (s intervals) manual(runAfter time.Time) Interval {
	end, ok := s.rhythm.floor(runAfter)
	if !ok {
		return Interval{runAfter, runAfter}
	}
	start, ok := s.rhythm.previous(end)
	if !ok {
		return Interval{end, end}
	}
	return Interval{start, end}
}
