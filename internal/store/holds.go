package store

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func holdsOf(db *gorm.DB, dagIDs []int64) (map[int64][]flow.Hold, error) {
	holds, err := selectIn[flow.Hold](db, "SELECT * FROM holds WHERE dag_id IN ? ORDER BY id", dagIDs)
	byDAG := map[int64][]flow.Hold{}
	for _, hold := range holds {
		byDAG[hold.DAGID] = append(byDAG[hold.DAGID], hold)
	}
	return byDAG, err
}

func dropHolds(tx *gorm.DB, ids []int64) error {
	_, err := execIn(tx, "DELETE FROM holds WHERE id IN ?", ids)
	return err
}

// ListedHold is a hold with the name of its DAG.
type ListedHold struct {
	flow.Hold
	DAGName string
}

// Holds gives all that stand.
func (s *Store) Holds(ctx context.Context) ([]ListedHold, error) {
	condition, args := inPurview(ctx, "d.id")
	return selectAll[ListedHold](s.read(ctx), "SELECT h.*, d.name AS dag_name FROM holds h JOIN dags d ON d.id = h.dag_id WHERE "+
		condition+" ORDER BY d.name, h.logical_date, h.task_id", args...)
}

// PutHolds stores holds on one DAG, each in place of any on the same task and date.
func (s *Store) PutHolds(ctx context.Context, dagID int64, holds []flow.Hold) error {
	_, err := s.changeHolds(ctx, dagID, holds, func(old flow.Hold) bool {
		return slices.ContainsFunc(holds, func(hold flow.Hold) bool {
			return hold.TaskID == old.TaskID && valueOf(hold.LogicalDate).Equal(valueOf(old.LogicalDate))
		})
	})
	return err
}

// ReleaseHolds removes those of a DAG that match, and gives them.
func (s *Store) ReleaseHolds(ctx context.Context, dagID int64, match func(flow.Hold) bool) ([]flow.Hold, error) {
	return s.changeHolds(ctx, dagID, nil, match)
}

func (s *Store) changeHolds(ctx context.Context, dagID int64, added []flow.Hold, drop func(flow.Hold) bool) (dropped []flow.Hold, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		standing, err := holdsOf(tx, []int64{dagID})
		if err != nil {
			return err
		}
		dropped = slices.DeleteFunc(standing[dagID], func(hold flow.Hold) bool { return !drop(hold) })
		if err := dropHolds(tx, collect(dropped, func(hold flow.Hold) int64 { return hold.ID })); err != nil {
			return err
		}
		if err := inBatches(slices.Clone(added), func(batch []flow.Hold) error { return tx.Create(batch).Error }); err != nil {
			return err
		}
		// A plan that was made before the hold must not start what it holds.
		if err := tx.Exec("UPDATE runs SET revision = revision + 1 WHERE dag_id = ? AND state IN ('queued', 'running')", dagID).Error; err != nil {
			return err
		}
		err = tx.Exec("INSERT INTO inbox (kind, subject_id) SELECT ?, id FROM runs WHERE dag_id = ? AND state IN ('queued', 'running')", ChangedRun, dagID).Error
		if err != nil {
			return err
		}
		return announce(tx, ChangedDAG, dagID)
	})
	return dropped, err
}
