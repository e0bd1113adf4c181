package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// EffectKind says what a row of the outbox calls for.
type EffectKind string

// EffectStop calls for the attempt that is its subject to be ended.
const EffectStop EffectKind = "stop"

// Effect is a row of the outbox: a side effect that is tried until it has happened.
type Effect struct {
	ID        int64
	Kind      EffectKind
	SubjectID int64
}

// Effects gives the outbox.
func (s *Store) Effects(ctx context.Context) ([]Effect, error) {
	return selectAll[Effect](s.read(ctx), "SELECT id, kind, subject_id FROM outbox ORDER BY id")
}

// CompleteEffects removes what has happened from the outbox.
func (t *Term) CompleteEffects(ctx context.Context, ids []int64) error {
	return t.lead(ctx, func(tx *gorm.DB) error {
		_, err := execIn(tx, "DELETE FROM outbox WHERE id IN ?", ids)
		return err
	})
}

// stopAttempts ends at once those that no worker has claimed, and asks for the others to be ended.
func stopAttempts(tx *gorm.DB, ids []int64, reason string) error {
	now := flow.Now()
	_, err := execIn(tx, `UPDATE attempts SET state = ?, outcome = ?, cause = ?, message = ?, stop_reason = ?, ended_at = ?
		WHERE state IN ('preparing', 'queued') AND id IN ?`,
		ids, flow.AttemptEnded, flow.Failed, flow.CauseStopped, reason, reason, now)
	if err != nil {
		return err
	}
	const held = "state IN ('claimed', 'running') AND id IN ?"
	if _, err := execIn(tx, "UPDATE attempts SET stop_reason = ? WHERE stop_reason = '' AND "+held, ids, reason); err != nil {
		return err
	}
	_, err = execIn(tx, "INSERT INTO outbox (kind, subject_id, created_at) SELECT ?, id, ? FROM attempts WHERE "+held, ids, EffectStop, now)
	return err
}
