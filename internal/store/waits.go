package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// StartWaiting lets the scheduler watch the condition of an attempt that was being prepared. A Launch is carried
// out in the same transaction, so that it happens once. by names the task.
func (t *Term) StartWaiting(ctx context.Context, attemptID int64, condition flow.Condition, by string, description flow.Description) error {
	err := t.lead(ctx, func(tx *gorm.DB) error {
		err := matchedOr(tx.Exec("UPDATE attempts SET started_at = ? WHERE id = ? AND state = 'preparing'", flow.Now(), attemptID), ErrAttemptOver)
		if err != nil {
			return err
		}
		if condition.Launch == nil {
			if err := t.describe(tx, attemptID, description); err != nil {
				return err
			}
			return waitFor(tx, attemptID, condition)
		}
		launch := *condition.Launch
		launched, err := t.launch(tx, attemptID, launch, by)
		if err != nil {
			return err
		}
		link := map[string]string{flow.LinkTriggeredDAG: flow.RunPage(launch.DAGID, launched.RunID)}
		if err := t.describe(tx, attemptID, description.WithLinks(link)); err != nil {
			return err
		}
		return followLaunch(tx, attemptID, launch, launched)
	})
	if errors.Is(err, ErrAttemptOver) {
		return nil
	}
	return err
}

func waitFor(tx *gorm.DB, attemptID int64, condition flow.Condition) error {
	text, err := json.Marshal(condition)
	if err != nil {
		return err
	}
	if err := tx.Exec("UPDATE attempts SET state = 'waiting', waits_for = ? WHERE id = ?", string(text), attemptID).Error; err != nil {
		return err
	}
	return announce(tx, ChangedAttempt, attemptID)
}

// followLaunch ends the attempt that has triggered a run, or lets it wait for that run.
func followLaunch(tx *gorm.DB, attemptID int64, launch flow.Launch, launched flow.Launched) error {
	result := flow.Result{Outcome: flow.Success, Message: reasons.RunTriggered.With(launched.RunID, launch.DAGID)}
	if launched.Existed && !launch.Reset {
		text := reasons.RunExists.With(launch.DAGID, launched.RunID)
		if !launch.SkipExisting {
			return flow.Conflictf("%s; set reset_dag_run or skip_when_already_exists", text)
		}
		return endUnclaimed(tx, attemptID, flow.AttemptPreparing, flow.Result{Outcome: flow.Skipped, Message: text}, "")
	}
	name, _ := json.Marshal(launched.RunID) // a string always marshals
	if err := putXCom(tx, attemptID, flow.Push{Key: "trigger_run_id", Value: name}); err != nil {
		return err
	}
	if !launch.Wait {
		return endUnclaimed(tx, attemptID, flow.AttemptPreparing, result, "")
	}
	return waitFor(tx, attemptID, flow.Condition{
		External: &flow.External{DAGID: launch.DAGID, RunID: launched.RunID, Allowed: launch.Allowed, Failed: launch.Failed},
	})
}

func concludeAttempts(tx *gorm.DB, attempts []flow.Attempt) error {
	for _, attempt := range attempts {
		if err := endUnclaimed(tx, attempt.ID, flow.AttemptWaiting, attempt.Result, ""); errors.Is(err, ErrAttemptOver) {
			return fmt.Errorf("%w: an attempt is no longer waiting", ErrStale)
		} else if err != nil {
			return err
		}
	}
	return settleAttempts(tx, collect(attempts, func(attempt flow.Attempt) int64 { return attempt.ID }))
}

// AwaitedCondition gives what the latest attempt of a run's task has waited for, or nil.
func (s *Store) AwaitedCondition(ctx context.Context, runID int64, taskID string) (*flow.Condition, error) {
	attempt, err := selectOne[flow.Attempt](s.read(ctx), nil, `SELECT a.waits_for FROM instances i JOIN attempts a ON a.id = i.attempt_id
		WHERE i.run_id = ? AND i.task_id = ? AND a.waits_for IS NOT NULL ORDER BY a.id DESC LIMIT 1`, runID, taskID)
	return valueOf(attempt).WaitsFor, err
}

// findRun gives nil if there is none. A run id needs no scope, as it is unique across them.
func findRun(db *gorm.DB, query flow.RunQuery) (*flow.Run, error) {
	const runs = "SELECT r.* FROM runs r JOIN dags d ON d.id = r.dag_id WHERE d.name = ? AND "
	switch {
	case query.RunID != "":
		return selectOne[flow.Run](db, nil, runs+"r.name = ?", query.DAGID, query.RunID)
	case query.LogicalDate == nil:
		return nil, flow.Invalidf("a run is found by its id or by its logical date")
	case query.Before:
		return selectOne[flow.Run](db, nil, runs+"r.scope = ? AND r.logical_date < ? AND r.type <> 'manual' ORDER BY r.logical_date DESC LIMIT 1",
			query.DAGID, query.Scope, flow.Instant(*query.LogicalDate))
	default:
		return selectOne[flow.Run](db, nil, runs+"r.scope = ? AND r.logical_date = ? AND r.ad_hoc_task = ''", query.DAGID, query.Scope, flow.Instant(*query.LogicalDate))
	}
}

// FindRun gives the run that a query names, or nil.
func (s *Store) FindRun(ctx context.Context, query flow.RunQuery) (*flow.Run, error) {
	return findRun(s.read(ctx), query)
}

// ObserveRun looks for a run that a sensor waits for.
func (s *Store) ObserveRun(ctx context.Context, query flow.RunQuery) (*flow.ObservedRun, error) {
	run, err := findRun(s.read(ctx), query)
	if run == nil {
		return &flow.ObservedRun{}, err
	}
	states, err := s.TaskStates(ctx, []int64{run.ID})
	return &flow.ObservedRun{RunID: run.ID, Revision: run.Revision, LogicalDate: run.LogicalDate, State: run.State, States: states[run.ID]}, err
}

// RunStates answers a task that asks how a run stands.
func (s *Store) RunStates(ctx context.Context, query flow.RunQuery) (*flow.RunStates, error) {
	answer := &flow.RunStates{Instances: []flow.InstanceState{}}
	dag, err := s.FindDAG(ctx, query.DAGID)
	if dag == nil {
		return answer, err
	}
	answer.Groups = dag.Groups
	run, err := findRun(s.read(ctx), query)
	if run == nil {
		return answer, err
	}
	instances, err := s.Instances(ctx, run.ID)
	answer.RunID, answer.State = run.Name, run.State
	answer.Instances = collect(instances, func(i flow.Instance) flow.InstanceState {
		return flow.InstanceState{TaskID: i.TaskID, MapIndex: i.MapIndex, State: i.State, TryNumber: i.TryNumber, EndedAt: i.EndedAt}
	})
	return answer, err
}
