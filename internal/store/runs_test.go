package store

import (
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

func TestTheKeysOfARun(t *testing.T) {
	onEachStore(t, func(r *rig) {
		dag, long := flowtest.DAG("d", "a,A"), strings.Repeat("é", flow.MaxIDLength)
		dag.AirflowVersion = 3
		dag.Task(long)
		r.publish(r.deploy("first"), dag)
		date := time.Date(2024, 3, 1, 0, 0, 0, 1000, time.UTC)
		for _, c := range []struct {
			trigger flow.Trigger
			want    error
		}{
			{flow.Trigger{Name: "x"}, nil}, {flow.Trigger{Name: "X"}, nil}, {flow.Trigger{Name: "x"}, flow.ErrConflict},
			{flow.Trigger{Name: "y", LogicalDate: &date}, nil},
			{flow.Trigger{Name: "z", LogicalDate: new(date.In(time.FixedZone("", 3600)))}, flow.ErrConflict},
			{flow.Trigger{Name: "z", LogicalDate: new(date.Add(time.Microsecond))}, nil},
		} {
			_, err := r.Trigger(r.Context(), "d", c.trigger)
			r.expectError(err, c.want)
		}
		row := must(r.DAG(r.Context(), "d"))(r)
		r.expectStates(must(r.Store.Run(r.Context(), row, "X"))(r), "A= a= "+long+"=")

		// A period that a manual run has taken is passed over, and the schedule moves on.
		version := must(r.Version(r.Context(), row.VersionID))(r)
		plan := &flow.Transitions{Cursors: map[int64]flow.Cursor{}}
		for _, start := range []time.Time{date, date.Add(time.Hour)} {
			period := timetable.Period{Interval: timetable.Interval{Start: start, End: start}, RunAfter: start}
			run := flow.ScheduledRun(period, 3)
			run.DAGID, run.QueuedAt = row.ID, start
			plan.NewRuns, plan.Cursors[row.ID] = append(plan.NewRuns, flow.NewRun{Run: run, Version: version}), flow.Cursor{Last: &period.Interval}
		}
		made := must(r.Apply(r.Context(), plan, must(r.Changes(r.Context()))(r)))(r)
		last := must(r.DAGSnapshots(r.Context(), []int64{row.ID}))(r)[0].Last
		if len(made) != 1 || !last.Start.Equal(date.Add(time.Hour)) || len(must(r.Changes(r.Context()))(r)) > 0 {
			r.Fatalf("made %v, and the cursor is at %v", made, last)
		}
	})
}

func TestARunIsPinnedToCodeThatGaveItsDefinition(t *testing.T) {
	onEachStore(t, func(r *rig) {
		pinOf := func() pin {
			run := must(r.Trigger(r.Context(), "d", flow.Trigger{}))(r)
			return pin{run.VersionID, run.DeployID}
		}
		expect := func(when string, want pin) {
			r.Helper()
			if got := pinOf(); got != want {
				r.Fatalf("%s: got %+v, want %+v", when, got, want)
			}
		}
		first := r.start("a > b")
		r.publish(r.deploy("first"), flowtest.DAG("d", "a > b"))
		expect("after loading the same again", pin{1, 1})
		r.deploy("another file changed")
		expect("after an unrelated change", pin{1, 2})

		broken := r.deploy("broken", "d.py")
		expect("while the file is being evaluated", pin{1, 2})
		r.check(r.PublishFiles(r.Context(), broken, []FileResult{{File: "d.py", Error: &flow.Problem{File: "d.py", Line: 3, Message: "no"}}}, false))
		r.deploy("still broken", "d.py")
		expect("while the file is broken", pin{1, 2})
		if must(r.Problems(r.Context()))(r)[0].Line != 3 {
			r.Fatal("the error is not stored")
		}

		r.publish(r.deploy("mended", "d.py"), flowtest.DAG("d", "a > c"))
		expect("once it is mended", pin{2, 5})
		if len(must(r.Problems(r.Context()))(r)) > 0 {
			r.Fatal("the error is still stored")
		}
		must(r.Clear(r.Context(), Clear{RunIDs: []int64{first.ID}, KeepVersion: true}))(r)
		r.expectStates(first, "a= b=")
		must(r.Clear(r.Context(), Clear{RunIDs: []int64{first.ID}}))(r)
		r.expectStates(first, "a= b=removed c=")
		if r.snapshot(first).Run.DeployID != 5 {
			r.Fatal("a rerun should take the latest code")
		}
	})
}

func TestClearStopsTheAttemptAndDropsItsXComs(t *testing.T) {
	onEachStore(t, func(r *rig) {
		ctx, run := r.Context(), r.start("running,unclaimed,other")
		running, unclaimed := r.admit(run, "running"), r.admit(run, "unclaimed")
		r.claim(running, 1)
		r.check(r.PushXCom(ctx, &flow.Attempt{ID: running}, flow.Push{Key: "rows", Value: []byte(`{"n": 1}`)}))
		request := Clear{RunIDs: []int64{run.ID}, Selection: edits.Selection{OnlyRunning: true}, By: "ada", DryRun: true}
		if preview := must(r.Clear(ctx, request))(r); len(preview) != 2 || len(must(r.XComs(ctx, run.ID, flow.XComQuery{Key: "rows"}))(r)) != 1 {
			r.Fatalf("a dry run gave %v, and must change nothing", preview)
		}
		request.DryRun = false
		must(r.Clear(ctx, request))(r)

		r.expectStates(run, "other= running= unclaimed=")
		effects := must(r.Effects(ctx, EffectStop))(r)
		if len(effects) != 1 || effects[0].SubjectID != running || must(r.Attempt(ctx, running))(r).StopReason.String() != "cleared by ada" {
			r.Fatalf("the outbox holds %v", effects)
		}
		_, err := r.Claim(ctx, unclaimed, 1, "")
		r.expectError(err, ErrLeaseLost)
		if len(must(r.XComs(ctx, run.ID, flow.XComQuery{Key: ""}))(r)) > 0 {
			r.Fatal("the XCom outlived its attempt")
		}
	})
}

func TestMarking(t *testing.T) {
	onEachStore(t, func(r *rig) {
		ctx, run := r.Context(), r.start("a > b > c", "d")
		r.admit(run, "a")
		r.check(r.MarkRun(ctx, run.ID, flow.Failed, "ada"))
		r.expectStates(run, "a=failed b=skipped c=skipped d=skipped")

		r.check(r.writer.Exec("UPDATE instances SET state = 'upstream_failed' WHERE task_id <> 'a'").Error)
		must(r.Mark(ctx, Mark{RunIDs: []int64{run.ID}, Selection: edits.Selection{TaskIDs: []string{"a"}}, State: flow.Success}))(r)
		r.expectStates(run, "a=success b= c= d=upstream_failed")
		if r.snapshot(run).Run.State != flow.Queued {
			r.Fatal("the run should go on")
		}
	})
}

func TestSecretsAreNotStoredInTheClear(t *testing.T) {
	onEachStore(t, func(r *rig) {
		r.check(r.SetVariable(r.Context(), "api_key", "hunter2", ""))
		stored := must(selectOne[sealedRow](r.reader, flow.ErrNotFound, "SELECT value FROM variables"))(r)
		value, found, err := r.Variable(r.Context(), "api_key")
		if err != nil || !found || value != "hunter2" || strings.Contains(string(stored.Value), "hunter2") {
			r.Fatalf("got %q, %v, %v from %q", value, found, err, stored.Value)
		}
		if _, found, err := r.Variable(r.Context(), "API_KEY"); found || err != nil {
			r.Fatalf("a key in another case gave %v, %v", found, err)
		}
	})
}
