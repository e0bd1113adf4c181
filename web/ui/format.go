package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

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
	return zone{zoneLabel(name), location}
}

func zoneLabel(name string) string {
	if strings.HasPrefix(name, "+") || strings.HasPrefix(name, "-") {
		return "UTC" + name
	}
	return name
}

// Minute, Second, Day and Clock spell a time. The page names the zone nearby.
func (z zone) Minute(t time.Time) string { return t.In(z.location).Format("2006-01-02 15:04") }
func (z zone) Second(t time.Time) string { return t.In(z.location).Format(time.DateTime) }
func (z zone) Day(t time.Time) string    { return t.In(z.location).Format(time.DateOnly) }
func (z zone) Clock(t time.Time) string  { return t.In(z.location).Format("15:04") }

// readersZone is for times that belong to no DAG.
func readersZone(r *http.Request) zone { return newZone(preference(r, "zone")) }

// dataDate is the date that people know a run by: that of its data, or else when it was due.
func dataDate(run flow.Run) time.Time { return *cmp.Or(run.LogicalDate, &run.RunAfter) }

// businessDate spells a run's date as the commands do. It gives the minute for a run that is not a period of a schedule.
func businessDate(version *flow.Version, logicalDate *time.Time, due time.Time) string {
	if logicalDate != nil && version.HasCalendar() {
		return version.LocalDate(*logicalDate)
	}
	return zoneOf(version).Minute(*cmp.Or(logicalDate, &due))
}

func zoneOf(version *flow.Version) zone { return zone{zoneLabel(version.DAG.Zone()), version.Zone} }

// took gives the time from a start to an end, or until now.
func (l *language) took(start, end *time.Time) string {
	if start == nil {
		return ""
	}
	if end == nil {
		return l.spell(flow.Now().Sub(*start).Truncate(time.Second))
	}
	return l.spell(end.Sub(*start))
}

func (l *language) spell(d time.Duration) string {
	const day = 24 * time.Hour
	d = max(d, 0)
	switch {
	case d < time.Second && d >= time.Millisecond:
		return l.translate(phrase("{0} ms"), d.Milliseconds())
	case d < time.Minute:
		return l.translate(phrase("{0} s"), fmt.Sprintf("%.3g", d.Truncate(100*time.Millisecond).Seconds()))
	case d < time.Hour:
		return l.translate(phrase("{0} min {1} s"), int(d/time.Minute), int(d%time.Minute/time.Second))
	case d < day:
		return l.translate(phrase("{0} h {1} min"), int(d/time.Hour), int(d%time.Hour/time.Minute))
	default:
		return l.translate(phrase("{0} d {1} h"), int(d/day), int(d%day/time.Hour))
	}
}

// fromNow is coarse, so that a page does not change every second.
func (l *language) fromNow(t time.Time) string {
	until := t.Sub(flow.Now())
	text := l.spell(until.Abs())
	if until.Abs() < time.Hour {
		text = l.translate(phrase("{0} min"), int(max(until.Abs()/time.Minute, 1)))
	}
	switch {
	case until > 0:
		return l.translate(phrase("in {0}"), text)
	case until > -time.Minute:
		return l.translate(phrase("just now"))
	default:
		return l.translate(phrase("{0} ago"), text)
	}
}

// stateKey is a state's name in the style sheet.
func stateKey(state flow.State) string { return cmp.Or(string(state), "none") }

// stateOrder lists the states in the order in which a task passes through them.
var stateOrder = []flow.State{
	flow.None, flow.Scheduled, flow.Queued, flow.Running, flow.Deferred, flow.UpForReschedule, flow.UpForRetry,
	flow.Success, flow.Skipped, flow.Failed, flow.UpstreamFailed, flow.Removed,
}

var stateNames = map[flow.State]phrase{
	flow.None: phrase("Waiting"), flow.Scheduled: phrase("Scheduled"), flow.Queued: phrase("Queued"), flow.Running: phrase("Running"),
	flow.Deferred: phrase("Deferred"), flow.UpForReschedule: phrase("Up for reschedule"), flow.UpForRetry: phrase("Up for retry"),
	flow.Success: phrase("Success"), flow.Skipped: phrase("Skipped"), flow.Failed: phrase("Failed"),
	flow.UpstreamFailed: phrase("Upstream failed"), flow.Removed: phrase("Removed"),
}

func (l *language) stateName(state flow.State) string { return l.translate(stateNames[state]) }

// object spells pairs of a name and a value as JSON.
func object(pairs ...any) (string, error) {
	fields := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		fields[pairs[i].(string)] = pairs[i+1]
	}
	text, err := json.Marshal(fields)
	return string(text), err
}
