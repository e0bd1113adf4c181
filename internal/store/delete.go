package store

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// DeleteRun removes a run with its instances, attempts, XComs and logs, unless a task or a callback of it is under way.
func (s *Store) DeleteRun(ctx context.Context, run *ListedRun) error {
	return s.write(ctx, func(tx *gorm.DB) error { return s.deleteRuns(tx, "run "+run.Name, run.DAGID, "id = ?", run.ID) })
}

// DeleteDAG removes all that is stored of a DAG. One that a file still defines stays, paused and with no history.
func (s *Store) DeleteDAG(ctx context.Context, name string) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		dag, err := findDAG(tx, name)
		if err == nil {
			err = s.deleteRuns(tx, "DAG "+name, dag.ID, "dag_id = ?", dag.ID)
		}
		if err != nil {
			return err
		}
		statements := []string{`UPDATE dags SET paused = TRUE, last_interval_start = NULL, last_interval_end = NULL, next_interval_start = NULL,
			next_interval_end = NULL, next_run_after = NULL, next_version_id = 0 WHERE id = ?`}
		tables := []string{"asset_deliveries", "forecasts", "durations", "holds", "xcom_lookbacks"}
		if dag.Removed {
			statements = []string{"DELETE FROM version_tasks WHERE version_id IN (SELECT id FROM dag_versions WHERE dag_id = ?)", "DELETE FROM dags WHERE id = ?"}
			tables = append(tables, "dag_versions", "dag_tags", "dag_teams", "asset_needs", "asset_outlets", "favorites")
		}
		for _, table := range tables {
			statements = append(statements, "DELETE FROM "+table+" WHERE dag_id = ?")
		}
		// A backfill that reached other DAGs still governs its runs there.
		for _, statement := range append(statements, "DELETE FROM backfills WHERE dag_id = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE backfill_id = backfills.id AND backfill_id <> 0)") {
			if err := tx.Exec(statement, dag.ID).Error; err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) deleteRuns(tx *gorm.DB, subject string, dagID int64, condition string, id int64) error {
	runIDs, err := selectAll[int64](tx, "SELECT id FROM runs WHERE "+condition+" ORDER BY id"+s.forUpdate(), id)
	if err != nil {
		return err
	}
	open, err := runsUnderWay(tx)
	if err != nil {
		return err
	} else if slices.ContainsFunc(open, func(id int64) bool { _, found := slices.BinarySearch(runIDs, id); return found }) {
		return flow.Conflictf("%s has a task or a callback that is still under way; stop its run with `medusa dags stop`, or let it end", subject)
	}
	if err := deleteRunRows(tx, dagID, runIDs); err != nil {
		return err
	}
	return announce(tx, ChangedHistory, 0)
}

// runsUnderWay gives the runs, finished or not, that have a task or a callback which is not settled.
func runsUnderWay(db *gorm.DB) ([]int64, error) {
	return selectAll[int64](db, "SELECT run_id FROM attempts WHERE "+unsettled+" UNION SELECT subject_id FROM outbox WHERE kind = ?", EffectCallback)
}

// deleteRunRows removes runs of one DAG, which the transaction has locked.
func deleteRunRows(tx *gorm.DB, dagID int64, runIDs []int64) error {
	instanceIDs, err := selectIn[int64](tx, "SELECT id FROM instances WHERE run_id IN ?", runIDs)
	if err != nil {
		return err
	}
	ofInstances, err := selectIn[int64](tx, "SELECT id FROM attempts WHERE instance_id IN ?", instanceIDs)
	if err != nil {
		return err
	}
	ofRuns, err := selectIn[int64](tx, "SELECT id FROM attempts WHERE instance_id = 0 AND run_id IN ?", runIDs)
	attemptIDs := append(ofInstances, ofRuns...)
	if err == nil {
		err = deleteLogs(tx, attemptIDs)
	}
	if err == nil {
		_, err = execIn(tx, "DELETE FROM asset_deliveries WHERE dag_id = ? AND run_id IN ?", runIDs, dagID)
	}
	for _, rows := range []struct {
		of  string
		ids []int64
	}{
		{"xcoms WHERE attempt_id", attemptIDs}, {"attempts WHERE id", attemptIDs}, {"instance_notes WHERE instance_id", instanceIDs},
		{"instances WHERE id", instanceIDs}, {"edges WHERE run_id", runIDs}, {"runs WHERE id", runIDs},
	} {
		if err == nil {
			_, err = execIn(tx, "DELETE FROM "+rows.of+" IN ?", rows.ids)
		}
	}
	return err
}
