package store

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// RunBriefs gives those of some runs that still exist.
func (s *Store) RunBriefs(ctx context.Context, runIDs []int64) ([]RunBrief, error) {
	return selectIn[RunBrief](s.read(ctx), selectInOrder+runBriefColumns+" FROM runs r CROSS JOIN dags d WHERE d.id = r.dag_id AND r.id IN ?", runIDs)
}

// UnsoundParents gives the runs that some runs of real history have edges to, and that have not succeeded.
func (s *Store) UnsoundParents(ctx context.Context, runIDs []int64) ([]int64, error) {
	return selectIn[int64](s.read(ctx), selectInOrder+`DISTINCT p.id FROM edges e CROSS JOIN dags o CROSS JOIN runs p
		WHERE e.run_id IN ? AND o.name = e.parent_dag AND p.dag_id = o.id AND p.scope = 0 AND p.logical_date = e.parent_date AND p.state <> 'success'`, runIDs)
}

// FailedInstance is a Failure with what tells it from an earlier one of the same instance.
type FailedInstance struct {
	Failure
	// Round rises when a person reruns the instance.
	Round int
	Wait  reasons.Reason `gorm:"embedded;embeddedPrefix:wait_"`
}

// FailuresIn gives the instances of some runs that have failed by themselves, whatever became of the runs.
func (s *Store) FailuresIn(ctx context.Context, runIDs []int64) ([]FailedInstance, error) {
	return selectIn[FailedInstance](s.read(ctx), selectInOrder+runBriefColumns+`, i.task_id, i.map_index, i.attempt_id, i.ended_at,
		i.max_tries - i.interruptions AS round, i.wait_code, i.wait_text FROM runs r CROSS JOIN dags d CROSS JOIN instances i
		WHERE r.id IN ? AND d.id = r.dag_id AND i.run_id = r.id AND i.wait_code <> '`+string(reasons.EndFailFast)+`'
		AND (i.state = 'failed' OR i.state = 'upstream_failed' AND i.wait_code = '`+string(reasons.EndMapping)+"') ORDER BY i.id DESC", runIDs)
}

// WaitingTask is a task with instances or attempts that no worker has. A DAG's callback has no TaskID.
type WaitingTask struct {
	VersionID     int64
	TaskID, Queue string
}

// WaitingTasks gives them, with no Queue for one that has no attempt yet.
func (s *Store) WaitingTasks(ctx context.Context) ([]WaitingTask, error) {
	ready, err := selectAll[WaitingTask](s.read(ctx), selectInOrder+`DISTINCT r.version_id, i.task_id FROM instances i CROSS JOIN runs r
		WHERE r.id = i.run_id AND i.state = 'scheduled' AND `+unsound)
	if err != nil {
		return nil, err
	}
	unclaimed, err := selectAll[WaitingTask](s.read(ctx), `SELECT DISTINCT r.version_id, COALESCE(i.task_id, '') AS task_id, a.queue
		FROM attempts a JOIN runs r ON r.id = a.run_id LEFT JOIN instances i ON i.id = a.instance_id
		WHERE a.state IN ('queued', 'claimed', 'running') AND a.worker_id = 0`)
	return append(ready, unclaimed...), err
}
