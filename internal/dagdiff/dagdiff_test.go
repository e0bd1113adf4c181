package dagdiff

import (
	"fmt"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

var (
	start = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	now   = time.Date(2024, 3, 11, 6, 30, 0, 0, time.UTC)
)

func folder(root, failed string, definitions ...flowtest.Definition) Folder {
	f := Folder{Root: root, Versions: map[string]*flow.Version{}, Failed: func(file string) bool { return file == failed }}
	for _, definition := range definitions {
		f.Versions[definition.ID] = definition.Version()
	}
	return f
}

func compare(before, after flowtest.Definition) []Changed {
	return Compare(folder("/before", "", before), folder("/after", "", after), now).Changed
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestABrokenFileIsNoRemoval(t *testing.T) {
	before := folder("/before", "mended.py", flowtest.DAG("gone", "a"), flowtest.DAG("broken", "a"), flowtest.DAG("same", "a"))
	after := folder("/after", "broken.py", flowtest.DAG("new", "a > b").Daily(start), flowtest.DAG("mended", "a"), flowtest.DAG("same", "a"))
	expect(t, Compare(before, after, now),
		"{[{mended mended.py none 1 true {0 false}} {new new.py @daily 2 false {10 false}}] [{gone gone.py}] [] [{broken broken.py}]}")
}

func TestTasksEdgesAndSettings(t *testing.T) {
	after := flowtest.DAG("d", "a > b > new")
	after.MaxActiveRuns = 1
	after.Task("a").Retries = 2
	after.Task("b").Command.Script = "false"
	changed := compare(flowtest.DAG("d", "a > b,old"), after)[0]
	expect(t, []any{changed.TasksAdded, changed.TasksRemoved, changed.EdgesAdded, changed.EdgesRemoved}, "[[new] [old] [{b new}] [{a old}]]")
	expect(t, changed.TasksChanged, "[{a [{retries 0 2}]} {b [{command.script true false}]}]")
	expect(t, changed.Settings, "[{max_active_runs 16 1}]")
}

func TestAChangeShowsNoSecret(t *testing.T) {
	after := flowtest.DAG("d", "a")
	after.Task("a").Command.Script = "psql postgres://me:hunter2@db"
	expect(t, compare(flowtest.DAG("d", "a"), after)[0].TasksChanged, "[{a [{command.script true psql postgres://me:***@db}]}]")
}

func TestWhereAndWhenAFileWasLoadedIsNoChange(t *testing.T) {
	loaded := func(root string, clock time.Time) flowtest.Definition {
		d := flowtest.DAG("d", "a").Daily(clock)
		d.Task("a").StartDate, d.Task("a").Command.Script = &clock, "sh "+root+"/run.sh"
		return d
	}
	expect(t, compare(loaded("/before", now.Add(2001*time.Millisecond)), loaded("/after", now.Add(time.Millisecond))), "[]")
	changed := compare(loaded("/before", start), loaded("/after", start.Add(time.Second)))[0]
	expect(t, []any{changed.Settings, changed.TasksChanged}, "[[{start_date 2024-03-01T00:00:00Z 2024-03-01T00:00:01Z}] []]")
}

func TestCatchUpCountsFromTheLastRunThatWasDue(t *testing.T) {
	type edit func(flowtest.Definition)
	keep := func(flowtest.Definition) {}
	cron := func(expression string) edit {
		return func(d flowtest.Definition) { d.Schedule.Crons = []string{expression} }
	}
	kind := func(kind timetable.Kind) edit {
		return func(d flowtest.Definition) { d.Schedule = timetable.Spec{Kind: kind} }
	}
	earlier := func(d flowtest.Definition) { d.StartDate = new(start.AddDate(-1, 0, 0)) }
	for name, c := range map[string]struct {
		before, after edit
		want          string
	}{
		"a first schedule":  {kind(timetable.KindNone), keep, "{10 false}"},
		"with no catch-up":  {kind(timetable.KindNone), func(d flowtest.Definition) { d.Catchup = false }, "{1 false}"},
		"too many":          {kind(timetable.KindNone), cron("* * * * *"), "{10000 true}"},
		"once":              {kind(timetable.KindNone), kind(timetable.KindOnce), "{1 false}"},
		"continuous":        {kind(timetable.KindNone), kind(timetable.KindContinuous), "{1 false}"},
		"daily to hourly":   {keep, cron("@hourly"), "{6 false}"},
		"an earlier start":  {keep, earlier, "{0 false}"},
		"an end is removed": {func(d flowtest.Definition) { d.EndDate = new(start.AddDate(0, 0, 2)) }, keep, "{7 false}"},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := flowtest.DAG("d", "a").Daily(start), flowtest.DAG("d", "a").Daily(start)
			c.before(before)
			c.after(after)
			expect(t, compare(before, after)[0].CatchUp, c.want)
		})
	}
}
