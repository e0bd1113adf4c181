package timetable

import "time"

// minFirstRunGrace is the least time for which a fire still counts for a new DAG with no start date.
const minFirstRunGrace = 5 * time.Minute

// triggers runs at each fire of any of its rhythms.
type triggers struct {
	rhythms []rhythm
	window  step
}

func (s triggers) next(last *Interval, bounds Bounds, now time.Time) (Period, bool) {
	prefer := earlierPeriod
	if !bounds.Catchup {
		// The latest that is due wins, or else the soonest.
		prefer = func(a, b Period) bool {
			if a.Start.After(now) || b.Start.After(now) {
				return earlierPeriod(a, b)
			}
			return earlierPeriod(b, a)
		}
	}
	return s.choose(bounds, prefer, func(r rhythm) (time.Time, bool) { return s.nextFire(r, last, bounds, now) })
}

func (s triggers) nextFire(r rhythm, last *Interval, bounds Bounds, now time.Time) (fire time.Time, ok bool) {
	switch {
	case last != nil:
		fire, ok = s.fireAfter(r, *last)
	case bounds.Start == nil:
		fire, ok = firstFire(r, now)
	default:
		fire, ok = r.ceiling(*bounds.Start)
	}
	if ok && bounds.Start != nil && fire.Before(*bounds.Start) {
		fire, ok = r.ceiling(*bounds.Start)
	}
	if ok && !bounds.Catchup {
		if latest, exists := r.floor(now); exists {
			fire = later(fire, latest)
		}
	}
	return fire, ok
}

// fireAfter passes over fires whose window would give a logical date that is not after last's.
func (s triggers) fireAfter(r rhythm, last Interval) (time.Time, bool) {
	fire, ok := r.next(last.End)
	for ok && !s.window.subtractFrom(fire).After(last.Start) {
		_, fire, ok = straddle(r, fire, later(fire, s.window.addTo(last.Start)))
	}
	return fire, ok
}

// firstFire begins a schedule that has no start date: with the fire just gone if less than a tenth of the
// way to the coming one has passed, and otherwise with the coming one.
func firstFire(r rhythm, now time.Time) (time.Time, bool) {
	gone, hasGone := r.floor(now)
	coming, hasComing := r.ceiling(now)
	if hasGone && now.Sub(gone) <= max(coming.Sub(gone)/10, minFirstRunGrace) {
		return gone, true
	}
	return coming, hasComing
}

func (s triggers) after(t time.Time, bounds Bounds) (Period, bool) {
	return s.choose(bounds, earlierPeriod, func(r rhythm) (time.Time, bool) {
		fire, ok := r.ceiling(*bounds.Start)
		if ok {
			_, fire, ok = straddle(r, fire, t)
		}
		return fire, ok
	})
}

// choose gives the preferred period among each rhythm's fire.
func (s triggers) choose(
	bounds Bounds, prefer func(a, b Period) bool, fireOf func(rhythm) (time.Time, bool),
) (best Period, found bool) {
	for _, r := range s.rhythms {
		fire, ok := fireOf(r)
		if !ok || bounds.endsBefore(fire) {
			continue
		}
		if p := period(s.window.subtractFrom(fire), fire); !found || prefer(p, best) {
			best, found = p, true
		}
	}
	return best, found
}

func (s triggers) manual(runAfter time.Time) Interval {
	return Interval{s.window.subtractFrom(runAfter), runAfter}
}

func earlierPeriod(a, b Period) bool { return a.Start.Before(b.Start) }
