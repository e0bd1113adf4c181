package timetable

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	maxStepYears    = 1000
	secondsPerDay   = 24 * 60 * 60
	microsPerSecond = 1_000_000
	microsPerDay    = secondsPerDay * microsPerSecond
)

// step is a Delta ready for arithmetic, and the rhythm that repeats it. It works in UTC, so a day is 24 hours
// across a clock change. It counts microseconds because a time.Duration ends at 292 years.
type step struct {
	months int
	micros int64
}

func newStep(d Delta) (step, error) {
	days := math.Abs(float64(d.Months))*30 + math.Abs(float64(d.Days)) + math.Abs(d.Seconds)/secondsPerDay
	if math.IsNaN(days) || days > maxStepYears*365 {
		return step{}, errors.New("out of range")
	}
	return step{d.Months, int64(d.Days)*microsPerDay + int64(math.Round(d.Seconds*microsPerSecond))}, nil
}

// advances says whether the step leads forward from every date, February's included.
func (s step) advances() bool {
	return s.months >= 0 && int64(s.months)*28*microsPerDay+s.micros > 0
}

// addTo adds the months first, keeping to the last day of a shorter month, as relativedelta does.
func (s step) addTo(t time.Time) time.Time {
	if s.months != 0 {
		first := t.AddDate(0, 0, 1-t.Day()).AddDate(0, s.months, 0)
		t = first.AddDate(0, 0, min(t.Day(), daysInMonth(first))-1)
	}
	return time.UnixMicro(t.UnixMicro() + s.micros).UTC()
}

func (s step) subtractFrom(t time.Time) time.Time { return step{-s.months, -s.micros}.addTo(t) }

func (s step) next(t time.Time) (time.Time, bool)     { return s.addTo(t), true }
func (s step) previous(t time.Time) (time.Time, bool) { return s.subtractFrom(t), true }
func (s step) ceiling(t time.Time) (time.Time, bool)  { return t, true }
func (s step) floor(t time.Time) (time.Time, bool)    { return t, true }

// latestStart counts whole steps from 1970, with years of 365 days and months of 30, as Airflow does.
func (s step) latestStart(now time.Time) (time.Time, bool) {
	length := int64(s.months/12*365+s.months%12*30)*microsPerDay + s.micros
	return s.previous(time.UnixMicro(now.UnixMicro() - now.UnixMicro()%length).UTC())
}

func (s step) approach(first, t time.Time) time.Time {
	// Months must be walked: once a short month has cut the day, it stays cut.
	if s.months != 0 || !t.After(first) {
		return first
	}
	return time.UnixMicro(t.UnixMicro() - (t.UnixMicro()-first.UnixMicro())%s.micros).UTC()
}

// String writes the delta for people, such as "1mo 2d" or "1h 30m".
func (d Delta) String() string {
	var parts []string
	add := func(amount float64, unit string) {
		if amount != 0 {
			parts = append(parts, strconv.FormatFloat(amount, 'f', -1, 64)+unit)
		}
	}
	add(float64(d.Months/12), "y")
	add(float64(d.Months%12), "mo")
	add(float64(d.Days)+math.Trunc(d.Seconds/secondsPerDay), "d")
	add(math.Trunc(math.Mod(d.Seconds, secondsPerDay)/3600), "h")
	add(math.Trunc(math.Mod(d.Seconds, 3600)/60), "m")
	add(math.Round(math.Mod(d.Seconds, 60)*microsPerSecond)/microsPerSecond, "s")
	if len(parts) == 0 {
		return "0s"
	}
	return strings.Join(parts, " ")
}

func daysInMonth(t time.Time) int {
	return time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()
}
