package timetable

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
)

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile("../../test/conformance/" + path)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestCronGivesAirflowsRecordedFires(t *testing.T) {
	var recorded struct {
		Cases []struct {
			Expression, Timezone string
			From                 time.Time
			Next, Previous       json.RawMessage
		}
	}
	readJSON(t, "cron.json", &recorded)
	if len(recorded.Cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range recorded.Cases {
		t.Run(c.Expression+" in "+c.Timezone, func(t *testing.T) {
			rhythms, _, err := cronRhythms(Spec{Crons: []string{c.Expression}, Timezone: c.Timezone})
			if invalid := string(c.Next) == `"invalid"`; invalid != (err != nil) {
				t.Fatalf("error %v, but Airflow gives %s", err, c.Next)
			} else if invalid {
				return
			}
			for way, list := range map[direction]json.RawMessage{forward: c.Next, backward: c.Previous} {
				var fires []time.Time
				if err := json.Unmarshal(list, &fires); err != nil {
					t.Fatal(err)
				}
				from := c.From
				for _, want := range fires {
					if got, ok := rhythms[0].(cron).seek(from, way); !ok || !got.Equal(want) {
						t.Fatalf("direction %d from %v: got %v, want %v", way, from, got, want)
					}
					from = want
				}
			}
		})
	}
}

func TestInvalidCronSaysWhatIsWrong(t *testing.T) {
	for expression, want := range map[string]string{
		"":              "0 fields",
		"61 * * * *":    `minute: "61" is not a number from 0 to 59`,
		"0 0 * * funs":  `day of week: "funs"`,
		"R * * * *":     "random",
		"*/0 * * * *":   "step",
		"0 0 30 2 *":    "no date",
		"0 0 15 * 1#1":  "no date",
		"0 0 * * 1#6":   "1 to 5",
		"0 0 * * 2,1#1": "plain days",
		"0 0 1,15W * *": "single day",
		"@fortnightly":  "@weekly",
	} {
		_, err := New(Spec{Kind: KindCron, Crons: []string{expression}})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `"`+expression+`"`) {
			t.Errorf("%q: got %v, want the expression and %q", expression, err, want)
		}
	}
}

// walk checks that periods move forward and tile, and that After finds each one without the walk.
func walk(t *testing.T, spec Spec, start time.Time, count int) []Period {
	t.Helper()
	table, bounds := mustNew(t, spec), Bounds{Start: &start, Catchup: true}
	var periods []Period
	var last *Interval
	for range count {
		p, ok := table.Next(last, bounds, start)
		if !ok {
			break
		}
		if last != nil && (!p.Start.After(last.Start) || !p.End.After(last.End)) {
			t.Fatalf("%+v: %v follows %v", spec, p, last)
		}
		if spec.Intervals && (!p.End.After(p.Start) || last != nil && !p.Start.Equal(last.End)) {
			t.Fatalf("%+v: %v does not tile with %v", spec, p, last)
		}
		if jumped, _ := table.After(p.RunAfter.Add(-time.Microsecond), bounds); jumped != p {
			t.Fatalf("%+v: After gives %v, the walk %v", spec, jumped, p)
		}
		periods, last = append(periods, p), &p.Interval
	}
	return periods
}

func TestClockChangesNeitherLoopNorLeaveGaps(t *testing.T) {
	for _, zone := range []string{"America/New_York", "Europe/Brussels", "Australia/Lord_Howe"} {
		for expression, perDay := range map[string]int{"0 2 * * *": 1, "30 1 * * *": 1, "20 */4 * * *": 6, "0 7-8 * * *": 2} {
			for _, asIntervals := range []bool{true, false} {
				spec := Spec{Kind: KindCron, Crons: []string{expression}, Timezone: zone, Intervals: asIntervals}
				periods := walk(t, spec, at("2024-01-01T00:00"), 366*perDay+1)
				if got, want := periods[366*perDay].Start, periods[0].Start.AddDate(1, 0, 0); !got.Equal(want) {
					t.Errorf("%+v: a year's runs end at %v, want %v", spec, got, want)
				}
				table := mustNew(t, spec)
				for _, p := range periods {
					if got := table.Manual(p.RunAfter); got != p.Interval {
						t.Fatalf("%+v: a manual run covers %v, the scheduled one %v", spec, got, p.Interval)
					}
				}
			}
		}
	}
}

func TestDaysOfClockChangesHave23Or25HourlyRuns(t *testing.T) {
	for midnight, want := range map[string]int{"2024-03-10T05:00": 23, "2024-11-03T04:00": 25} {
		spec := Spec{Kind: KindCron, Crons: []string{"@daily"}, Timezone: "America/New_York", Intervals: true}
		day := walk(t, spec, at(midnight), 1)[0]
		spec.Crons = []string{"@hourly"}
		if hours := walk(t, spec, day.Start, want); !hours[want-1].End.Equal(day.End) {
			t.Errorf("%d hours of %v end at %v", want, day, hours[want-1].End)
		}
	}
}

func FuzzCron(f *testing.F) {
	for i, seed := range []string{"30 2 * * *", "0 * * * 1", "0 0 L * 5#5", "5-1/7 22-2 15W nov-feb ? */20 2024", "@daily"} {
		f.Add(seed, uint32(1710000000), uint8(i), uint8(i))
	}
	zones := []string{"UTC", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Pacific/Apia", "+05:45"}
	f.Fuzz(func(t *testing.T, expression string, unix uint32, zone, mode uint8) {
		spec := Spec{Kind: KindCron, Crons: []string{expression}, Timezone: zones[int(zone)%len(zones)], Intervals: mode&1 == 0}
		table, err := New(spec)
		if err != nil {
			return
		}
		now := time.Unix(int64(unix), 0)
		last := table.Manual(now)
		if last.End.After(now) || last.Start.After(last.End) {
			t.Fatalf("a manual run at %v covers %v", now, last)
		}
		if p, ok := table.After(now, Bounds{Start: new(time.Unix(0, 0))}); ok && !p.RunAfter.After(now) {
			t.Fatalf("After(%v) gives %v", now, p)
		}
		for range 20 {
			p, ok := table.Next(&last, Bounds{Catchup: mode&2 == 0}, now)
			if !ok {
				return
			}
			if !p.Start.After(last.Start) || !p.End.After(last.End) || spec.Intervals != p.End.After(p.Start) {
				t.Fatalf("%v follows %v", p, last)
			}
			last = p.Interval
		}
	})
}
