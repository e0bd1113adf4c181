// Package logdb archives the logs of attempts, in the database or in a bucket.
package logdb

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Store is this package's part of one database.
type Store struct {
	db      *sqldb.DB
	archive *Archive
}

// New makes a Store.
func New(db *sqldb.DB, archive *Archive) *Store {
	return &Store{db: db, archive: archive}
}

// ChunkBytes is the size of each piece of an archived log but the last, so an offset names its piece.
const ChunkBytes = 1 << 20

// Chunk is a compressed piece of a log. It holds its content, unless it names a bucket.
type Chunk struct {
	AttemptID     int64
	Lease, Number int
	Bucket        string
	Content       []byte
}

// Put stores the chunk's row.
func (c Chunk) Put(tx *gorm.DB) error {
	return tx.Exec("REPLACE INTO log_chunks (attempt_id, lease, number, bucket, content) VALUES (?, ?, ?, ?, COALESCE(?, x''))",
		c.AttemptID, c.Lease, c.Number, c.Bucket, sqldb.Binary(c.Content)).Error
}

// Read gives one piece of the log of an attempt that is over.
func (s *Store) Read(ctx context.Context, attempt *flow.Attempt, number int) ([]byte, error) {
	chunk, err := sqldb.SelectOne[Chunk](s.db.Read(ctx),
		flow.NotFoundf("the log of attempt %d has been removed, by --keep-logs or `medusa db clean`", attempt.ID),
		"SELECT * FROM log_chunks WHERE attempt_id = ? AND lease = ? AND number = ?", attempt.ID, attempt.Lease, number)
	if err != nil {
		return nil, err
	}
	if chunk.Bucket != "" {
		chunk.Content, err = s.archive.fetch(ctx, chunk)
		if err != nil {
			return nil, err
		}
	}
	return sqldb.Decompress(chunk.Content)
}

// Delete removes the logs of some attempts.
func Delete(tx *gorm.DB, attemptIDs []int64) error { return DeleteOtherLeases(tx, -1, attemptIDs) }

// DeleteOtherLeases removes what the attempts wrote under any other lease. A transaction has no side effects, so the
// pieces in a bucket are only listed in log_trash, and retention deletes them.
func DeleteOtherLeases(tx *gorm.DB, lease int, attemptIDs []int64) error {
	const chunks = " FROM log_chunks WHERE lease <> ? AND attempt_id IN ?"
	return sqldb.InBatches(attemptIDs, func(batch []int64) error {
		err := tx.Exec("REPLACE INTO log_trash (bucket, attempt_id, lease, number) SELECT bucket, attempt_id, lease, number"+chunks+
			" AND bucket <> ''", lease, batch).Error
		if err != nil {
			return err
		}
		return tx.Exec("DELETE"+chunks, lease, batch).Error
	})
}
