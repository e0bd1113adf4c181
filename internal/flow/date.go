package flow

import (
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// ParseLocal reads the spellings of ISO 8601, year first, in a zone unless the text has an offset. It gives a
// whole day for a date alone, and else one microsecond; the end is not part of either.
func ParseLocal(text string, zone *time.Location) (timetable.Interval, error) {
	const longest = 64
	if len(text) > longest {
		return timetable.Interval{}, Invalidf("a time has %d characters at most", longest)
	}
	tidy := strings.ReplaceAll(strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1), " ", "")
	for _, date := range []string{"2006-1-2", "2006/1/2", "20060102"} {
		if day, err := time.Parse(date, tidy); err == nil {
			return Day(day, zone), nil
		}
		for _, clock := range []string{"", "T15:04:05", "T15:04", "T150405", "T15"} {
			for _, offset := range []string{"", "Z07:00", "Z0700", "Z07"} {
				if t, err := time.ParseInLocation(date+clock+offset, tidy, zone); err == nil {
					return timetable.Interval{Start: Instant(t), End: Instant(t).Add(time.Microsecond)}, nil
				}
			}
		}
	}
	return timetable.Interval{}, Invalidf("%q is not a time; write it year first, as 2024-03-01 or 2024-03-01T06:00:00+08:00", text)
}

// Day gives, in a zone, the day that has a time's own date.
func Day(date time.Time, zone *time.Location) timetable.Interval {
	year, month, day := date.Date()
	return timetable.Interval{Start: startOfDay(year, month, day, zone), End: startOfDay(year, month, day+1, zone)}
}

// midnight gives the first instant of a time's local day, also where a clock change skips or repeats 00:00.
func midnight(t time.Time, zone *time.Location) time.Time {
	year, month, day := t.In(zone).Date()
	return startOfDay(year, month, day, zone)
}

// startOfDay is midnight for a date, whose day may be out of range as for time.Date.
func startOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	wanted := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	reached := func(t time.Time) bool {
		_, offset := t.In(zone).Zone()
		return !t.Add(time.Duration(offset) * time.Second).Before(wanted)
	}
	const tick = 15 * time.Minute
	start := time.Date(year, month, day, 0, 0, 0, 0, zone).UTC()
	for !reached(start) {
		start = start.Add(tick)
	}
	for reached(start.Add(-tick)) {
		start = start.Add(-tick)
	}
	return start
}
