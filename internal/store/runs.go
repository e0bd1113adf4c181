package store

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Run finds a run by its DAG and its run id.
func (s *Store) Run(ctx context.Context, dag *DAG, name string) (*flow.Run, error) {
	return selectOne[flow.Run](s.read(ctx), flow.NotFoundf("DAG %q has no run %q", dag.Name, name),
		"SELECT * FROM runs WHERE dag_id = ? AND name = ?", dag.ID, name)
}

// Instances gives a run's task instances, by task and map index.
func (s *Store) Instances(ctx context.Context, runID int64) ([]flow.Instance, error) {
	return instancesOf(s.read(ctx), runID)
}

func instancesOf(db *gorm.DB, runID int64) ([]flow.Instance, error) {
	return selectAll[flow.Instance](db, "SELECT * FROM instances WHERE run_id = ? ORDER BY task_id, map_index", runID)
}

// Attempts gives attempts by their ids, in no order.
func (s *Store) Attempts(ctx context.Context, ids []int64) ([]flow.Attempt, error) {
	return selectIn[flow.Attempt](s.read(ctx), "SELECT "+attemptColumns+" FROM attempts WHERE id IN ?", ids)
}

// Attempt gives one attempt.
func (s *Store) Attempt(ctx context.Context, id int64) (*flow.Attempt, error) {
	return selectOne[flow.Attempt](s.read(ctx), flow.NotFoundf("there is no attempt %d", id),
		"SELECT "+attemptColumns+" FROM attempts WHERE id = ?", id)
}

// Trigger makes a manual run on the DAG's live code.
func (s *Store) Trigger(ctx context.Context, dagName string, trigger flow.Trigger) (*flow.Run, error) {
	var run flow.Run
	err := s.write(ctx, func(tx *gorm.DB) error {
		dag, err := findDAG(tx, dagName)
		if err != nil {
			return err
		}
		if dag.Stale {
			return flow.NotFoundf("DAG %q is no longer in the DAG folder", dagName)
		}
		pin, err := currentPin(tx, dag.ID)
		if err != nil {
			return err
		}
		version, err := s.version(tx, pin.VersionID)
		if err != nil {
			return err
		}
		now := flow.Now()
		if run, err = trigger.Run(version, now); err != nil {
			return err
		}
		run.DAGID, run.VersionID, run.DeployID, run.QueuedAt = dag.ID, pin.VersionID, pin.DeployID, now
		if err := insertRun(tx, &run, version); errors.Is(err, gorm.ErrDuplicatedKey) {
			return flow.Conflictf("DAG %q already has a run with the id %q or with its logical date", dagName, run.Name)
		} else if err != nil {
			return err
		}
		return announce(tx, ChangedRun, run.ID)
	})
	return &run, err
}

func insertRun(tx *gorm.DB, run *flow.Run, version *flow.Version) error {
	if err := tx.Create(run).Error; err != nil {
		return err
	}
	return addInstances(tx, run, version.Graph.Nodes)
}

func addInstances(tx *gorm.DB, run *flow.Run, nodes []*flow.Node) error {
	var instances []flow.Instance
	for _, node := range nodes {
		if node.Covers(run.LogicalDate) {
			instances = append(instances, flow.NewInstance(run.ID, node))
		}
	}
	if len(instances) == 0 {
		return nil
	}
	return tx.Create(instances).Error
}
