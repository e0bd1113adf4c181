package timetable

import (
	"math"
	"testing"
	"time"
)

const minutes = "2006-01-02T15:04"

func at(text string) time.Time {
	t, err := time.Parse(minutes, text)
	if err != nil {
		panic(err)
	}
	return t
}

func jan(dayAndTime string) time.Time { return at("2024-01-" + dayAndTime) }

func mustNew(t *testing.T, spec Spec) *Timetable {
	t.Helper()
	table, err := New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

var (
	dailyIntervals = Spec{Kind: KindCron, Crons: []string{"@daily"}, Intervals: true}
	dailyTriggers  = Spec{Kind: KindCron, Crons: []string{"@daily"}}
	sevenHours     = Spec{Kind: KindDelta, Delta: &Delta{Seconds: 7 * 3600}, Intervals: true}
	monthly        = Spec{Kind: KindDelta, Delta: &Delta{Months: 1}, Intervals: true}
	twoCrons       = Spec{Kind: KindCron, Crons: []string{"0 9 * * *", "0  3 * * *"}}
	twoEvents      = Spec{Kind: KindEvents, Events: []time.Time{jan("20T00:00"), jan("05T00:00")}}
)

func TestNext(t *testing.T) {
	now, first := jan("10T12:00"), new(jan("01T00:00"))
	catchup, skip := Bounds{Start: first, Catchup: true}, Bounds{Start: first}
	span := func(start, end string) *Interval { return &Interval{jan(start), jan(end)} }
	instant := func(text string) *Interval { return span(text, text) }
	windowed := Spec{Kind: KindCron, Crons: []string{"@daily"}, Window: &Delta{Days: 2}}
	for _, c := range []struct {
		name       string
		spec       Spec
		bounds     Bounds
		last, want *Interval
	}{
		{"first interval", dailyIntervals, catchup, nil, span("01T00:00", "02T00:00")},
		{"latest complete interval", dailyIntervals, skip, span("01T00:00", "02T00:00"), span("09T00:00", "10T00:00")},
		{"intervals cannot catch up with no start", dailyIntervals, Bounds{Catchup: true}, nil, nil},
		{"intervals with no start", dailyIntervals, Bounds{}, nil, span("09T00:00", "10T00:00")},
		{"end is inclusive", dailyIntervals, Bounds{first, first, true}, nil, span("01T00:00", "02T00:00")},
		{"past the end", dailyIntervals, Bounds{first, first, true}, span("01T00:00", "02T00:00"), nil},
		{"fire time was edited", dailyIntervals, catchup, span("02T03:00", "03T03:00"), span("03T00:00", "04T00:00")},
		{"hourly became daily", dailyIntervals, catchup, span("03T10:00", "03T11:00"), span("03T11:00", "04T00:00")},
		{"triggers became intervals", dailyIntervals, catchup, instant("03T00:00"), span("04T00:00", "05T00:00")},
		{"first trigger", dailyTriggers, catchup, nil, instant("01T00:00")},
		{"latest trigger", dailyTriggers, skip, nil, instant("10T00:00")},
		{"trigger with no start", dailyTriggers, Bounds{}, nil, instant("11T00:00")},
		{"start was moved later", dailyTriggers, Bounds{Start: &now, Catchup: true}, instant("02T00:00"), instant("11T00:00")},
		{"window", windowed, catchup, span("01T00:00", "03T00:00"), span("02T00:00", "04T00:00")},
		{"window was widened", windowed, catchup, instant("03T00:00"), span("04T00:00", "06T00:00")},
		{"soonest of two crons", twoCrons, catchup, nil, instant("01T03:00")},
		{"latest due of two crons", twoCrons, skip, nil, instant("10T09:00")},
		{"delta", sevenHours, catchup, span("01T00:10", "01T07:10"), span("01T07:10", "01T14:10")},
		{"delta skips to a round time", Spec{Kind: KindDelta, Delta: &Delta{Days: 1}, Intervals: true}, skip, nil, span("09T00:00", "10T00:00")},
		{"delta trigger starts now", Spec{Kind: KindDelta, Delta: &Delta{Days: 1}}, skip, nil, instant("10T12:00")},
		{"years are over", Spec{Kind: KindCron, Crons: []string{"0 0 1 1 * 0 2024"}}, catchup, instant("01T00:00"), nil},
		{"only fire of its year", Spec{Kind: KindCron, Crons: []string{"0 0 1 1 * 0 2024"}}, catchup, nil, instant("01T00:00")},
		{"once", Spec{Kind: KindOnce}, skip, nil, instant("01T00:00")},
		{"once with no start", Spec{Kind: KindOnce}, Bounds{}, nil, instant("10T12:00")},
		{"once only", Spec{Kind: KindOnce}, skip, instant("01T00:00"), nil},
		{"continuous", Spec{Kind: KindContinuous}, skip, span("01T00:00", "09T00:00"), span("09T00:00", "10T12:00")},
		{"first event", twoEvents, catchup, nil, instant("05T00:00")},
		{"coming event", twoEvents, skip, nil, instant("20T00:00")},
		{"events are over", twoEvents, catchup, instant("20T00:00"), nil},
		{"none", Spec{Kind: KindNone}, catchup, nil, nil},
	} {
		got, ok := mustNew(t, c.spec).Next(c.last, c.bounds, now)
		if ok != (c.want != nil) || ok && got != (Period{*c.want, c.want.End}) {
			t.Errorf("%s: got %v (%t), want %v", c.name, got, ok, c.want)
		}
	}
}

func TestContinuousNeverRepeatsALogicalDate(t *testing.T) {
	last := Interval{jan("01T00:00"), jan("01T00:00")}
	if got, ok := mustNew(t, Spec{Kind: KindContinuous}).Next(&last, Bounds{}, last.End); !ok || !got.Start.After(last.Start) {
		t.Errorf("got %v after %v", got, last)
	}
}

func TestAfterAgreesWithWalking(t *testing.T) {
	for _, spec := range []Spec{dailyIntervals, dailyTriggers, sevenHours, monthly, twoCrons} {
		if got := len(walk(t, spec, jan("31T00:10"), 60)); got != 60 {
			t.Errorf("%+v ends after %d periods", spec, got)
		}
	}
}

func TestAfterKeepsThePhaseOverBillionsOfPeriods(t *testing.T) {
	table := mustNew(t, Spec{Kind: KindDelta, Delta: &Delta{Seconds: 2}})
	got, _ := table.After(at("2500-01-01T00:00"), Bounds{Start: new(time.Unix(1, 0))})
	if want := at("2500-01-01T00:00").Add(time.Second); !got.RunAfter.Equal(want) {
		t.Errorf("got %v, want %v", got.RunAfter, want)
	}
}

func TestAMonthEndStaysCut(t *testing.T) {
	if got := walk(t, monthly, jan("31T00:00"), 3)[2].Start; !got.Equal(at("2024-03-29T00:00")) {
		t.Errorf("got %v", got)
	}
}

func TestManualAndPrevious(t *testing.T) {
	noon := jan("10T12:00")
	for _, c := range []struct {
		spec     Spec
		manual   Interval
		previous time.Time
	}{
		{dailyIntervals, Interval{jan("09T00:00"), jan("10T00:00")}, jan("10T00:00")},
		{sevenHours, Interval{jan("10T05:00"), noon}, jan("10T05:00")},
		{dailyTriggers, Interval{noon, noon}, time.Time{}},
		{twoEvents, Interval{noon, noon}, time.Time{}},
	} {
		table := mustNew(t, c.spec)
		if got := table.Manual(noon.In(time.FixedZone("", 3600))); got != c.manual {
			t.Errorf("%s: manual run covers %v, want %v", table.Summary(), got, c.manual)
		}
		if got, ok := table.Previous(noon); !got.Equal(c.previous) || ok == got.IsZero() {
			t.Errorf("%s: previous is %v, want %v", table.Summary(), got, c.previous)
		}
	}
}

func TestSummary(t *testing.T) {
	for want, spec := range map[string]Spec{
		"@daily": dailyTriggers, "0 9 * * *, 0 3 * * *": twoCrons, "every 7h": sevenHours, "2 events": twoEvents,
		"every 1y 1mo 2d 1m 0.5s": {Kind: KindDelta, Delta: &Delta{Months: 13, Days: 1, Seconds: 86460.5}},
	} {
		if got := mustNew(t, spec).Summary(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestInvalidSpecsAreRefused(t *testing.T) {
	for _, spec := range []Spec{
		{Kind: "lunar"}, {Kind: KindCron}, {Kind: KindDelta},
		{Kind: KindDelta, Delta: &Delta{}},
		{Kind: KindDelta, Delta: &Delta{Seconds: -1}},
		{Kind: KindDelta, Delta: &Delta{Seconds: math.NaN()}},
		{Kind: KindDelta, Delta: &Delta{Days: math.MaxInt}},
		{Kind: KindDelta, Delta: &Delta{Months: 1, Days: -30}},
		{Kind: KindCron, Crons: twoCrons.Crons, Intervals: true},
		{Kind: KindCron, Crons: twoCrons.Crons, Window: &Delta{Days: -1}},
		{Kind: KindCron, Crons: twoCrons.Crons, Timezone: "Mars/Olympus"},
		{Kind: KindCron, Crons: twoCrons.Crons, Timezone: "Local"},
	} {
		if _, err := New(spec); err == nil {
			t.Errorf("%+v was accepted", spec)
		}
	}
}

func TestLocation(t *testing.T) {
	for name, want := range map[string]time.Duration{"": 0, "utc": 0, "-03:00": -180, "+0545": 345, "Asia/Kolkata": 330} {
		zone, err := Location(name)
		if err != nil || offsetAt(jan("01T00:00"), zone) != want*time.Minute {
			t.Errorf("%q: got %v, %v", name, zone, err)
		}
	}
}
