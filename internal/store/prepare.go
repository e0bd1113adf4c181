package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// AttemptSpec gives an attempt with its spec.
func (s *Store) AttemptSpec(ctx context.Context, id int64) (*flow.Attempt, *flow.Spec, error) {
	row, err := selectOne[attemptRow](s.read(ctx), flow.NotFoundf("there is no attempt %d", id),
		"SELECT "+attemptColumns+", spec FROM attempts WHERE id = ?", id)
	if err != nil {
		return nil, nil, err
	}
	spec, err := s.openSpec(id, row.Spec)
	return &row.Attempt, spec, err
}

// Prepared queues an attempt whose templates have been rendered, unless it was stopped meanwhile.
func (t *Term) Prepared(ctx context.Context, attemptID int64, spec *flow.Spec) error {
	sealed, err := t.seal(spec)
	if err != nil {
		return err
	}
	return t.lead(ctx, func(tx *gorm.DB) error {
		return tx.Exec("UPDATE attempts SET state = 'queued', spec = ? WHERE id = ? AND state = 'preparing'", sealed, attemptID).Error
	})
}

// FailPreparing ends an attempt whose templates cannot be rendered, with a log that says why.
func (t *Term) FailPreparing(ctx context.Context, attemptID int64, result flow.Result, log []byte) error {
	log = log[max(0, len(log)-LogChunkBytes):]
	ending := Ending{Result: result, LogBytes: int64(len(log))}
	return t.lead(ctx, func(tx *gorm.DB) error {
		ended := tx.Exec("UPDATE attempts SET "+endAttempt+" WHERE id = ? AND state = 'preparing'", append(ending.values(), attemptID)...)
		if ended.Error != nil || ended.RowsAffected == 0 {
			return ended.Error
		}
		return putLogChunk(tx, attemptID, 0, 0, compress(log))
	})
}
