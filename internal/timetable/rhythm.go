package timetable

import "time"

// rhythm is a series of fire times, from a cron expression or a delta. False means that there is no such fire.
type rhythm interface {
	// next is strictly later than t, and previous strictly earlier.
	next(t time.Time) (time.Time, bool)
	previous(t time.Time) (time.Time, bool)
	// ceiling and floor give t itself if it can be a fire.
	ceiling(t time.Time) (time.Time, bool)
	floor(t time.Time) (time.Time, bool)
	// latestStart begins the interval that a schedule without catch-up skips to.
	latestStart(now time.Time) (time.Time, bool)
	// approach gives a fire of the series from first on that is a short walk before t, or first itself.
	approach(first, t time.Time) time.Time
}

// straddle finds the first fire after t in the series that begins at first, and the fire before it. If
// first is itself after t, it is both.
func straddle(r rhythm, first, t time.Time) (before, after time.Time, ok bool) {
	before = r.approach(first, t)
	after, ok = before, true
	for ok && !after.After(t) {
		before = after
		after, ok = r.next(before)
	}
	return before, after, ok
}
