package store

import (
	"context"
	"time"
)

// Tally is how many there are of something.
type Tally struct {
	Name  string
	Total int
	// CreatedAt is that of the oldest, where that is asked for.
	CreatedAt time.Time
}

// Census counts what is live or unfinished. None of it grows with history.
type Census struct {
	// DAGs are active or paused, Runs queued or running, and Problems errors or warnings.
	DAGs, Runs, Problems []Tally
	// Effects are by kind, and PoolSlots are those in use by pool.
	Effects, PoolSlots []Tally
}

// TakeCensus counts them.
func (s *Store) TakeCensus(ctx context.Context) (census Census, err error) {
	for target, query := range map[*[]Tally]string{
		&census.DAGs:     "SELECT CASE WHEN paused THEN 'paused' ELSE 'active' END AS name, COUNT(*) AS total FROM dags WHERE NOT stale GROUP BY paused",
		&census.Runs:     "SELECT state AS name, COUNT(*) AS total FROM runs WHERE state IN ('queued', 'running') GROUP BY state",
		&census.Problems: "SELECT CASE WHEN is_error THEN 'error' ELSE 'warning' END AS name, COUNT(*) AS total FROM problems GROUP BY is_error",
		&census.Effects: `SELECT o.kind AS name, k.total, o.created_at
			FROM (SELECT MIN(id) AS id, COUNT(*) AS total FROM outbox GROUP BY kind) k JOIN outbox o ON o.id = k.id`,
		&census.PoolSlots: "SELECT pool AS name, SUM(pool_slots) AS total FROM attempts WHERE state IN ('preparing', 'queued', 'claimed', 'running') GROUP BY pool",
	} {
		*target, err = selectAll[Tally](s.read(ctx), query)
		if err != nil {
			return census, err
		}
	}
	return census, nil
}
