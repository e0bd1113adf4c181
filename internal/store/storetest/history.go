package storetest

import (
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// Today is the last midnight in UTC.
var Today = time.Now().UTC().Truncate(24 * time.Hour)

// DaysAgo gives an earlier midnight.
func DaysAgo(n int) time.Time { return Today.AddDate(0, 0, -n) }

// PeriodOf gives the daily period that began some days ago.
func PeriodOf(daysBack int) timetable.Period {
	return timetable.Period{Interval: timetable.Interval{Start: DaysAgo(daysBack), End: DaysAgo(daysBack - 1)},
		RunAfter: DaysAgo(daysBack - 1)}
}

// Daily gives a daily DAG with the one task "a".
func Daily(name string) flowtest.Definition { return flowtest.DAG(name, "a").Daily(DaysAgo(100)) }

// Exec runs a statement.
func (r *Rig) Exec(statement string, args ...any) {
	r.Helper()
	r.Check(r.DB.Write(r.Context(), func(tx *gorm.DB) error { return tx.Exec(statement, args...).Error }))
}

// Rows counts the rows of a table, which a condition may follow.
func (r *Rig) Rows(of string) int {
	r.Helper()
	return Must(sqldb.SelectAll[int](r.DB.Read(r.Context()), "SELECT COUNT(*) FROM "+of))(r)[0]
}

// History makes a DAG live with a run for each day from the first back, and its schedule after the last. A letter is
// a run that succeeded (s), failed (f), is unfinished (u) or was manual (m); a dot is a day with none.
func (r *Rig) History(definition flowtest.Definition, first int, states string) map[int]*flow.Run {
	r.Helper()
	r.Publish(r.Deploy("first"), definition)
	runs := map[int]*flow.Run{}
	for i, state := range states {
		if state == '.' {
			continue
		}
		run := r.Scheduled(definition.ID, first-i)
		runs[first-i] = run
		if state == 'm' {
			r.Exec("UPDATE runs SET type = 'manual' WHERE id = ?", run.ID)
		}
		switch state {
		case 'f':
			r.End(run, flow.Failed)
		case 's', 'm':
			r.End(run, flow.Success)
		}
	}
	r.ScheduledThrough(definition.ID, first-len(states)+1)
	return runs
}

// Scheduled makes the scheduled run of some days ago.
func (r *Rig) Scheduled(name string, day int) *flow.Run {
	r.Helper()
	dag, run := Must(r.Store.Snapshots.DAG(r.Context(), name))(r), flow.ScheduledRun(PeriodOf(day), 2)
	run.DAGID, run.QueuedAt = dag.ID, run.RunAfter
	run.ID = Must(r.Term.Apply(r.Context(), &flow.Transitions{NewRuns: []flow.NewRun{{Run: run, Version: dag.Version}}}, nil))(r)[0]
	return &run
}

// ScheduledThrough moves a DAG's schedule on to some days ago.
func (r *Rig) ScheduledThrough(name string, day int) {
	r.Helper()
	dag := Must(r.Store.Snapshots.DAG(r.Context(), name))(r)
	cursor := flow.Cursor{Last: new(PeriodOf(day).Interval), Next: new(PeriodOf(day - 1)), NextVersionID: dag.Version.ID}
	Must(r.Term.Apply(r.Context(), &flow.Transitions{Cursors: map[int64]flow.Cursor{dag.ID: cursor}}, nil))(r)
}

// End finishes a run when it fell due.
func (r *Rig) End(run *flow.Run, state flow.State) {
	r.Helper()
	r.Exec("UPDATE runs SET state = ?, ended_at = run_after WHERE id = ?", state, run.ID)
}

// Attempt gives a run's task an attempt that ended when the run fell due, with a log and perhaps an XCom.
func (r *Rig) Attempt(run *flow.Run, log, returned string) *flow.Attempt {
	r.Helper()
	id := r.Admit(run, "a")
	ending := attemptdb.Ending{Result: flow.Result{Outcome: flow.Success}, LogBytes: int64(len(log)), LogTail: []byte(log)}
	if returned != "" {
		ending.ReturnValue = []byte(returned)
	}
	r.Check(r.Claim(id, 1).Finish(r.Context(), ending))
	r.Exec("UPDATE attempts SET state = 'settled', queued_at = ?, ended_at = ? WHERE id = ?", run.RunAfter, run.RunAfter, id)
	return Must(r.Store.Attempts.Get(r.Context(), id))(r)
}

// Insert stores a row, or a slice of rows.
func (r *Rig) Insert(rows any) {
	r.Helper()
	r.Check(r.DB.Write(r.Context(), func(tx *gorm.DB) error { return tx.Create(rows).Error }))
}
