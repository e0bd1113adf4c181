package outboxdb

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// PostCallbacks adds callbacks.
func (s *Store) PostCallbacks(tx *gorm.DB, callbacks []flow.PostedCallback) error {
	for _, callback := range callbacks {
		attempt := callback.Attempt
		effect := Effect{Kind: EffectCallback, SubjectID: attempt.RunID, Queue: attempt.Queue, AwaitedBy: callback.AwaitedBy}
		if err := s.Post(tx, effect, callback.Admission); err != nil {
			return err
		}
		if callback.AwaitedBy == 0 {
			continue
		}
		err := tx.Exec("UPDATE attempts SET called_back = ?, wait_code = ?, wait_text = ? WHERE id = ?",
			true, callback.Wait.Code, callback.Wait.Text, callback.AwaitedBy).Error
		if err != nil {
			return err
		}
	}
	return nil
}

// DueCallbacks gives the callbacks that can start, and says whether the outbox holds any callback at all. A callback that
// an attempt waits for takes that attempt's place, and starts at once. Of the others, a queue has perQueue under way at most.
func (s *Store) DueCallbacks(ctx context.Context, perQueue int) (due []Effect, pending bool, err error) {
	type load struct {
		Queue   string
		Started int
	}
	loads, err := sqldb.SelectAll[load](s.db.Read(ctx),
		"SELECT queue, SUM(attempt_id <> 0 AND awaited_by = 0) AS started FROM outbox WHERE kind = ? GROUP BY queue", EffectCallback)
	const waiting = "SELECT * FROM outbox WHERE kind = ? AND queue = ? AND attempt_id = 0 AND due_at <= ?"
	for _, load := range loads {
		awaited, err := sqldb.SelectAll[Effect](s.db.Read(ctx), waiting+" AND awaited_by <> 0 ORDER BY id",
			EffectCallback, load.Queue, flow.Now())
		if err != nil {
			return nil, true, err
		}
		others, err := sqldb.SelectAll[Effect](s.db.Read(ctx), waiting+" AND awaited_by = 0 ORDER BY id LIMIT ?",
			EffectCallback, load.Queue, flow.Now(), max(perQueue-load.Started, 0))
		if err != nil {
			return nil, true, err
		}
		due = append(due, awaited...)
		due = append(due, others...)
	}
	return due, len(loads) > 0, err
}
