package timetable

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// cron is the rhythm of a pattern in a time zone.
type cron struct {
	pattern *pattern
	zone    *time.Location
}

func cronRhythms(spec Spec) (rhythms []rhythm, summary string, err error) {
	if len(spec.Crons) == 0 {
		return nil, "", errors.New("the schedule has no cron expression")
	}
	zone, err := Location(spec.Timezone)
	if err != nil {
		return nil, "", err
	}
	var texts []string
	for _, expression := range spec.Crons {
		p, err := parsePattern(expression)
		if err != nil {
			return nil, "", fmt.Errorf("invalid cron expression %q: %w", expression, err)
		}
		rhythms = append(rhythms, cron{p, zone})
		texts = append(texts, strings.Join(strings.Fields(expression), " "))
	}
	return rhythms, strings.Join(texts, ", "), nil
}

// seek gives the instant of the nearest match from t's wall time. Backwards, next to a clock change, that
// instant may be t or later.
func (c cron) seek(t time.Time, way direction) (time.Time, bool) {
	wall := wallTime(t, c.zone)
	match, ok := c.pattern.seek(wall, way)
	if !ok {
		return time.Time{}, false
	}
	if c.pattern.everyHour {
		// Taking the gap as elapsed time makes an hourly schedule fire in both copies of a repeated hour.
		return t.Add(match.Sub(wall)), true
	}
	return instantOf(match, c.zone), true
}

func (c cron) next(t time.Time) (time.Time, bool) { return c.seek(t, forward) }

func (c cron) previous(t time.Time) (time.Time, bool) {
	fire, ok := c.seek(t, backward)
	for wall := wallTime(t, c.zone); ok && !fire.Before(t); {
		wall, ok = c.pattern.seek(wall, backward)
		fire = instantOf(wall, c.zone)
	}
	return fire, ok
}

// lastFire is like previous, but always gives a fire that next would reach. The two differ where the clocks move by part of an hour.
func (c cron) lastFire(t time.Time) (time.Time, bool) {
	fire, ok := c.previous(t)
	if ok && c.pattern.everyHour && offsetAt(fire.Add(-time.Hour), c.zone) != offsetAt(t, c.zone) {
		fire, _, _ = straddle(c, c.approach(fire.Add(-24*time.Hour), t), t.Add(-time.Microsecond))
	}
	return fire, ok
}

func (c cron) ceiling(t time.Time) (time.Time, bool) {
	fire, ok := c.next(t)
	if !ok {
		return t, c.matches(t)
	}
	if back, ok := c.seek(fire, backward); ok && back.Equal(t) {
		return t, true
	}
	return fire, true
}

func (c cron) floor(t time.Time) (time.Time, bool) {
	fire, ok := c.previous(t)
	if !ok {
		return t, c.matches(t)
	}
	if ahead, ok := c.next(fire); ok && ahead.Equal(t) {
		return t, true
	}
	return fire, true
}

// matches decides for the first and last fires of a pattern with years, which have a neighbour on one side only.
func (c cron) matches(t time.Time) bool {
	wall := wallTime(t, c.zone)
	match, ok := c.pattern.seek(wall.Add(-time.Microsecond), forward)
	return ok && match.Equal(wall)
}

func (c cron) latestStart(now time.Time) (time.Time, bool) {
	end, ok := c.floor(now)
	if !ok {
		return time.Time{}, false
	}
	return c.previous(end)
}

// approach backs off by a few fires, since near a clock change one step back and one forward need not cancel.
func (c cron) approach(first, t time.Time) time.Time {
	for range 4 {
		var ok bool
		t, ok = c.previous(t)
		if !ok || !t.After(first) {
			return first
		}
	}
	return t
}
