package rules_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

func scheduled(id, zone string, spec timetable.Spec, start time.Time) *flow.Version {
	dag := flowtest.DAG(id, "t")
	spec.Timezone = zone
	dag.Timezone = zone
	dag.Schedule = spec
	dag.StartDate = &start
	return dag.Version()
}

func cron(text string, intervals bool) timetable.Spec {
	return timetable.Spec{Kind: timetable.KindCron, Crons: []string{text}, Intervals: intervals}
}

// modelled is one period, with its span worked out the slow way.
type modelled struct {
	timetable.Period
	span timetable.Interval
}

type drawnSchedule struct {
	cron    string
	seconds float64
	daily   bool
}

var drawnSchedules = []drawnSchedule{
	{cron: "0 * * * *"}, {cron: "20 */6 * * *"}, {cron: "0 9,17 * * 1-5"}, {seconds: 7 * 3600}, {seconds: 86400, daily: true}, {seconds: 3 * 86400, daily: true},
	{cron: "0 0 * * *", daily: true}, {cron: "30 2 * * *", daily: true}, {cron: "0 7 * * 1-5", daily: true}, {cron: "45 23 * * 0", daily: true},
	{cron: "0 3 1 * *", daily: true},
}

// walk lists every period from the start date, one by one, as the scheduler would make them.
func walk(version *flow.Version, start, end time.Time) (periods []timetable.Period) {
	bounds := timetable.Bounds{Start: &start, Catchup: true}
	for period, ok := version.Timetable.Next(nil, bounds, start); ok && period.Start.Before(end); period, ok = version.Timetable.Next(&period.Interval, bounds, start) {
		periods = append(periods, period)
	}
	return periods
}

func drawModel(t *rapid.T, id string, around time.Time) (*flow.Version, []modelled) {
	zone := rapid.SampledFrom([]string{"UTC", "Asia/Shanghai", "America/New_York", "Europe/Berlin", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu"}).Draw(t, "zone")
	drawn, intervals := rapid.SampledFrom(drawnSchedules).Draw(t, "schedule"), rapid.Bool().Draw(t, "intervals")
	spec, start := cron(drawn.cron, intervals), around.Add(-time.Duration(rapid.IntRange(0, 40*24).Draw(t, "hours before"))*time.Hour)
	lead := 63 * 24 * time.Hour // enough for the fire before the first, and a whole number of every interval
	if drawn.cron == "" {
		spec = timetable.Spec{Kind: timetable.KindDelta, Delta: &timetable.Delta{Seconds: drawn.seconds}, Intervals: intervals}
	}
	version := scheduled(id, zone, spec, start)
	midnight := func(t time.Time) time.Time {
		for t = t.Truncate(15 * time.Minute); t.Add(-15*time.Minute).In(version.Zone).Day() == t.In(version.Zone).Day(); {
			t = t.Add(-15 * time.Minute)
		}
		return t
	}
	var model []modelled
	all := walk(version, start.Add(-lead), around.AddDate(0, 0, 110))
	for n, period := range all {
		if period.Start.Before(start) {
			continue
		}
		span := period.Interval
		if !intervals {
			span.Start = all[n-1].End
		}
		if drawn.daily {
			span = timetable.Interval{Start: midnight(span.Start), End: midnight(span.End)}
		}
		model = append(model, modelled{period, span})
	}
	return version, model
}

func TestTheThreeRulesAgainstAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		around := rapid.SampledFrom([]time.Time{time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC), time.Date(2024, 10, 5, 0, 0, 0, 0, time.UTC)}).Draw(t, "season")
		child, children := drawModel(t, "child", around)
		parent, parents := drawModel(t, "parent", around)
		children = slices.DeleteFunc(children, func(c modelled) bool { return c.RunAfter.After(around.AddDate(0, 0, 70)) })
		for range 10 {
			own, want := rapid.SampledFrom(children).Draw(t, "period"), map[flow.Match][]time.Time{}
			for _, p := range parents {
				if !p.RunAfter.After(own.RunAfter) {
					want[flow.MatchLatest] = []time.Time{p.Start}
				}
				if !p.span.Start.Before(own.span.Start) && p.span.Start.Before(own.span.End) {
					want[flow.MatchWindow] = append(want[flow.MatchWindow], p.Start)
				}
				if !p.span.End.After(own.span.Start) {
					want[flow.MatchPrevious] = []time.Time{p.Start}
				}
			}
			for _, match := range []flow.Match{flow.MatchLatest, flow.MatchWindow, flow.MatchPrevious} {
				got, fault := rules.MatchLink(flow.Link{DAGID: "parent", Match: match}, child, own.Period, parent.Calendar(flow.Cursor{}))
				if !slices.EqualFunc(got, want[match], time.Time.Equal) || !fault.IsZero() != (len(got) == 0 && match != flow.MatchPrevious) {
					t.Fatalf("%s of %+v: got %v (%v), want %v", match, own, got, fault, want[match])
				}
			}
		}
	})
}

func TestADayHasAsManyHoursAsItsClocksGiveIt(t *testing.T) {
	const zone = "America/New_York"
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	hourly, daily := scheduled("hourly", zone, cron("0 * * * *", true), start), scheduled("daily", zone, cron("30 4 * * *", false), start)
	for due, want := range map[string]int{"2024-03-11T08:30:00Z": 23, "2024-06-01T08:30:00Z": 24, "2024-11-04T09:30:00Z": 25} {
		at, _ := time.Parse(time.RFC3339, due)
		period, _ := daily.Calendar(flow.Cursor{}).At(at)
		got, fault := rules.MatchLink(flow.Link{DAGID: "hourly", Match: flow.MatchWindow}, daily, period, hourly.Calendar(flow.Cursor{}))
		if !fault.IsZero() || len(got) != want || got[0].In(daily.Zone).Hour() != 0 || !got[want-1].Before(at) {
			t.Errorf("the run due at %s waits for %d hours (%v), want %d", due, len(got), fault, want)
		}
	}
}

func TestSpansMeetWhereTheClocksMoveByHalfAnHour(t *testing.T) {
	for _, start := range []time.Time{time.Date(2024, 4, 6, 0, 0, 0, 0, time.UTC), time.Date(2024, 10, 5, 0, 0, 0, 0, time.UTC)} {
		for _, text := range []string{"0 * * * *", "45 * * * *", "*/20 * * * *"} {
			version := scheduled("d", "Australia/Lord_Howe", cron(text, false), start)
			periods := walk(version, start, start.AddDate(0, 0, 2))
			for n, period := range periods[1:] {
				if span := version.Span(period); !span.Start.Equal(periods[n].End) {
					t.Errorf("%s: %v follows the run at %s", text, span, periods[n].End)
				}
			}
		}
	}
}
