package ui

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
)

var templateFuncs = template.FuncMap{
	"static": staticURL, "query": query, "dagURL": dagURL, "join": strings.Join, "sentence": sentence, "count": count,
	"stateKey": stateKey, "stateName": stateName, "causeName": causeName, "took": took, "fromNow": fromNow, "dataDate": dataDate,
	"attemptState": attempts.State, "worker": attempts.Worker, "plain": plain,
}

func dagURL(name string) string { return "/dags/" + url.PathEscape(name) }

// zone shows times as a DAG's author counts them.
type zone struct {
	Name     string
	location *time.Location
}

func newZone(name string) zone {
	location, err := timetable.Location(name)
	if err != nil || location == time.UTC {
		return zone{"UTC", time.UTC}
	}
	if strings.HasPrefix(name, "+") || strings.HasPrefix(name, "-") {
		name = "UTC" + name
	}
	return zone{name, location}
}

// Minute and Second spell a time. The page names the zone nearby.
func (z zone) Minute(t time.Time) string { return t.In(z.location).Format("2006-01-02 15:04") }
func (z zone) Second(t time.Time) string { return t.In(z.location).Format(time.DateTime) }

// dataDate is the date that people know a run by: that of its data, or else when it was due.
func dataDate(run flow.Run) time.Time { return *cmp.Or(run.LogicalDate, &run.RunAfter) }

// took gives the time from a start to an end, or until now.
func took(start, end *time.Time) string {
	if start == nil {
		return ""
	}
	if end == nil {
		return spell(time.Since(*start).Truncate(time.Second))
	}
	return spell(end.Sub(*start))
}

func spell(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Millisecond:
		return "0 s"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.3g s", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
	}
}

// fromNow is coarse, so that a page does not change every second.
func fromNow(t time.Time) string {
	until := time.Until(t)
	text := spell(until.Abs())
	if until.Abs() < time.Hour {
		text = fmt.Sprintf("%d min", until.Abs()/time.Minute+1)
	}
	if until < 0 {
		return text + " ago"
	}
	return "in " + text
}

// stateKey is a state's name in the style sheet.
func stateKey(state flow.State) string { return cmp.Or(string(state), "none") }

func stateName(state flow.State) string {
	return sentence(strings.ReplaceAll(cmp.Or(string(state), "waiting"), "_", " "))
}

func causeName(cause flow.Cause) string { return sentence(strings.ReplaceAll(string(cause), "_", " ")) }

func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

var terminalEscape = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)

// plain drops the codes that colour a terminal.
func plain(text string) string { return terminalEscape.ReplaceAllString(text, "") }
