package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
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
func (t *Term) Prepared(ctx context.Context, attemptID int64, spec *flow.Spec, mapLabel string, description flow.Description) error {
	sealed, err := t.seal(spec)
	if err != nil {
		return err
	}
	update, err := t.describing(description)
	if err != nil {
		return err
	}
	update.set("state", flow.AttemptQueued)
	update.set("spec", sealed)
	update.set("map_label", fit(mapLabel))
	update.set("wait_code", "")
	update.set("wait_text", "")
	return t.lead(ctx, func(tx *gorm.DB) error { return update.apply(tx, attemptID, "state = 'preparing'") })
}

// PreparingWaits says why an attempt cannot be prepared at the moment.
func (t *Term) PreparingWaits(ctx context.Context, attemptID int64, why reasons.Reason) error {
	return t.lead(ctx, func(tx *gorm.DB) error {
		return tx.Exec("UPDATE attempts SET wait_code = ?, wait_text = ? WHERE id = ? AND state = 'preparing'", why.Code, why.Text, attemptID).Error
	})
}

// EndPreparing ends an attempt that will not reach a worker, with a log that says why.
func (t *Term) EndPreparing(ctx context.Context, attemptID int64, result flow.Result, description flow.Description) error {
	err := t.lead(ctx, func(tx *gorm.DB) error {
		if err := endUnclaimed(tx, attemptID, flow.AttemptPreparing, result, result.LastLines); err != nil {
			return err
		}
		return t.describe(tx, attemptID, description)
	})
	if errors.Is(err, ErrAttemptOver) {
		return nil
	}
	return err
}

// endUnclaimed ends an attempt that is in a state of the scheduler's own, or fails with ErrAttemptOver.
func endUnclaimed(tx *gorm.DB, attemptID int64, from flow.AttemptState, result flow.Result, output string) error {
	closing := map[flow.State]string{flow.Success: "Succeeded", flow.Skipped: "Skipped", flow.Failed: "Failed"}[result.Outcome]
	log := bytes.TrimLeft(fmt.Appendf(nil, "%s\n[medusa] %s: %s\n", output, closing, result.Message), "\n")
	log = log[max(0, len(log)-LogChunkBytes):]
	ending := Ending{Result: result, LogBytes: int64(len(log))}
	err := matchedOr(tx.Exec("UPDATE attempts SET "+endAttempt+" WHERE id = ? AND state = ?", append(ending.values(), attemptID, from)...), ErrAttemptOver)
	if err != nil {
		return err
	}
	return logChunk{AttemptID: attemptID, Content: compress(log)}.put(tx)
}
