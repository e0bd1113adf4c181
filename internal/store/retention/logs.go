package retention

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/store/logdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// cleanLogs removes the logs of attempts that ended before a time, unless their run is unfinished.
func (c *cleaner) cleanLogs(ctx context.Context, before time.Time) error {
	// The limit counts pieces, so that large logs make small batches.
	const pieces = `SELECT a.id, a.queued_at AS created_at FROM (SELECT attempt_id FROM log_chunks WHERE attempt_id > ?
		ORDER BY attempt_id LIMIT ?) piece
		JOIN attempts a ON a.id = piece.attempt_id ORDER BY a.id`
	return c.eachOlder(ctx, before, pieces, func(rows []aged) error {
		type ended struct {
			ID, DAGID int64
			EndedAt   time.Time
		}
		attempts, err := sqldb.SelectIn[ended](c.store.db.Read(ctx),
			"SELECT a.id, r.dag_id, a.ended_at FROM attempts a"+c.store.db.Dialect.ThenJoin()+`runs r ON r.id = a.run_id
			WHERE a.ended_at IS NOT NULL AND r.state IN ('success', 'failed') AND a.id IN ?`, slices.Compact(sqldb.Collect(rows, aged.id)))
		if err != nil {
			return err
		}
		attempts = slices.DeleteFunc(attempts, func(a ended) bool { return !a.EndedAt.Before(before) || !c.covers(a.DAGID) })
		ids := sqldb.Collect(attempts, func(a ended) int64 { return a.ID })
		if len(ids) > 0 && !c.DryRun {
			if err := c.remove(ctx, func(tx *gorm.DB) error { return logdb.Delete(tx, ids) }); err != nil {
				return err
			}
		}
		c.done.Logs += len(ids)
		return nil
	})
}

// emptyLogTrash deletes from the bucket the pieces of the logs that anybody has removed.
func (c *cleaner) emptyLogTrash(ctx context.Context) error {
	if c.DryRun {
		return nil
	}
	for {
		chunks, err := c.store.logs.DeleteTrashedObjects(ctx, c.Batch)
		if err != nil || len(chunks) == 0 {
			return err
		}
		if err := c.remove(ctx, func(tx *gorm.DB) error { return logdb.ForgetTrash(tx, chunks) }); err != nil {
			return err
		}
		c.done.Objects += len(chunks)
	}
}
