// Package outboxdb stores the side effects that have yet to happen: stops, callbacks, mails and alerts.
package outboxdb

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Store is this package's part of one database.
type Store struct {
	db *sqldb.DB
}

// New makes a Store.
func New(db *sqldb.DB) *Store {
	return &Store{db: db}
}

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
	// AwaitedBy is the ended attempt that is not settled while this callback is in the outbox, or 0.
	AwaitedBy int64
	Tries     int
	DueAt     time.Time
	CreatedAt time.Time
}

// TableName tells gorm the table.
func (Effect) TableName() string { return "outbox" }

// Effects gives the rows of one kind, without their content.
func (s *Store) Effects(ctx context.Context, kind EffectKind) ([]Effect, error) {
	return sqldb.SelectAll[Effect](s.db.Read(ctx), "SELECT id, subject_id, tries FROM outbox WHERE kind = ? ORDER BY id", kind)
}

// Post adds an effect, which is due at once.
func (s *Store) Post(tx *gorm.DB, effect Effect, content any) (err error) {
	effect.Content, err = s.db.Seal(content)
	if err != nil {
		return err
	}
	effect.CreatedAt = flow.Now()
	effect.DueAt = effect.CreatedAt
	return tx.Create(&effect).Error
}

// Postpone counts a failed try, and sets the time of the next.
func Postpone(tx *gorm.DB, effectID int64, until time.Time) error {
	return tx.Exec("UPDATE outbox SET attempt_id = 0, tries = tries + 1, due_at = ? WHERE id = ?", flow.Instant(until), effectID).Error
}

// Rewrite replaces the content of an effect.
func Rewrite(tx *gorm.DB, effectID int64, content any) error {
	sealed, err := sqldb.Of(tx).Seal(content)
	if err != nil {
		return err
	}
	return tx.Exec("UPDATE outbox SET content = ? WHERE id = ?", sealed, effectID).Error
}

// Complete removes effects that have happened.
func Complete(tx *gorm.DB, ids []int64) error {
	_, err := sqldb.ExecIn(tx, "DELETE FROM outbox WHERE id IN ?", ids)
	return err
}

// StopAttempts ends at once the attempts that no worker has claimed, and posts a stop for each of the others.
func StopAttempts(tx *gorm.DB, ids []int64, reason i18n.Text) error {
	now := flow.Now()
	_, err := sqldb.ExecIn(tx, `UPDATE attempts SET state = ?, outcome = ?, cause = ?, message = ?, stop_reason = ?, ended_at = ?
		WHERE state IN ('preparing', 'waiting', 'queued') AND id IN ?`,
		ids, flow.AttemptEnded, flow.Failed, flow.CauseStopped, reason, reason, now)
	if err != nil {
		return err
	}
	// Whoever stops an attempt does not wait for its callback, which goes on by itself.
	if _, err := sqldb.ExecIn(tx, "UPDATE outbox SET awaited_by = 0 WHERE kind = ? AND awaited_by IN ?", ids, EffectCallback); err != nil {
		return err
	}
	const claimed = "state IN ('claimed', 'running') AND id IN ?"
	if _, err := sqldb.ExecIn(tx, "UPDATE attempts SET stop_reason = ? WHERE stop_reason = '' AND "+claimed, ids, reason); err != nil {
		return err
	}
	_, err = sqldb.ExecIn(tx, "INSERT INTO outbox (kind, subject_id, due_at, created_at) SELECT ?, id, ?, ? FROM attempts WHERE "+claimed,
		ids, EffectStop, now, now)
	return err
}

// SendMail puts a task's mail in the outbox.
func (s *Store) SendMail(ctx context.Context, attemptID int64, mail flow.Mail) error {
	return attemptdb.WhileOpen(ctx, s.db, attemptID, func(tx *gorm.DB) error { return s.PostMails(tx, mail) })
}

// PostMails adds mails.
func (s *Store) PostMails(tx *gorm.DB, mails ...flow.Mail) error {
	for _, mail := range mails {
		if err := s.Post(tx, Effect{Kind: EffectMail}, mail); err != nil {
			return err
		}
	}
	return nil
}

// DueMail gives the oldest mail that is due, or no Effect. A mail that cannot be read comes with sqldb.ErrUnreadable.
func (s *Store) DueMail(ctx context.Context) (effect *Effect, mail flow.Mail, err error) {
	effect, err = sqldb.SelectOne[Effect](s.db.Read(ctx), nil,
		"SELECT * FROM outbox WHERE kind = ? AND due_at <= ? ORDER BY id LIMIT 1", EffectMail, flow.Now())
	if effect != nil && s.db.Unseal(effect.Content, &mail) != nil {
		err = fmt.Errorf("a mail %w", sqldb.ErrUnreadable)
	}
	return effect, mail, err
}
