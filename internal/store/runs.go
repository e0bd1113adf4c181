package store

import (
	"context"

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

// insertRun makes a run with its instances. selected is nil unless it is of a partial backfill.
func insertRun(tx *gorm.DB, run *flow.Run, version *flow.Version, selected map[string]bool) error {
	if err := tx.Create(run).Error; err != nil {
		return err
	}
	return addInstances(tx, run, version.Graph.Nodes, selected)
}

func addInstances(tx *gorm.DB, run *flow.Run, nodes []*flow.Node, selected map[string]bool) error {
	var instances []flow.Instance
	for _, node := range nodes {
		instances = append(instances, run.InstancesOf(node, selected == nil || selected[node.ID])...)
	}
	return inBatches(instances, func(batch []flow.Instance) error { return tx.Create(batch).Error })
}

// Busy reports whether any run is unfinished, any callback has yet to end, or any mail has yet to be tried.
// With adHocOnly, no other kind of run counts.
func (s *Store) Busy(ctx context.Context, adHocOnly bool) (bool, error) {
	found, err := selectOne[int](s.read(ctx), nil, `SELECT 1 FROM runs WHERE state IN ('queued', 'running') AND (ad_hoc_task <> '' OR NOT ?)
		UNION ALL SELECT 1 FROM outbox WHERE kind = ? OR (kind = ? AND tries = 0) LIMIT 1`, adHocOnly, EffectCallback, EffectMail)
	return found != nil, err
}
