// Package workerdb stores the workers that are registered, and tells the load on their queues.
package workerdb

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/store/inboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
)

// Store is this package's part of one database.
type Store struct {
	db       *sqldb.DB
	versions *versiondb.Store
}

// New makes a Store.
func New(db *sqldb.DB, versions *versiondb.Store) *Store {
	return &Store{db: db, versions: versions}
}

// All gives the workers that are registered.
func (s *Store) All(ctx context.Context) ([]flow.Worker, error) {
	return sqldb.SelectAll[flow.Worker](s.db.Read(ctx), "SELECT * FROM workers ORDER BY address")
}

// Address gives where a registered worker serves logs.
func (s *Store) Address(ctx context.Context, id int64) (string, error) {
	address, err := sqldb.SelectOne[string](s.db.Read(ctx), flow.NotFoundf("its worker is not registered"),
		"SELECT address FROM workers WHERE id = ?", id)
	return sqldb.ValueOf(address), err
}

// Beat shows that a worker is alive. It registers a worker that is new or was given up for lost, and reports that.
func (s *Store) Beat(ctx context.Context, worker flow.Worker) (registered bool, err error) {
	err = s.db.Write(ctx, func(tx *gorm.DB) error {
		worker.HeartbeatAt = flow.Now()
		beat := tx.Exec("UPDATE workers SET beats = beats + 1, heartbeat_at = ? WHERE id = ?", worker.HeartbeatAt, worker.ID)
		registered = beat.RowsAffected == 0
		if beat.Error != nil || !registered {
			return beat.Error
		}
		if err := tx.Create(&worker).Error; err != nil {
			return err
		}
		return inboxdb.Announce(tx, inboxdb.ChangedCapacity, 0)
	})
	return registered, err
}

// Leave removes a worker that is stopping, and releases the worker's attempts.
func (s *Store) Leave(ctx context.Context, workerID int64) error {
	return s.db.Write(ctx, func(tx *gorm.DB) error { return Remove(tx, []int64{workerID}) })
}

// Remove removes workers, and releases their attempts.
func Remove(tx *gorm.DB, ids []int64) error {
	gone := reasons.WorkerGone.With()
	_, err := sqldb.ExecIn(tx, "UPDATE attempts SET worker_id = 0, wait_code = ?, wait_text = ? WHERE state IN ('claimed', 'running')"+
		" AND worker_id IN ?",
		ids, gone.Code, gone.Text)
	if err != nil {
		return err
	}
	if _, err := sqldb.ExecIn(tx, "DELETE FROM workers WHERE id IN ?", ids); err != nil {
		return err
	}
	return inboxdb.Announce(tx, inboxdb.ChangedCapacity, 0)
}
