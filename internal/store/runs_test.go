package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/leasedb"
	"github.com/medusa-scheduler/medusa/internal/store/outboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

func TestTheKeysOfARun(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		dag, long := flowtest.DAG("d", "a,A"), strings.Repeat("é", flow.MaxIDLength)
		dag.AirflowVersion = 3
		dag.Task(long)
		r.Publish(r.Deploy("first"), dag)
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
			_, err := r.Ops.Trigger(r.Context(), "d", c.trigger)
			r.ExpectError(err, c.want)
		}
		row := storetest.Must(r.Store.DAGs.Get(r.Context(), "d"))(r)
		r.ExpectStates(storetest.Must(r.Store.Runs.Get(r.Context(), row, "X"))(r), "A= a= "+long+"=")

		// A period that a manual run has taken is passed over, and the schedule moves on.
		version := storetest.Must(r.Store.Versions.Get(r.Context(), row.VersionID))(r)
		plan := &flow.Transitions{Cursors: map[int64]flow.Cursor{}}
		for _, start := range []time.Time{date, date.Add(time.Hour)} {
			period := timetable.Period{Interval: timetable.Interval{Start: start, End: start}, RunAfter: start}
			run := flow.ScheduledRun(period, 3)
			run.DAGID, run.QueuedAt = row.ID, start
			plan.NewRuns, plan.Cursors[row.ID] = append(plan.NewRuns, flow.NewRun{Run: run, Version: version}),
				flow.Cursor{Last: &period.Interval}
		}
		made := storetest.Must(r.Term.Apply(r.Context(), plan, storetest.Must(r.Store.Inbox.All(r.Context()))(r)))(r)
		last := storetest.Must(r.Store.Snapshots.DAGs(r.Context(), []int64{row.ID}))(r)[0].Last
		if len(made) != 1 || !last.Start.Equal(date.Add(time.Hour)) || len(storetest.Must(r.Store.Inbox.All(r.Context()))(r)) > 0 {
			r.Fatalf("made %v, and the cursor is at %v", made, last)
		}
	})
}

func TestARunIsPinnedToCodeThatGaveItsDefinition(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		pinOf := func() dagdb.Pin {
			run := storetest.Must(r.Ops.Trigger(r.Context(), "d", flow.Trigger{}))(r)
			return dagdb.Pin{VersionID: run.VersionID, DeployID: run.DeployID}
		}
		expect := func(when string, want dagdb.Pin) {
			r.Helper()
			if got := pinOf(); got != want {
				r.Fatalf("%s: got %+v, want %+v", when, got, want)
			}
		}
		first := r.Start("a > b")
		r.Publish(r.Deploy("first"), flowtest.DAG("d", "a > b"))
		expect("after loading the same again", dagdb.Pin{VersionID: 1, DeployID: 1})
		r.Deploy("another file changed")
		expect("after an unrelated change", dagdb.Pin{VersionID: 1, DeployID: 2})

		broken := r.Deploy("broken", "d.py")
		expect("while the file is being evaluated", dagdb.Pin{VersionID: 1, DeployID: 2})
		r.Check(r.Term.PublishFiles(r.Context(), broken,
			[]termdb.FileResult{{File: "d.py", Error: &flow.Problem{File: "d.py", Line: 3, Message: "no"}}}, false))
		r.Deploy("still broken", "d.py")
		expect("while the file is broken", dagdb.Pin{VersionID: 1, DeployID: 2})
		if storetest.Must(r.Store.Deploys.Problems(r.Context()))(r)[0].Line != 3 {
			r.Fatal("the error is not stored")
		}

		r.Publish(r.Deploy("mended", "d.py"), flowtest.DAG("d", "a > c"))
		expect("once it is mended", dagdb.Pin{VersionID: 2, DeployID: 5})
		if len(storetest.Must(r.Store.Deploys.Problems(r.Context()))(r)) > 0 {
			r.Fatal("the error is still stored")
		}
		storetest.Must(r.Ops.Clear(r.Context(), ops.Clear{RunIDs: []int64{first.ID}, KeepVersion: true}))(r)
		r.ExpectStates(first, "a= b=")
		storetest.Must(r.Ops.Clear(r.Context(), ops.Clear{RunIDs: []int64{first.ID}}))(r)
		r.ExpectStates(first, "a= b=removed c=")
		if r.Snapshot(first).Run.DeployID != 5 {
			r.Fatal("a rerun should take the latest code")
		}
	})
}

func TestClearStopsTheAttemptAndDropsItsXComs(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		ctx, run := r.Context(), r.Start("running,unclaimed,other")
		running, unclaimed := r.Admit(run, "running"), r.Admit(run, "unclaimed")
		r.Claim(running, 1)
		r.Check(r.Store.XComs.Push(ctx, &flow.Attempt{ID: running}, flow.Push{Key: "rows", Value: []byte(`{"n": 1}`)}))
		request := ops.Clear{RunIDs: []int64{run.ID}, Selection: edits.Selection{OnlyRunning: true}, By: "ada", DryRun: true}
		if preview := storetest.Must(r.Ops.Clear(ctx, request))(r); len(preview) != 2 ||
			len(storetest.Must(r.Store.XComs.Pull(ctx, run.ID, flow.XComQuery{Key: "rows"}))(r)) != 1 {
			r.Fatalf("a dry run gave %v, and must change nothing", preview)
		}
		request.DryRun = false
		storetest.Must(r.Ops.Clear(ctx, request))(r)

		r.ExpectStates(run, "other= running= unclaimed=")
		effects := storetest.Must(r.Store.Outbox.Effects(ctx, outboxdb.EffectStop))(r)
		if len(effects) != 1 || effects[0].SubjectID != running ||
			storetest.Must(r.Store.Attempts.Get(ctx, running))(r).StopReason.String() != "cleared by ada" {
			r.Fatalf("the outbox holds %v", effects)
		}
		_, err := r.Store.Leases.Claim(ctx, unclaimed, 1, "")
		r.ExpectError(err, leasedb.ErrLost)
		if len(storetest.Must(r.Store.XComs.Pull(ctx, run.ID, flow.XComQuery{Key: ""}))(r)) > 0 {
			r.Fatal("the XCom outlived its attempt")
		}
	})
}

func TestMarking(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		ctx, run := r.Context(), r.Start("a > b > c", "d")
		r.Admit(run, "a")
		r.Check(r.Ops.MarkRun(ctx, run.ID, flow.Failed, "ada"))
		r.ExpectStates(run, "a=failed b=skipped c=skipped d=skipped")

		r.Exec("UPDATE instances SET state = 'upstream_failed' WHERE task_id <> 'a'")
		storetest.Must(r.Ops.Mark(ctx, ops.Mark{RunIDs: []int64{run.ID}, Selection: edits.Selection{TaskIDs: []string{"a"}},
			State: flow.Success}))(r)
		r.ExpectStates(run, "a=success b= c= d=upstream_failed")
		if r.Snapshot(run).Run.State != flow.Queued {
			r.Fatal("the run should go on")
		}
	})
}

func TestSecretsAreNotStoredInTheClear(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		r.Check(r.Store.Values.SetVariable(r.Context(), "api_key", "hunter2", ""))
		stored := storetest.Must(sqldb.SelectOne[struct{ Value []byte }](r.DB.Read(r.Context()), flow.ErrNotFound,
			"SELECT value FROM variables"))(r)
		value, found, err := r.Store.Values.Variable(r.Context(), "api_key")
		if err != nil || !found || value != "hunter2" || strings.Contains(string(stored.Value), "hunter2") {
			r.Fatalf("got %q, %v, %v from %q", value, found, err, stored.Value)
		}
		if _, found, err := r.Store.Values.Variable(r.Context(), "API_KEY"); found || err != nil {
			r.Fatalf("a key in another case gave %v, %v", found, err)
		}
	})
}
