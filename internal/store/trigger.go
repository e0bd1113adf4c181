package store

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Trigger makes a manual run on the DAG's live code.
func (s *Store) Trigger(ctx context.Context, dagName string, trigger flow.Trigger) (run *flow.Run, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		run, _, err = s.trigger(tx, dagName, trigger, &flow.Run{})
		return err
	})
	return run, err
}

// manualRun gives the run that a trigger asks of a DAG's live code, which is not stored yet.
func (s *Store) manualRun(tx *gorm.DB, dagName string, trigger flow.Trigger) (flow.Run, *flow.Version, error) {
	dag, err := findDAG(tx, dagName)
	if err != nil {
		return flow.Run{}, nil, err
	}
	if dag.Removed {
		return flow.Run{}, nil, flow.NotFoundf("DAG %q is no longer in the DAG folder", dagName)
	}
	pin, err := currentPin(tx, dag.ID)
	if err != nil {
		return flow.Run{}, nil, err
	}
	version, err := s.version(tx, pin.VersionID)
	if err != nil {
		return flow.Run{}, nil, err
	}
	now := flow.Now()
	run, err := trigger.Run(version, now)
	run.DAGID = dag.ID
	run.VersionID = pin.VersionID
	run.DeployID = pin.DeployID
	run.QueuedAt = now
	return run, version, err
}

// trigger makes a run in the scope of another. With its error it gives the run that it has found in its way.
func (s *Store) trigger(tx *gorm.DB, dagName string, trigger flow.Trigger, maker *flow.Run) (made, existing *flow.Run, err error) {
	run, version, err := s.manualRun(tx, dagName, trigger)
	if err != nil {
		return nil, nil, err
	}
	if maker.Kind() != flow.HistoryRun {
		run.Scope = maker.Scope
		run.BackfillID = maker.BackfillID
		run.Name = flow.ScopedName(maker.Scope, run.Name)
	}
	if !flow.ValidName(run.Name) {
		return nil, nil, flow.Invalidf("the run id %q is too long", run.Name)
	}
	err = insertRun(tx, &run, version, nil)
	if errors.Is(err, gorm.ErrDuplicatedKey) {
		existing, err = selectOne[flow.Run](tx, nil, `SELECT * FROM runs WHERE dag_id = ? AND name = ? AND scope = ?
			UNION ALL SELECT * FROM runs WHERE dag_id = ? AND scope = ? AND logical_date = ?`, run.DAGID, run.Name, run.Scope, run.DAGID, run.Scope, run.LogicalDate)
		if err == nil {
			err = flow.Conflictf("DAG %q already has a run with the id %q or with its logical date", dagName, run.Name)
		}
	}
	if err != nil {
		return nil, existing, err
	}
	return &run, nil, announce(tx, ChangedRun, run.ID)
}

// Launch triggers a run for a task, whose attempt must still be going. by names the task.
func (s *Store) Launch(ctx context.Context, attemptID int64, launch flow.Launch, by string) (launched flow.Launched, err error) {
	err = s.whileOpen(ctx, attemptID, func(tx *gorm.DB) error {
		launched, err = s.launch(tx, attemptID, launch, by)
		return err
	})
	return launched, err
}

func (s *Store) launch(tx *gorm.DB, attemptID int64, launch flow.Launch, by string) (flow.Launched, error) {
	maker, err := selectOne[flow.Run](tx, ErrAttemptOver, "SELECT r.scope, r.backfill_id FROM runs r JOIN attempts a ON a.run_id = r.id WHERE a.id = ?", attemptID)
	if err != nil {
		return flow.Launched{}, err
	}
	if dag, err := findDAG(tx, launch.DAGID); err != nil {
		return flow.Launched{}, err
	} else if dag.Paused && launch.FailIfPaused {
		return flow.Launched{}, flow.Invalidf("DAG %q is paused (fail_when_dag_is_paused)", dag.Name)
	}
	by = string([]rune(by)[:min(len([]rune(by)), flow.MaxIDLength)])
	run, existing, err := s.trigger(tx, launch.DAGID, flow.Trigger{Name: launch.RunID, LogicalDate: launch.LogicalDate, Conf: launch.Conf, By: by}, maker)
	if existing == nil {
		if err != nil {
			return flow.Launched{}, err
		}
		return flow.Launched{RunID: run.Name, LogicalDate: run.LogicalDate}, nil
	}
	launched := flow.Launched{RunID: existing.Name, LogicalDate: existing.LogicalDate, Existed: true}
	if !launch.Reset {
		return launched, nil
	}
	edit, err := s.beginEdit(tx, existing.ID)
	if err != nil {
		return launched, err
	}
	cleared, err := edit.clear(Clear{By: by})
	if err == nil {
		_, err = s.followEdges(tx, Clear{}, cleared)
	}
	return launched, err
}
