// Package holddb stores people's holds on tasks.
package holddb

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Store is this package's part of one database.
type Store struct {
	db *sqldb.DB
}

// New makes a Store.
func New(db *sqldb.DB) *Store {
	return &Store{db: db}
}

// OfDAGs gives the holds on some DAGs, by DAG.
func OfDAGs(db *gorm.DB, dagIDs []int64) (map[int64][]flow.Hold, error) {
	holds, err := sqldb.SelectIn[flow.Hold](db, "SELECT * FROM holds WHERE dag_id IN ? ORDER BY id", dagIDs)
	byDAG := map[int64][]flow.Hold{}
	for _, hold := range holds {
		byDAG[hold.DAGID] = append(byDAG[hold.DAGID], hold)
	}
	return byDAG, err
}

// Drop removes holds.
func Drop(tx *gorm.DB, ids []int64) error {
	_, err := sqldb.ExecIn(tx, "DELETE FROM holds WHERE id IN ?", ids)
	return err
}

// Listed is a hold with the name of its DAG.
type Listed struct {
	flow.Hold
	DAGName string
}

// All gives every hold.
func (s *Store) All(ctx context.Context) ([]Listed, error) {
	condition, args := s.db.Caller(ctx).Condition("d.id")
	return sqldb.SelectAll[Listed](s.db.Read(ctx), "SELECT h.*, d.name AS dag_name FROM holds h JOIN dags d ON d.id = h.dag_id WHERE "+
		condition+" ORDER BY d.name, h.logical_date, h.task_id", args...)
}
