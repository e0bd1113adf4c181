package store

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func (s *Store) postCallbacks(tx *gorm.DB, callbacks []flow.Admission) error {
	for _, callback := range callbacks {
		if err := s.post(tx, Effect{Kind: EffectCallback, SubjectID: callback.Attempt.RunID, Queue: callback.Attempt.Queue}, callback); err != nil {
			return err
		}
	}
	return nil
}

// DueCallbacks gives the oldest callbacks that can start with no more than perQueue under way on any queue, and
// says whether the outbox holds any callback at all.
func (s *Store) DueCallbacks(ctx context.Context, perQueue int) (due []Effect, pending bool, err error) {
	type load struct {
		Queue   string
		Started int
	}
	loads, err := selectAll[load](s.read(ctx), "SELECT queue, SUM(attempt_id <> 0) AS started FROM outbox WHERE kind = ? GROUP BY queue", EffectCallback)
	for _, load := range loads {
		effects, err := selectAll[Effect](s.read(ctx), "SELECT * FROM outbox WHERE kind = ? AND queue = ? AND attempt_id = 0 AND due_at <= ? ORDER BY id LIMIT ?",
			EffectCallback, load.Queue, flow.Now(), max(perQueue-load.Started, 0))
		if err != nil {
			return nil, true, err
		}
		due = append(due, effects...)
	}
	return due, len(loads) > 0, err
}

// StartCallbacks makes an attempt of each, with the id that its AttemptID holds.
func (t *Term) StartCallbacks(ctx context.Context, effects []Effect) error {
	admitted := make([]flow.Admission, len(effects))
	for i, effect := range effects {
		if t.unseal(effect.Content, &admitted[i]) != nil { // its worker will report a spec that it cannot read
			admitted[i] = flow.Admission{Attempt: flow.Attempt{RunID: effect.SubjectID, Queue: effect.Queue, Callback: flow.OnFailure}}
		}
		attempt := &admitted[i].Attempt
		attempt.ID = effect.AttemptID
		attempt.State = flow.AttemptQueued
		attempt.QueuedAt = flow.Now()
	}
	rows, err := t.attemptRows(admitted)
	if err != nil {
		return err
	}
	return t.leadNumbering(ctx, len(rows), func(tx *gorm.DB) error {
		for _, effect := range effects {
			if err := tx.Exec("UPDATE outbox SET attempt_id = ? WHERE id = ?", effect.AttemptID, effect.ID).Error; err != nil {
				return err
			}
		}
		return insertAttempts(tx, rows)
	})
}

// SettleCallbacks takes callbacks whose attempts have ended out of the outbox, unless again gives a time at
// which to repeat one.
func (t *Term) SettleCallbacks(ctx context.Context, ended []flow.Attempt, again func(*Effect, flow.Blame) *time.Time) error {
	return t.lead(ctx, func(tx *gorm.DB) error {
		for _, attempt := range ended {
			effect, err := selectOne[Effect](tx, nil, "SELECT id, tries, created_at FROM outbox WHERE attempt_id = ?", attempt.ID)
			if effect != nil {
				if at := again(effect, attempt.Blame); at != nil {
					err = postpone(tx, effect.ID, *at)
				} else {
					err = tx.Exec("DELETE FROM outbox WHERE id = ?", effect.ID).Error
				}
			}
			if err != nil {
				return err
			}
		}
		return settleAttempts(tx, collect(ended, func(attempt flow.Attempt) int64 { return attempt.ID }))
	})
}
