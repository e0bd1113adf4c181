// Package inboxdb stores the scheduler's inbox, which lists what others have changed and the scheduler must read again.
package inboxdb

import (
	"context"
	"strings"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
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

// ChangeKind says what a row of the inbox is about.
type ChangeKind string

// What the scheduler may have to read again.
const (
	ChangedDAG         ChangeKind = "dag"
	ChangedRun         ChangeKind = "run"
	ChangedAttempt     ChangeKind = "attempt"  // it has begun to wait
	ChangedCapacity    ChangeKind = "capacity" // pools or workers
	ChangedHistory     ChangeKind = "history"  // runs have been deleted
	ChangedRollback    ChangeKind = "rollback"
	ChangedVariables   ChangeKind = "variables"
	ChangedConnections ChangeKind = "connections"
)

// Change is a row of the inbox. Whoever causes a change should then wake the scheduler.
type Change struct {
	ID        int64
	Kind      ChangeKind
	SubjectID int64
}

// All gives the inbox, which Term.Apply empties.
func (s *Store) All(ctx context.Context) ([]Change, error) {
	return sqldb.SelectAll[Change](s.db.Read(ctx), "SELECT * FROM inbox ORDER BY id")
}

// HasDAGChange reports whether the scheduler has yet to act on a change to a DAG.
func (s *Store) HasDAGChange(ctx context.Context, dagID int64) (bool, error) {
	row, err := sqldb.SelectOne[int64](s.db.Read(ctx), nil, "SELECT id FROM inbox WHERE kind = ? AND subject_id = ? LIMIT 1",
		ChangedDAG, dagID)
	return row != nil, err
}

// Announce adds a row for each subject. It is the only writer of the inbox, and also tells the audit what has changed.
func Announce(tx *gorm.DB, kind ChangeKind, subjectIDs ...int64) error {
	switch kind {
	case ChangedDAG:
		auditdb.NoteDAGs(tx, subjectIDs)
	case ChangedRun:
		auditdb.NoteRuns(tx, subjectIDs)
	}
	return sqldb.InBatches(subjectIDs, func(batch []int64) error {
		var values []any
		for _, id := range batch {
			values = append(values, kind, id)
		}
		return tx.Exec("INSERT INTO inbox (kind, subject_id) VALUES (?, ?)"+strings.Repeat(", (?, ?)", len(batch)-1), values...).Error
	})
}

// ExecAndAnnounce runs one statement and announces it. If no row matches, it fails with missing, unless that is nil.
func ExecAndAnnounce(ctx context.Context, db *sqldb.DB, kind ChangeKind, missing error, statement string, args ...any) error {
	return db.Write(ctx, func(tx *gorm.DB) error {
		if err := sqldb.MatchedOr(tx.Exec(statement, args...), missing); err != nil {
			return err
		}
		return Announce(tx, kind, 0)
	})
}

// Drop removes the rows that the scheduler has acted on.
func Drop(tx *gorm.DB, changes []Change) error {
	ids := sqldb.Collect(changes, func(change Change) int64 { return change.ID })
	_, err := sqldb.ExecIn(tx, dialect.Of(tx).DeleteByID("inbox"), ids)
	return err
}
