package store

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
)

// EffectKind says what a row of the outbox calls for.
type EffectKind string

// The kinds of effect.
const (
	EffectStop     EffectKind = "stop"     // the attempt that is its subject is to be ended
	EffectCallback EffectKind = "callback" // its subject is the run
	EffectMail     EffectKind = "mail"
	EffectAlert    EffectKind = "alert"   // its queue is the name of a receiver
	EffectTrouble  EffectKind = "trouble" // its subject is the run; it may become alerts
)

// Effect is a row of the outbox: a side effect that is tried until it has happened.
type Effect struct {
	ID        int64
	Kind      EffectKind
	SubjectID int64
	Queue     string
	Content   []byte
	AttemptID int64
	Tries     int
	DueAt     time.Time
	CreatedAt time.Time
}

// TableName tells gorm the table.
func (Effect) TableName() string { return "outbox" }

// Effects gives the rows of one kind, without their content.
func (s *Store) Effects(ctx context.Context, kind EffectKind) ([]Effect, error) {
	return selectAll[Effect](s.read(ctx), "SELECT id, subject_id, tries FROM outbox WHERE kind = ? ORDER BY id", kind)
}

func (s *Store) post(tx *gorm.DB, effect Effect, content any) (err error) {
	effect.Content, err = s.seal(content)
	if err != nil {
		return err
	}
	effect.DueAt, effect.CreatedAt = flow.Now(), flow.Now()
	return tx.Create(&effect).Error
}

func postpone(tx *gorm.DB, effectID int64, until time.Time) error {
	return tx.Exec("UPDATE outbox SET attempt_id = 0, tries = tries + 1, due_at = ? WHERE id = ?", flow.Instant(until), effectID).Error
}

// PostponeEffect counts a try that has failed.
func (t *Term) PostponeEffect(ctx context.Context, effectID int64, until time.Time) error {
	return t.lead(ctx, func(tx *gorm.DB) error { return postpone(tx, effectID, until) })
}

// SendMail puts a task's mail in the outbox.
func (s *Store) SendMail(ctx context.Context, attemptID int64, mail flow.Mail) error {
	return s.whileOpen(ctx, attemptID, func(tx *gorm.DB) error { return s.postMails(tx, mail) })
}

func (s *Store) postMails(tx *gorm.DB, mails ...flow.Mail) error {
	for _, mail := range mails {
		if err := s.post(tx, Effect{Kind: EffectMail}, mail); err != nil {
			return err
		}
	}
	return nil
}

// DueMail gives the oldest mail that is due, or no Effect. One that cannot be read comes with ErrUnreadable.
func (s *Store) DueMail(ctx context.Context) (effect *Effect, mail flow.Mail, err error) {
	effect, err = selectOne[Effect](s.read(ctx), nil, "SELECT * FROM outbox WHERE kind = ? AND due_at <= ? ORDER BY id LIMIT 1", EffectMail, flow.Now())
	if effect != nil && s.unseal(effect.Content, &mail) != nil {
		err = fmt.Errorf("a mail %w", ErrUnreadable)
	}
	return effect, mail, err
}

// CompleteEffects removes what has happened from the outbox.
func (t *Term) CompleteEffects(ctx context.Context, ids []int64) error {
	return t.lead(ctx, func(tx *gorm.DB) error {
		_, err := execIn(tx, "DELETE FROM outbox WHERE id IN ?", ids)
		return err
	})
}

// stopAttempts ends at once those that no worker has claimed, and asks for the others to be ended.
func stopAttempts(tx *gorm.DB, ids []int64, reason i18n.Text) error {
	now := flow.Now()
	_, err := execIn(tx, `UPDATE attempts SET state = ?, outcome = ?, cause = ?, message = ?, stop_reason = ?, ended_at = ?
		WHERE state IN ('preparing', 'waiting', 'queued') AND id IN ?`,
		ids, flow.AttemptEnded, flow.Failed, flow.CauseStopped, reason, reason, now)
	if err != nil {
		return err
	}
	const held = "state IN ('claimed', 'running') AND id IN ?"
	if _, err := execIn(tx, "UPDATE attempts SET stop_reason = ? WHERE stop_reason = '' AND "+held, ids, reason); err != nil {
		return err
	}
	_, err = execIn(tx, "INSERT INTO outbox (kind, subject_id, due_at, created_at) SELECT ?, id, ?, ? FROM attempts WHERE "+held,
		ids, EffectStop, now, now)
	return err
}
