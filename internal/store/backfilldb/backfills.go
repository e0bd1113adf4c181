// Package backfilldb stores backfills, and tells their progress.
package backfilldb

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// Store is this package's part of one database.
type Store struct {
	db   *sqldb.DB
	dags *dagdb.Store
}

// New makes a Store.
func New(db *sqldb.DB, dags *dagdb.Store) *Store {
	return &Store{db: db, dags: dags}
}

// OfRuns gives, by their ids, the backfills that some runs are in.
func (s *Store) OfRuns(ctx context.Context, runs []flow.Run) (map[int64]*flow.Backfill, error) {
	return ReadOfRuns(s.db.Read(ctx), runs)
}

// ReadOfRuns is OfRuns for a session.
func ReadOfRuns(db *gorm.DB, runs []flow.Run) (map[int64]*flow.Backfill, error) {
	ids := slices.DeleteFunc(sqldb.DistinctIDs(runs, func(run flow.Run) int64 { return run.BackfillID }), func(id int64) bool {
		return id == 0
	})
	backfills, err := sqldb.SelectIn[flow.Backfill](db, "SELECT * FROM backfills WHERE id IN ?", ids)
	byID := map[int64]*flow.Backfill{}
	for i := range backfills {
		byID[backfills[i].ID] = &backfills[i]
	}
	return byID, err
}

// Listed is a backfill with its progress.
type Listed struct {
	flow.Backfill
	DAGName string
	// Runs counts the backfill's runs by state.
	Runs map[flow.State]int `gorm:"-"`
}

// List gives a page of backfills, the latest first. With an id it gives only that backfill.
func (s *Store) List(ctx context.Context, id int64, page paging.Page) ([]Listed, int, error) {
	l := &paging.Listing{Columns: "b.*, d.name AS dag_name", From: "backfills b JOIN dags d ON d.id = b.dag_id", Key: "b.id DESC"}
	paging.WhereSet(l, "b.id = ?", id)
	l.Visible(s.db.Caller(ctx).AsViewer(), "b.dag_id")
	backfills, total, err := paging.List[Listed](ctx, s.db, l, page)
	if err != nil {
		return nil, 0, err
	}
	if id != 0 {
		if total == 0 {
			return nil, 0, flow.NotFoundf("there is no backfill %d", id)
		}
		// This refuses a caller who may see the backfill but lacks the role that the call needs.
		if _, err := s.dags.Get(ctx, backfills[0].DAGName); err != nil {
			return nil, 0, err
		}
	}
	for i := range backfills {
		backfills[i].Runs, err = sqldb.CountStates(s.db.Read(ctx), "runs WHERE "+sqltext.OfBackfill, backfills[i].ID)
		if err != nil {
			return nil, 0, err
		}
	}
	return backfills, total, nil
}

// Summary is a backfill as Airflow's API describes one.
type Summary struct {
	flow.Backfill
	DAGName, DAGTitle, Timezone string
	// CompletedAt is the end of its last run, once all have ended.
	CompletedAt *time.Time
}

// Summaries gives a page of a DAG's backfills. With an id it gives only that backfill.
func (s *Store) Summaries(ctx context.Context, dagName string, id int64, page paging.Page) ([]Summary, int, error) {
	const ofThisBackfill = "backfill_id = b.id AND backfill_id <> 0"
	l := &paging.Listing{
		Columns: "b.*, d.name AS dag_name, " + sqltext.DAGTitle + " AS dag_title, d.timezone, z.ended_at AS completed_at", Key: "b.id",
		From: "backfills b JOIN dags d ON d.id = b.dag_id LEFT JOIN runs z ON z.id = (SELECT id FROM runs WHERE " + ofThisBackfill +
			" ORDER BY ended_at IS NULL DESC, ended_at DESC LIMIT 1)",
		CountFrom: "backfills b JOIN dags d ON d.id = b.dag_id", Orders: map[string]string{"id": "b.id"},
	}
	l.Visible(s.db.Caller(ctx), "b.dag_id")
	paging.WhereSet(l, "d.name = ?", dagName)
	paging.WhereSet(l, "b.id = ?", id)
	return paging.List[Summary](ctx, s.db, l, page)
}

// DAGNames names the DAGs in which a backfill has runs.
func (s *Store) DAGNames(ctx context.Context, id int64) ([]string, error) {
	within, args := s.db.Caller(ctx).Condition("id")
	return sqldb.SelectAll[string](s.db.Read(ctx), "SELECT name FROM dags WHERE "+within+
		" AND id IN (SELECT dag_id FROM runs WHERE "+sqltext.OfBackfill+") ORDER BY name", append(args, id)...)
}
