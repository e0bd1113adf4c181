package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// Workers gives the workers that are registered.
func (s *Store) Workers(ctx context.Context) ([]flow.Worker, error) {
	return selectAll[flow.Worker](s.read(ctx), "SELECT * FROM workers ORDER BY address")
}

// WorkerAddress gives where a registered worker serves logs.
func (s *Store) WorkerAddress(ctx context.Context, id int64) (string, error) {
	address, err := selectOne[string](s.read(ctx), flow.NotFoundf("its worker is not registered"), "SELECT address FROM workers WHERE id = ?", id)
	return valueOf(address), err
}

// Beat shows that a worker is alive. It registers one that is new or was given up for lost, and says so.
func (s *Store) Beat(ctx context.Context, worker flow.Worker) (registered bool, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		worker.HeartbeatAt = flow.Now()
		beat := tx.Exec("UPDATE workers SET beats = beats + 1, heartbeat_at = ? WHERE id = ?", worker.HeartbeatAt, worker.ID)
		registered = beat.RowsAffected == 0
		if beat.Error != nil || !registered {
			return beat.Error
		}
		if err := tx.Create(&worker).Error; err != nil {
			return err
		}
		return announce(tx, ChangedCapacity, 0)
	})
	return registered, err
}

// Leave removes a worker that is stopping, and releases what it still holds.
func (s *Store) Leave(ctx context.Context, workerID int64) error {
	return s.write(ctx, func(tx *gorm.DB) error { return removeWorkers(tx, []int64{workerID}) })
}

// Reap removes workers that have fallen silent, and releases their attempts. Their leases hold until
// another worker claims them, so a worker that was only cut off loses nothing by it.
func (t *Term) Reap(ctx context.Context, workerIDs []int64) error {
	return t.lead(ctx, func(tx *gorm.DB) error { return removeWorkers(tx, workerIDs) })
}

func removeWorkers(tx *gorm.DB, ids []int64) error {
	gone := reasons.WorkerGone.With()
	_, err := execIn(tx, "UPDATE attempts SET worker_id = 0, wait_code = ?, wait_text = ? WHERE state IN ('claimed', 'running') AND worker_id IN ?",
		ids, gone.Code, gone.Text)
	if err != nil {
		return err
	}
	if _, err := execIn(tx, "DELETE FROM workers WHERE id IN ?", ids); err != nil {
		return err
	}
	return announce(tx, ChangedCapacity, 0)
}

// OpenAttempts gives the attempts that have no result yet, with only their id, state, queue and worker.
func (s *Store) OpenAttempts(ctx context.Context) ([]flow.Attempt, error) {
	return selectAll[flow.Attempt](s.read(ctx), `SELECT id, state, queue, worker_id FROM attempts
		WHERE state IN ('preparing', 'queued', 'claimed', 'running')`)
}
