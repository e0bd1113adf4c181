package retention

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// briefRun begins a query for runs that leaves out the columns which can be large.
const briefRun = `SELECT id, dag_id, name, scope, backfill_id, type, state, version_id, deploy_id,
	logical_date, interval_start, interval_end, run_after, queued_at, ended_at, revision FROM runs WHERE `

var errReopened = errors.New("a run has been made or cleared since its needs were read")

func expired(run *flow.Run, before time.Time) bool {
	if run.EndedAt == nil { // an imported run may have no end
		return run.State.Done() && run.RunAfter.Before(before) && run.QueuedAt.Before(before)
	}
	return run.State.Done() && run.RunAfter.Before(before) && run.EndedAt.Before(before)
}

func (c *cleaner) cleanRuns(ctx context.Context, before time.Time) error {
	const tries = 3
	needs, err := c.store.readNeeds(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(c.dags)) {
		// A DAG that people keep changing is left for the next time.
		for range tries {
			err := c.cleanRunsOf(ctx, c.dags[id], before, needs)
			if err == nil {
				break
			}
			if !errors.Is(err, errReopened) {
				return err
			}
			needs, err = c.store.readNeeds(ctx)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cleaner) cleanRunsOf(ctx context.Context, dag dagdb.Row, before time.Time, needs *needs) error {
	var needed func(*flow.Run) bool
	kept := 0
	last := flow.Run{RunAfter: time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC)} // This is the first day that MySQL has.
	for {
		runs, err := sqldb.SelectAll[flow.Run](c.store.db.Read(ctx),
			briefRun+"dag_id = ? AND run_after >= ? AND run_after < ? AND (run_after > ? OR id > ?) ORDER BY run_after, id LIMIT ?",
			dag.ID, flow.Instant(last.RunAfter), before, flow.Instant(last.RunAfter), last.ID, c.Batch)
		if err != nil || len(runs) == 0 {
			c.done.Needed += kept
			return err
		}
		last = runs[len(runs)-1]
		runs = slices.DeleteFunc(runs, func(run flow.Run) bool { return !expired(&run, before) })
		if needed == nil {
			needed, err = needs.testFor(ctx, c.store, dag, before)
			if err != nil {
				return err
			}
		}
		parents, err := parentsOfKeptRuns(c.store.db.Read(ctx), dag.Name, runs, before)
		if err != nil {
			return err
		}
		old := len(runs)
		runs = slices.DeleteFunc(runs, func(run flow.Run) bool { return needed(&run) || parents[run.ID] })
		kept += old - len(runs)
		if err := c.removeRuns(ctx, dag, runs, needs); err != nil {
			return err
		}
	}
}

// parentsOfKeptRuns picks the runs that an edge from an unexpired run leads to, so that the unexpired run can still be rerun.
func parentsOfKeptRuns(db *gorm.DB, dagName string, runs []flow.Run, before time.Time) (map[int64]bool, error) {
	type child struct {
		Run        flow.Run `gorm:"embedded"`
		ParentDate time.Time
	}
	dated := slices.DeleteFunc(slices.Clone(runs), func(run flow.Run) bool { return run.LogicalDate == nil })
	parents := map[int64]bool{}
	err := sqldb.InBatches(dated, func(batch []flow.Run) error {
		children, err := sqldb.SelectAll[child](db, dialect.SelectInOrder+
			`DISTINCT e.parent_date, r.scope, r.state, r.run_after, r.queued_at, r.ended_at FROM edges e CROSS JOIN runs r
			WHERE r.id = e.run_id AND e.parent_dag = ? AND e.parent_date IN ?`, dagName, sqldb.Collect(batch, func(run flow.Run) time.Time {
			return flow.Instant(*run.LogicalDate)
		}))
		for _, child := range slices.DeleteFunc(children, func(child child) bool { return expired(&child.Run, before) }) {
			for _, run := range batch {
				if run.Scope == child.Run.Scope && run.LogicalDate.Equal(child.ParentDate) {
					parents[run.ID] = true
				}
			}
		}
		return err
	})
	return parents, err
}

// removeRuns gives each transaction whole runs, which together have about a batch of task instances.
func (c *cleaner) removeRuns(ctx context.Context, dag dagdb.Row, runs []flow.Run, needs *needs) error {
	const count = "SELECT run_id, COUNT(*) AS instances FROM instances WHERE run_id IN ? GROUP BY run_id"
	sizes, err := sqldb.SelectIn[struct{ RunID, Instances int64 }](c.store.db.Read(ctx), count, sqldb.Collect(runs, runID))
	if err != nil {
		return err
	}
	size := map[int64]int{}
	for _, row := range sizes {
		size[row.RunID] = int(row.Instances)
	}
	for len(runs) > 0 {
		n, instances := 1, size[runs[0].ID]
		for ; n < len(runs) && instances+size[runs[n].ID] <= c.Batch; n++ {
			instances += size[runs[n].ID]
		}
		if err := c.removeBatch(ctx, dag, runs[:n], needs); err != nil {
			return err
		}
		runs = runs[n:]
		c.done.Runs += n
		c.done.Instances += instances
	}
	return nil
}

func (c *cleaner) removeBatch(ctx context.Context, dag dagdb.Row, runs []flow.Run, needs *needs) error {
	if c.DryRun {
		c.pretend(runs)
		return nil
	}
	return c.remove(ctx, func(tx *gorm.DB) error { return c.removeUnchanged(tx, dag, runs, needs) })
}

// pretend notes the runs that a dry run would have removed.
func (c *cleaner) pretend(runs []flow.Run) {
	for _, run := range runs {
		c.gone[run.ID] = true
		c.freed[reference{"version_id", run.VersionID}]++
		c.freed[reference{"deploy_id", run.DeployID}]++
		c.freed[reference{"backfill_id", run.BackfillID}]++
	}
}

// removeUnchanged takes the lock that a person's change takes, so a run is either cleared and kept, or gone whole.
func (c *cleaner) removeUnchanged(tx *gorm.DB, dag dagdb.Row, runs []flow.Run, needs *needs) error {
	ids := slices.Sorted(slices.Values(sqldb.Collect(runs, runID)))
	locked, err := sqldb.SelectIn[flow.Run](tx,
		"SELECT id, revision FROM runs WHERE id IN ? ORDER BY id"+c.store.db.Dialect.ForUpdate(), ids)
	if err != nil {
		return err
	}
	if !maps.Equal(revisions(locked), revisions(runs)) {
		return errReopened
	}
	if err := needs.checkUnchanged(tx, dag); err != nil {
		return err
	}
	return deleteRunRows(tx, dag.ID, ids)
}

func runID(run flow.Run) int64 { return run.ID }

func revisions(runs []flow.Run) map[int64]int64 {
	byID := make(map[int64]int64, len(runs))
	for _, run := range runs {
		byID[run.ID] = run.Revision
	}
	return byID
}
