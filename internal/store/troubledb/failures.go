// Package troubledb finds failures, and the runs that they hold up, across all DAGs.
package troubledb

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// Store is this package's part of one database.
type Store struct {
	db *sqldb.DB
}

// New makes a Store.
func New(db *sqldb.DB) *Store {
	return &Store{db: db}
}

// RunBrief is what a page across DAGs needs to name a run.
type RunBrief struct {
	RunID, DAGID, VersionID int64
	DAGName, RunName        string
	LogicalDate             *time.Time
	RunAfter                time.Time
}

const runBriefColumns = "r.id AS run_id, r.dag_id, r.version_id, d.name AS dag_name, r.name AS run_name, r.logical_date, r.run_after"

// RunBriefs gives the briefs of the runs that still exist.
func (s *Store) RunBriefs(ctx context.Context, runIDs []int64) ([]RunBrief, error) {
	return sqldb.SelectIn[RunBrief](s.db.Read(ctx),
		dialect.SelectInOrder+runBriefColumns+" FROM runs r CROSS JOIN dags d WHERE d.id = r.dag_id AND r.id IN ?", runIDs)
}

// RunStanding is a run's state, with the revision that tells whether a person has changed the run.
type RunStanding struct {
	ID, Revision int64
	State        flow.State
}

// RunStandings gives those of the runs that still exist.
func (s *Store) RunStandings(ctx context.Context, runIDs []int64) ([]RunStanding, error) {
	return sqldb.SelectIn[RunStanding](s.db.Read(ctx), "SELECT id, revision, state FROM runs WHERE id IN ?", sqldb.Distinct(runIDs))
}

// Failure is a task instance that has failed.
type Failure struct {
	RunBrief
	TaskID    string
	MapIndex  int
	AttemptID int64
	EndedAt   *time.Time
}

// Failures gives the latest unresolved failures.
func (s *Store) Failures(ctx context.Context, limit int) ([]Failure, error) {
	within, args := s.db.Caller(ctx).Condition("d.id")
	return sqldb.SelectAll[Failure](s.db.Read(ctx),
		dialect.SelectInOrder+runBriefColumns+`, i.task_id, i.map_index, i.attempt_id, i.ended_at
		FROM instances i CROSS JOIN runs r CROSS JOIN dags d WHERE r.id = i.run_id AND d.id = r.dag_id AND NOT d.stale
		AND `+sqltext.Unresolved+" AND "+within+
			" ORDER BY i.id DESC LIMIT ?", append(args, limit)...)
}

// CountFailures counts the unresolved failures of some DAGs.
func (s *Store) CountFailures(ctx context.Context, dagIDs []int64) (map[int64]int, error) {
	type count struct {
		DAGID int64
		Total int
	}
	rows, err := sqldb.SelectIn[count](s.db.Read(ctx), dialect.SelectInOrder+`r.dag_id, COUNT(*) AS total
		FROM runs r CROSS JOIN `+sqltext.InstancesOfRun+` WHERE i.run_id = r.id AND r.dag_id IN ?
		AND r.`+sqltext.InHistory+" AND r.state <> 'success' AND i.state = 'failed' GROUP BY r.dag_id", dagIDs)
	counts := map[int64]int{}
	for _, row := range rows {
		counts[row.DAGID] = row.Total
	}
	return counts, err
}

// FailedInstance is a Failure with what tells it from an earlier failure of the same instance.
type FailedInstance struct {
	Failure
	// Round rises when a person reruns the instance.
	Round int
	Wait  reasons.Reason `gorm:"embedded;embeddedPrefix:wait_"`
}

// FailuresIn gives the instances of some runs that have failed by themselves, whatever became of the runs.
func (s *Store) FailuresIn(ctx context.Context, runIDs []int64) ([]FailedInstance, error) {
	return sqldb.SelectIn[FailedInstance](s.db.Read(ctx),
		dialect.SelectInOrder+runBriefColumns+`, i.task_id, i.map_index, i.attempt_id, i.ended_at,
		i.max_tries - i.interruptions AS round, i.wait_code, i.wait_text
		FROM runs r CROSS JOIN dags d CROSS JOIN `+sqltext.InstancesOfRun+`
		WHERE r.id IN ? AND d.id = r.dag_id AND i.run_id = r.id AND i.wait_code <> '`+string(reasons.EndFailFast)+`'
		AND (i.state = 'failed' OR i.state = 'upstream_failed' AND i.wait_code = '`+string(reasons.EndMapping)+"') ORDER BY i.id DESC",
		runIDs)
}

// WaitingEdge is an edge of real history from a run that has not succeeded, with that run.
type WaitingEdge struct {
	RunBrief
	TaskID      string
	ParentRunID int64
	ParentTask  string
}

// WaitingEdges gives the waiting edges that lead to some runs.
func (s *Store) WaitingEdges(ctx context.Context, parentRunIDs []int64) (edges []WaitingEdge, err error) {
	within, args := s.db.Caller(ctx).Condition("d.id")
	err = sqldb.InBatches(parentRunIDs, func(batch []int64) error {
		found, err := sqldb.SelectAll[WaitingEdge](s.db.Read(ctx),
			dialect.SelectInOrder+runBriefColumns+`, e.task_id, e.parent_task, p.id AS parent_run_id
			FROM runs p CROSS JOIN dags o CROSS JOIN edges e CROSS JOIN runs r CROSS JOIN dags d
			WHERE p.id IN ? AND o.id = p.dag_id AND e.parent_dag = o.name AND e.parent_date = p.logical_date AND r.id = e.run_id
			AND d.id = r.dag_id
			AND r.state <> 'success' AND r.`+sqltext.InHistory+" AND "+within, append([]any{batch}, args...)...)
		edges = append(edges, found...)
		return err
	})
	return edges, err
}

// UnsuccessfulParents gives the runs that some runs of real history have edges to, and that have not succeeded.
func (s *Store) UnsuccessfulParents(ctx context.Context, runIDs []int64) ([]int64, error) {
	return sqldb.SelectIn[int64](s.db.Read(ctx), dialect.SelectInOrder+`DISTINCT p.id FROM edges e CROSS JOIN dags o CROSS JOIN runs p
		WHERE e.run_id IN ? AND o.name = e.parent_dag AND p.dag_id = o.id AND p.`+sqltext.InHistoryByDate+`
		AND p.logical_date = e.parent_date AND p.state <> 'success'`, runIDs)
}

// OverdueRuns gives unfinished scheduled runs of active DAGs that fell due before a time, the oldest first.
func (s *Store) OverdueRuns(ctx context.Context, before time.Time, limit int) ([]RunBrief, error) {
	within, args := s.db.Caller(ctx).Condition("d.id")
	// Left to its statistics, MySQL may go through all of history in the wanted order. SQLite takes the hint for a comment.
	return sqldb.SelectAll[RunBrief](s.db.Read(ctx), dialect.SelectInOrder+runBriefColumns+`
		FROM runs r /*! FORCE INDEX (runs_by_state) */ CROSS JOIN dags d WHERE d.id = r.dag_id AND `+within+`
		AND r.state IN ('queued', 'running') AND r.type = 'scheduled' AND r.backfill_id = 0 AND NOT d.paused AND NOT d.stale
		AND r.run_after < ?
		ORDER BY r.run_after LIMIT ?`, append(args, flow.Instant(before), limit)...)
}
