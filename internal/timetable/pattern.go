package timetable

import "time"

type direction int

const (
	forward  direction = 1
	backward direction = -1
)

// searchYears bounds a search. The rarest day that exists, a given weekday on February 29, can be 40 years away.
const searchYears = 50

// lastOfMonth stands in an ordinal for the month's last such weekday.
const lastOfMonth = -1

// ordinal is a weekday's nth occurrence in its month.
type ordinal struct {
	weekday time.Weekday
	nth     int
}

// pattern is a parsed cron expression. It matches wall times, which know no zone.
type pattern struct {
	seconds, minutes, hours, days, months, weekdays valueSet
	// years is nil for every year.
	years valueSet

	everyHour, everyDay, everyWeekday bool

	lastDay bool
	// workdayNear is the day of the month in "15W", or 0.
	workdayNear int
	ordinals    map[ordinal]bool
}

// seek finds the nearest match strictly after or before a wall time.
func (p *pattern) seek(wall time.Time, way direction) (time.Time, bool) {
	from := wall.Truncate(time.Second)
	if way == forward || from.Equal(wall) {
		from = from.Add(time.Duration(way) * time.Second)
	}
	day := from.Truncate(24 * time.Hour)
	second := int(from.Sub(day) / time.Second)
	lowest := day.Year() - searchYears
	highest := day.Year() + searchYears
	if p.years != nil {
		lowest = min(day.Year(), yearField.low)
		highest = max(day.Year(), yearField.high)
	}
	for day.Year() >= lowest && day.Year() <= highest {
		inYears := p.years == nil || p.years.has(day.Year())
		if !inYears || !p.months.has(int(day.Month())) {
			day = monthEdge(day, way)
		} else if p.matchesDay(day) {
			if found, ok := p.seekInDay(second, way); ok {
				return day.Add(time.Duration(found) * time.Second), true
			}
		}
		day, second = day.AddDate(0, 0, int(way)), 0
		if way == backward {
			second = secondsPerDay - 1
		}
	}
	return time.Time{}, false
}

// seekInDay finds the nearest matching second of a day, this one included.
func (p *pattern) seekInDay(second int, way direction) (int, bool) {
	for second >= 0 && second < secondsPerDay {
		var skip int
		switch {
		case !p.hours.has(second / 3600):
			skip = 3600
		case !p.minutes.has(second / 60 % 60):
			skip = 60
		case !p.seconds.has(second % 60):
			skip = 1
		default:
			return second, true
		}
		second -= second % skip
		if way == forward {
			second += skip
		} else {
			second--
		}
	}
	return 0, false
}

func (p *pattern) matchesDay(day time.Time) bool {
	switch {
	case p.workdayNear != 0:
		return day.Day() == nearestWorkday(day, p.workdayNear) && (p.ordinals == nil || p.matchesOrdinal(day))
	case p.ordinals != nil:
		return p.matchesOrdinal(day)
	}
	byDate := p.matchesDate(day)
	byWeekday := p.weekdays.has(int(day.Weekday()))
	if p.everyDay || p.everyWeekday {
		return byDate && byWeekday
	}
	return byDate || byWeekday
}

func (p *pattern) matchesDate(day time.Time) bool {
	return p.days.has(day.Day()) || p.lastDay && day.Day() == daysInMonth(day)
}

func (p *pattern) matchesOrdinal(day time.Time) bool {
	nth := (day.Day() + 6) / 7
	isLast := day.Day()+7 > daysInMonth(day)
	return p.ordinals[ordinal{day.Weekday(), nth}] || isLast && p.ordinals[ordinal{day.Weekday(), lastOfMonth}]
}

// nearestWorkday gives the Monday to Friday nearest to a date, without leaving the month.
func nearestWorkday(month time.Time, date int) int {
	last := daysInMonth(month)
	date = min(date, last)
	weekday := month.AddDate(0, 0, date-month.Day()).Weekday()
	switch {
	case weekday == time.Saturday && date == 1:
		return date + 2
	case weekday == time.Saturday:
		return date - 1
	case weekday == time.Sunday && date == last:
		return date - 2
	case weekday == time.Sunday:
		return date + 1
	}
	return date
}

// monthEdge gives the day by which a search leaves this month.
func monthEdge(day time.Time, way direction) time.Time {
	if way == forward {
		return day.AddDate(0, 0, daysInMonth(day)-day.Day())
	}
	return day.AddDate(0, 0, 1-day.Day())
}
