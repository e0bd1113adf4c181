package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Cell sums up the instances of one task in one run. The zero value is a task that the run lacks.
type Cell struct {
	States                    flow.States
	Marked, Stale, Unselected bool
}

// Cells gives those of every task of some runs.
func (s *Store) Cells(ctx context.Context, runIDs []int64) (map[int64]map[string]Cell, error) {
	cells := map[int64]map[string]Cell{}
	for _, id := range runIDs {
		cells[id] = map[string]Cell{}
	}
	// A grid reads tens of thousands of rows, so a plain success costs no more than its two keys.
	const query = `SELECT run_id, task_id, CASE WHEN state <> 'success' THEN state END,
		CASE WHEN unselected THEN 1 WHEN stale AND state = 'success' THEN 2 WHEN wait_code = 'marked' THEN 3 END FROM instances WHERE run_id IN ?`
	return cells, inBatches(runIDs, func(batch []int64) error {
		rows, err := s.read(ctx).Raw(query, batch).Rows()
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		var (
			runID int64
			task  string
			state sql.NullString
			flag  sql.NullInt64
		)
		for rows.Next() {
			if err := rows.Scan(&runID, &task, &state, &flag); err != nil {
				return err
			}
			if !state.Valid {
				state.String = string(flow.Success)
			}
			cell := cells[runID][task]
			cells[runID][task] = Cell{cell.States.With(flow.State(state.String)), cell.Marked || flag.Int64 == 3, cell.Stale || flag.Int64 == 2, flag.Int64 == 1}
		}
		return rows.Err()
	})
}

// RunsDated gives a DAG's runs of real history in a span of logical dates, with only their ids, names, states and dates.
func (s *Store) RunsDated(ctx context.Context, dagID int64, from, before time.Time) ([]flow.Run, error) {
	return selectAll[flow.Run](s.read(ctx), `SELECT id, name, state, logical_date FROM runs WHERE dag_id = ? AND scope = 0
		AND logical_date >= ? AND logical_date < ? ORDER BY logical_date`, dagID, flow.Instant(from), flow.Instant(before))
}

// Timing is when an instance's current attempt waited and ran.
type Timing struct {
	RunID                        int64
	TaskID                       string
	MapIndex                     int
	State                        flow.State
	QueuedAt, StartedAt, EndedAt *time.Time
}

// Timings gives those of every task of some runs, or of one task.
func (s *Store) Timings(ctx context.Context, runIDs []int64, taskID string, limit int) ([]Timing, error) {
	l := &listing{from: "instances i LEFT JOIN attempts a ON a.id = i.attempt_id"}
	l.where("i.run_id IN ?", runIDs)
	whereSet(l, "i.task_id = ?", taskID)
	return selectAll[Timing](s.read(ctx), "SELECT i.run_id, i.task_id, i.map_index, i.state, a.queued_at, a.started_at, i.ended_at"+l.source()+" LIMIT ?", append(l.args, limit)...)
}
