package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// LogChunkBytes is the size of each piece of an archived log but the last, so an offset names its piece.
const LogChunkBytes = 1 << 20

// PutLogChunk archives one whole piece of the attempt's log.
func (l *Lease) PutLogChunk(ctx context.Context, number int, content []byte) error {
	packed := compress(content)
	return l.store.write(ctx, func(tx *gorm.DB) error {
		if err := l.update(tx, "lease = lease"); err != nil {
			return err
		}
		return putLogChunk(tx, l.Attempt.ID, l.Attempt.Lease, number, packed)
	})
}

func putLogChunk(tx *gorm.DB, attemptID int64, lease, number int, packed binary) error {
	return tx.Exec("REPLACE INTO log_chunks (attempt_id, lease, number, content) VALUES (?, ?, ?, ?)", attemptID, lease, number, packed).Error
}

// LogChunk gives one piece of the log of an attempt that is over.
func (s *Store) LogChunk(ctx context.Context, attempt *flow.Attempt, number int) ([]byte, error) {
	row, err := selectOne[blobRow](s.read(ctx), flow.NotFoundf("piece %d of the log of attempt %d is missing", number, attempt.ID),
		"SELECT content FROM log_chunks WHERE attempt_id = ? AND lease = ? AND number = ?", attempt.ID, attempt.Lease, number)
	if err != nil {
		return nil, err
	}
	return decompress(row.Content)
}
