package store

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// BackfillStanding is a backfill as Airflow tells of one.
type BackfillStanding struct {
	flow.Backfill
	DAGName, DAGTitle, Timezone string
	// CompletedAt is the end of its last run, once all have ended.
	CompletedAt *time.Time
}

// ListBackfills gives a page of a DAG's backfills, or with an id that one alone.
func (s *Store) ListBackfills(ctx context.Context, dagName string, id int64, page Page) ([]BackfillStanding, int, error) {
	const ofIt = "backfill_id = b.id AND backfill_id <> 0"
	l := &listing{
		columns: "b.*, d.name AS dag_name, " + dagTitle + " AS dag_title, d.timezone, z.ended_at AS completed_at", key: "b.id",
		from: "backfills b JOIN dags d ON d.id = b.dag_id LEFT JOIN runs z ON z.id = (SELECT id FROM runs WHERE " + ofIt +
			" ORDER BY ended_at IS NULL DESC, ended_at DESC LIMIT 1)",
		countFrom: "backfills b JOIN dags d ON d.id = b.dag_id", orders: map[string]string{"id": "b.id"},
	}
	l.inPurview(ctx, "b.dag_id")
	whereSet(l, "d.name = ?", dagName)
	whereSet(l, "b.id = ?", id)
	return list[BackfillStanding](ctx, s, l, page)
}
