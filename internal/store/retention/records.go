package retention

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

func (c *cleaner) cleanAudit(ctx context.Context, before time.Time) error {
	return c.eachOlder(ctx, before, "SELECT id, dag_id, created_at FROM audit WHERE id > ? ORDER BY id LIMIT ?", func(rows []aged) error {
		rows = slices.DeleteFunc(rows, func(row aged) bool { return !c.covers(row.DAGID) })
		return c.removeRows(ctx, &c.done.Audit, sqldb.Collect(rows, aged.id), "DELETE FROM audit WHERE id IN ?")
	})
}

// cleanBackfills removes the backfills that have no run left.
func (c *cleaner) cleanBackfills(ctx context.Context, before time.Time) error {
	return c.eachOlder(ctx, before, "SELECT id, dag_id, created_at FROM backfills WHERE id > ? ORDER BY id LIMIT ?",
		func(rows []aged) error {
			var ids []int64
			for _, row := range rows {
				used, err := c.hasRuns(c.store.db.Read(ctx), "backfill_id", row.ID)
				if err != nil {
					return err
				}
				if !used && c.covers(row.DAGID) {
					ids = append(ids, row.ID)
				}
			}
			return c.removeRows(ctx, &c.done.Backfills, ids, "DELETE FROM backfills WHERE id IN ?")
		})
}

// cleanAssetEvents keeps the latest event of each asset and alias. It also keeps an event that a DAG has yet to take, or
// that a remaining run has taken.
func (c *cleaner) cleanAssetEvents(ctx context.Context, before time.Time) error {
	if c.DAGs != nil {
		return nil
	}
	return c.eachOlder(ctx, before, "SELECT id, created_at FROM asset_events WHERE id > ? ORDER BY id LIMIT ?", func(rows []aged) error {
		ids := sqldb.Collect(rows, aged.id)
		kept, err := latestEventsLike(c.store.db.Read(ctx), ids)
		if err != nil {
			return err
		}
		deliveries, err := sqldb.SelectIn[struct{ EventID, RunID int64 }](c.store.db.Read(ctx),
			"SELECT event_id, run_id FROM asset_deliveries WHERE event_id IN ?", ids)
		if err != nil {
			return err
		}
		for _, delivery := range deliveries {
			if !c.gone[delivery.RunID] {
				kept = append(kept, delivery.EventID)
			}
		}
		return c.removeRows(ctx, &c.done.AssetEvents, without(ids, kept),
			"DELETE FROM asset_event_keys WHERE event_id IN ?", "DELETE FROM asset_events WHERE id IN ?")
	})
}

// latestEventsLike gives the latest event of each asset and alias that some events have.
func latestEventsLike(db *gorm.DB, eventIDs []int64) (latest []int64, err error) {
	keys, err := sqldb.SelectIn[string](db, "SELECT asset_key FROM asset_event_keys WHERE event_id IN ?", eventIDs)
	for _, key := range sqldb.Distinct(keys) {
		id, err := sqldb.SelectAll[int64](db, "SELECT MAX(event_id) FROM asset_event_keys WHERE asset_key = ?", key)
		if err != nil {
			return nil, err
		}
		latest = append(latest, id...)
	}
	return latest, err
}

func without(ids, unwanted []int64) []int64 {
	slices.Sort(unwanted)
	return slices.DeleteFunc(ids, func(id int64) bool { _, found := slices.BinarySearch(unwanted, id); return found })
}
