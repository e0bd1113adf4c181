package timetable

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The syntax, oddities included, is that of croniter 6.2.2, which Airflow 3.1.8 uses.

const maxExpressionBytes = 4096

var presets = map[string]string{
	"@hourly":    "0 * * * *",
	"@daily":     "0 0 * * *",
	"@midnight":  "0 0 * * *",
	"@weekly":    "0 0 * * 0",
	"@monthly":   "0 0 1 * *",
	"@quarterly": "0 0 1 */3 *",
	"@yearly":    "0 0 1 1 *",
	"@annually":  "0 0 1 1 *",
}

func parsePattern(expression string) (*pattern, error) {
	texts, err := splitFields(expression)
	if err != nil {
		return nil, err
	}
	minute := texts[0]
	hour := texts[1]
	day := texts[2]
	month := texts[3]
	weekday := texts[4]
	second := texts[5]
	year := texts[6]

	p := new(pattern)
	var errs [7]error
	p.minutes, errs[0] = minuteField.parseList(minute)
	p.hours, errs[1] = hourField.parseList(hour)
	errs[2] = p.parseDays(day)
	p.months, errs[3] = monthField.parseList(month)
	errs[4] = p.parseWeekdays(weekday)
	p.seconds, errs[5] = secondField.parseList(second)
	if year != "*" {
		p.years, errs[6] = yearField.parseList(year)
	}
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	p.everyHour = hourField.isWhole(p.hours)
	// A day field that spells out every value counts as "*" only when the other one has a star in it.
	p.everyDay = isAny(day) || dayField.isWhole(p.days) && strings.Contains(weekday, "*")
	p.everyWeekday = isAny(weekday) || weekdayField.isWhole(p.weekdays) && strings.Contains(day, "*")
	if !p.everMatches() {
		return nil, errors.New("no date matches it")
	}
	return p, nil
}

// splitFields gives all seven fields, in lower case.
func splitFields(expression string) ([]string, error) {
	if len(expression) > maxExpressionBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxExpressionBytes)
	}
	expression = strings.ToLower(strings.TrimSpace(expression))
	if strings.HasPrefix(expression, "@") {
		expression = presets[expression]
		if expression == "" {
			return nil, errors.New("the presets are @once, @continuous, @hourly, @daily, @weekly, @monthly, @quarterly and @yearly")
		}
	}
	texts := strings.Fields(expression)
	if len(texts) < 5 || len(texts) > 7 {
		return nil, fmt.Errorf("it has %s, but needs minute, hour, day of month, month and day of week, "+
			"which second and year may follow", plural(len(texts), "field"))
	}
	if len(texts) == 5 {
		texts = append(texts, "0") // the second
	}
	if len(texts) == 6 {
		texts = append(texts, "*") // the year
	}
	return texts, nil
}

func isAny(text string) bool { return text == "*" || text == "?" }

// parseDays adds "L" and "15W" to the common syntax.
func (p *pattern) parseDays(text string) error {
	p.days = dayField.newSet()
	if isAny(text) {
		text = "*"
	}
	for item := range strings.SplitSeq(text, ",") {
		var err error
		switch {
		case item == "l":
			p.lastDay = true
		case strings.HasPrefix(item, "w") != strings.HasSuffix(item, "w"):
			if item != text {
				return errors.New("day of month: W takes a single day, not a list")
			}
			p.workdayNear, err = dayField.parseValue(strings.Trim(item, "w"))
		default:
			err = dayField.parseItem(strings.Replace(item, "-l", "-31", 1), p.days)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parseWeekdays adds "1#2" and "L5" to the common syntax.
func (p *pattern) parseWeekdays(text string) error {
	p.weekdays = weekdayField.newSet()
	if isAny(text) {
		text = "*"
	}
	hasPlain := false
	for item := range strings.SplitSeq(text, ",") {
		var err error
		lastDays, isLast := strings.CutPrefix(item, "l")
		nthDays, count, isNth := strings.Cut(item, "#")
		switch {
		case isLast:
			err = p.addOrdinals(lastDays, lastOfMonth)
		case isNth:
			nth, _ := strconv.Atoi(count)
			if nth < 1 || nth > 5 {
				return fmt.Errorf("day of week: %q needs a number from 1 to 5 after the #", item)
			}
			err = p.addOrdinals(nthDays, nth)
		default:
			hasPlain = true
			err = weekdayField.parseItem(item, p.weekdays)
		}
		if err != nil {
			return err
		}
	}
	if hasPlain && p.ordinals != nil {
		return errors.New("day of week: plain days cannot be listed beside # or L")
	}
	return nil
}

func (p *pattern) addOrdinals(days string, nth int) error {
	set, err := weekdayField.parseList(days)
	if p.ordinals == nil {
		p.ordinals = map[ordinal]bool{}
	}
	for weekday, chosen := range set {
		if chosen {
			p.ordinals[ordinal{time.Weekday(weekday), nth}] = true
		}
	}
	return err
}

// everMatches reports whether any date matches. It also refuses "15 * 1#1": an ordinal overrides the day of month, but
// Airflow wants a date that matches both.
func (p *pattern) everMatches() bool {
	wall := time.Date(yearField.low, 1, 1, 0, 0, 0, 0, time.UTC).Add(-time.Second)
	for {
		match, ok := p.seek(wall, forward)
		if !ok || match.Year() > yearField.high {
			return false
		}
		if p.ordinals == nil || p.workdayNear != 0 || p.matchesDate(match) {
			return true
		}
		wall = match.Truncate(24 * time.Hour).Add(24*time.Hour - time.Second)
	}
}
