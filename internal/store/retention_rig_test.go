package store

import (
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

var today = time.Now().UTC().Truncate(24 * time.Hour)

func daysAgo(n int) time.Time { return today.AddDate(0, 0, -n) }

func periodOf(daysBack int) timetable.Period {
	return timetable.Period{Interval: timetable.Interval{Start: daysAgo(daysBack), End: daysAgo(daysBack - 1)}, RunAfter: daysAgo(daysBack - 1)}
}

func daily(name string) flowtest.Definition { return flowtest.DAG(name, "a").Daily(daysAgo(100)) }

func (r *rig) exec(statement string, args ...any) {
	r.Helper()
	r.check(r.write(r.Context(), func(tx *gorm.DB) error { return tx.Exec(statement, args...).Error }))
}

func (r *rig) rows(of string) int {
	r.Helper()
	return must(selectAll[int](r.read(r.Context()), "SELECT COUNT(*) FROM "+of))(r)[0]
}

// history makes a DAG live with a run for each day from the first back, and its schedule after the last. A letter is
// a run that succeeded (s), failed (f), is unfinished (u) or was manual (m); a dot is a day with none.
func (r *rig) history(definition flowtest.Definition, first int, states string) map[int]*flow.Run {
	r.Helper()
	r.publish(r.deploy("first"), definition)
	runs := map[int]*flow.Run{}
	for i, state := range states {
		if state == '.' {
			continue
		}
		run := r.scheduled(definition.ID, first-i)
		runs[first-i] = run
		if state == 'm' {
			r.exec("UPDATE runs SET type = 'manual' WHERE id = ?", run.ID)
		}
		if state != 'u' {
			r.end(run, map[bool]flow.State{true: flow.Failed, false: flow.Success}[state == 'f'])
		}
	}
	r.scheduledThrough(definition.ID, first-len(states)+1)
	return runs
}

func (r *rig) scheduled(name string, day int) *flow.Run {
	r.Helper()
	dag, run := must(r.Snapshot(r.Context(), name))(r), flow.ScheduledRun(periodOf(day), 2)
	run.DAGID, run.QueuedAt = dag.ID, run.RunAfter
	run.ID = must(r.Apply(r.Context(), &flow.Transitions{NewRuns: []flow.NewRun{{Run: run, Version: dag.Version}}}, nil))(r)[0]
	return &run
}

func (r *rig) scheduledThrough(name string, day int) {
	r.Helper()
	dag := must(r.Snapshot(r.Context(), name))(r)
	cursor := flow.Cursor{Last: new(periodOf(day).Interval), Next: new(periodOf(day - 1)), NextVersionID: dag.Version.ID}
	must(r.Apply(r.Context(), &flow.Transitions{Cursors: map[int64]flow.Cursor{dag.ID: cursor}}, nil))(r)
}

// end finishes a run when it fell due.
func (r *rig) end(run *flow.Run, state flow.State) {
	r.Helper()
	r.exec("UPDATE runs SET state = ?, ended_at = run_after WHERE id = ?", state, run.ID)
}

// attempt gives a run's task an attempt that ended when the run fell due, with a log and perhaps an XCom.
func (r *rig) attempt(run *flow.Run, log, returned string) *flow.Attempt {
	r.Helper()
	id := r.admit(run, "a")
	ending := Ending{Result: flow.Result{Outcome: flow.Success}, LogBytes: int64(len(log)), LogTail: []byte(log)}
	if returned != "" {
		ending.ReturnValue = []byte(returned)
	}
	r.check(r.claim(id, 1).Finish(r.Context(), ending))
	r.exec("UPDATE attempts SET state = 'settled', queued_at = ?, ended_at = ? WHERE id = ?", run.RunAfter, run.RunAfter, id)
	return must(r.Attempt(r.Context(), id))(r)
}

// clean also holds a dry run to changing nothing, and to foretelling the counts.
func (r *rig) clean(expiry Expiry) Cleaned {
	r.Helper()
	const all = `(SELECT 1 FROM runs UNION ALL SELECT 1 FROM log_chunks UNION ALL SELECT 1 FROM dag_versions UNION ALL SELECT 1 FROM deploys
		UNION ALL SELECT 1 FROM blobs UNION ALL SELECT 1 FROM backfills UNION ALL SELECT 1 FROM asset_events UNION ALL SELECT 1 FROM audit) every_row`
	rows := r.rows(all)
	expiry.Batch, expiry.DryRun = 3, true
	foretold := must(r.Clean(r.Context(), expiry))(r)
	if r.rows(all) != rows {
		r.Fatal("a dry run has removed something")
	}
	expiry.DryRun = false
	done := must(r.Clean(r.Context(), expiry))(r)
	foretold.Objects = done.Objects
	if done != foretold {
		r.Fatalf("a dry run said %+v, and it did %+v", foretold, done)
	}
	return done
}

// expectDays checks which days have a run left.
func (r *rig) expectDays(name, want string) {
	r.Helper()
	dates := must(selectAll[time.Time](r.read(r.Context()), "SELECT logical_date FROM runs WHERE dag_id = ? ORDER BY logical_date", must(r.DAG(r.Context(), name))(r).ID))(r)
	days := collect(dates, func(date time.Time) string { return fmt.Sprint(int(today.Sub(date).Hours() / 24)) })
	if got := strings.Join(days, " "); got != want {
		r.Errorf("%s has runs for %s days ago, want %s", name, got, want)
	}
}

func (r *rig) expectCleaned(got, want Cleaned) {
	r.Helper()
	if got != want {
		r.Errorf("got %+v, want %+v", got, want)
	}
}
