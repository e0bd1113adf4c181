// Package censusdb counts what is live or unfinished.
package censusdb

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/store/outboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// Store counts the rows of one database.
type Store struct {
	db *sqldb.DB
}

// New makes a Store.
func New(db *sqldb.DB) *Store {
	return &Store{db: db}
}

// Tally is how many there are of something.
type Tally struct {
	Name  string
	Total int
	// CreatedAt is the time of the oldest. Only the tallies of effects have it.
	CreatedAt time.Time
}

// Census counts what is live or unfinished. None of its counts grows with history.
type Census struct {
	// DAGs are active or paused, Runs queued or running, and Problems errors or warnings.
	DAGs, Runs, Problems []Tally
	// Effects are by kind, and PoolSlots are those in use by pool.
	Effects, PoolSlots []Tally
}

// Take counts everything in a Census.
func (s *Store) Take(ctx context.Context) (census Census, err error) {
	for target, query := range map[*[]Tally]string{
		&census.DAGs: "SELECT CASE WHEN paused THEN 'paused' ELSE 'active' END AS name, COUNT(*) AS total FROM dags WHERE NOT stale" +
			" GROUP BY paused",
		&census.Runs: "SELECT state AS name, COUNT(*) AS total FROM runs WHERE state IN ('queued', 'running') GROUP BY state",
		&census.Problems: "SELECT CASE WHEN is_error THEN 'error' ELSE 'warning' END AS name, COUNT(*) AS total FROM problems" +
			" GROUP BY is_error",
		&census.Effects: `SELECT o.kind AS name, k.total, o.created_at
			FROM (SELECT MIN(id) AS id, COUNT(*) AS total FROM outbox GROUP BY kind) k JOIN outbox o ON o.id = k.id`,
		&census.PoolSlots: "SELECT pool AS name, SUM(pool_slots) AS total FROM attempts" +
			" WHERE state IN ('preparing', 'queued', 'claimed', 'running') GROUP BY pool",
	} {
		*target, err = sqldb.SelectAll[Tally](s.db.Read(ctx), query)
		if err != nil {
			return census, err
		}
	}
	return census, nil
}

// Busy reports whether any run is unfinished, any callback has yet to end, or any mail has yet to be tried.
// With adHocOnly, no other kind of run counts.
func (s *Store) Busy(ctx context.Context, adHocOnly bool) (bool, error) {
	found, err := sqldb.SelectOne[int](s.db.Read(ctx), nil,
		`SELECT 1 FROM runs WHERE state IN ('queued', 'running') AND (`+sqltext.AdHoc+` OR NOT ?)
		UNION ALL SELECT 1 FROM outbox WHERE kind = ? OR (kind = ? AND tries = 0) LIMIT 1`, adHocOnly, outboxdb.EffectCallback,
		outboxdb.EffectMail)
	return found != nil, err
}
