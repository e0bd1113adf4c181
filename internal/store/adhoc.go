package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// keptStreamAttempts bounds the history, and so the logs, of a stream that dies again and again.
const keptStreamAttempts = 10

// RunAdHoc makes a run of one task alone, in a scope of its own. With stream it starts a streaming task.
func (s *Store) RunAdHoc(ctx context.Context, dagName, taskID string, trigger flow.Trigger, stream bool) (run flow.Run, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		var version *flow.Version
		run, version, err = s.manualRun(tx, dagName, trigger)
		if err != nil {
			return err
		}
		switch node := version.Graph.Node(taskID); {
		case node == nil:
			return flow.NotFoundf("DAG %q has no task %q", dagName, taskID)
		case node.Streaming && !stream:
			return flow.Invalidf("%s is a streaming task; `medusa streams start` starts it", taskID)
		case stream && !node.Streaming:
			return flow.Invalidf("%s is not a streaming task; mark it with medusa.streaming, or use `medusa tasks run`", taskID)
		case stream:
			if err := s.refuseSecondStream(tx, run.DAGID, taskID); err != nil {
				return err
			}
			run.LogicalDate = nil
			run.IntervalStart = nil
			run.IntervalEnd = nil
		}
		// Its scope comes from its id, and until then it must not take a date of real history.
		date := run.LogicalDate
		kind := map[bool]flow.RunType{false: "adhoc", true: "stream"}[stream]
		run.AdHocTask = taskID
		run.LogicalDate = nil
		run.RunAfter = run.QueuedAt
		run.Name = flow.RunName(kind, run.QueuedAt)
		if err := insertRun(tx, &run, version, nil); err != nil {
			return err
		}
		run.Scope, run.LogicalDate = flow.AdHocScope(run.ID), date
		if err := tx.Exec("UPDATE runs SET scope = ?, logical_date = ? WHERE id = ?", run.Scope, date, run.ID).Error; err != nil {
			return err
		}
		return announce(tx, ChangedRun, run.ID)
	})
	return run, err
}

// refuseSecondStream also waits out the attempt of one that has been stopped, so that two never overlap.
func (s *Store) refuseSecondStream(tx *gorm.DB, dagID int64, taskID string) error {
	if _, err := selectOne[int64](tx, nil, "SELECT id FROM dags WHERE id = ?"+s.forUpdate(), dagID); err != nil {
		return err
	}
	other, err := selectOne[flow.Run](tx, nil, `SELECT * FROM runs WHERE dag_id = ? AND scope < 0 AND ad_hoc_task = ? AND (state IN ('queued', 'running')
		OR id IN (SELECT run_id FROM attempts WHERE state IN ('claimed', 'running') AND callback = ''))`, dagID, taskID)
	switch {
	case other == nil:
		return err
	case other.State.Done():
		return flow.Conflictf("the stream %s is still stopping; try again in a moment", taskID)
	default:
		return flow.Conflictf("the stream %s is running already, as %s", taskID, other.Name)
	}
}

// StopStream ends a streaming task's run.
func (s *Store) StopStream(ctx context.Context, dag *DAG, taskID, by string) (*flow.Run, error) {
	run, err := selectOne[flow.Run](s.read(ctx), flow.NotFoundf("no stream %s of DAG %s is running", taskID, dag.Name),
		"SELECT * FROM runs WHERE dag_id = ? AND scope < 0 AND ad_hoc_task = ? AND name LIKE 'stream%' AND state IN ('queued', 'running')", dag.ID, taskID)
	if err == nil {
		_, err = s.editRuns(ctx, []int64{run.ID}, false, func(e *runEdit) ([]flow.Instance, error) {
			return nil, e.endRun(flow.Success, reasons.StreamStopped.With(by))
		})
	}
	return run, err
}

// Streams gives the instance of each stream that has not been stopped.
func (s *Store) Streams(ctx context.Context) ([]ListedInstance, error) {
	instances, err := selectAll[flow.Instance](s.read(ctx), `SELECT i.* FROM runs r JOIN instances i ON i.run_id = r.id
		WHERE r.state IN ('queued', 'running') AND r.ad_hoc_task <> '' AND r.name LIKE 'stream%' ORDER BY r.id`)
	if err != nil {
		return nil, err
	}
	return s.surround(ctx, instances)
}

func pruneStreams(tx *gorm.DB, admitted []flow.Admission) error {
	for _, admission := range admitted {
		if admission.Spec == nil || !admission.Spec.Streaming {
			continue
		}
		old, err := selectAll[int64](tx, "SELECT id FROM attempts WHERE instance_id = ? AND state = 'settled' AND try_number <= ?",
			admission.Attempt.InstanceID, admission.Attempt.TryNumber-keptStreamAttempts)
		if err == nil {
			err = deleteLogs(tx, old)
		}
		if err == nil {
			_, err = execIn(tx, "DELETE FROM attempts WHERE id IN ?", old)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
