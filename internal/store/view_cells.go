package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Cell sums up the instances of one task in one run. The zero value is a task that the run lacks.
type Cell struct {
	States                    flow.States
	Marked, Stale, Unselected bool
}

// plainRuns gives the cells of those of some runs in which every task has one instance, and that a plain success.
// Most of a grid is such runs, which are so counted and not read. Those of one version share their cells.
func (s *Store) plainRuns(ctx context.Context, runs []ListedRun) (map[int64]map[string]Cell, error) {
	type tally struct {
		RunID int64
		Total int
	}
	succeeded := slices.DeleteFunc(slices.Clone(runs), func(run ListedRun) bool { return run.State != flow.Success })
	// One statement keeps to one core of the database.
	var halves [2][]tally
	var reading errgroup.Group
	for i, half := range [][]ListedRun{succeeded[:len(succeeded)/2], succeeded[len(succeeded)/2:]} {
		reading.Go(func() (err error) {
			halves[i], err = selectIn[tally](s.read(ctx), `SELECT run_id, COUNT(*) AS total FROM instances WHERE run_id IN ? GROUP BY run_id
				HAVING MIN(state = 'success' AND map_index < 0 AND wait_code = '' AND NOT stale AND NOT unselected) = 1`, collect(half, func(run ListedRun) int64 { return run.ID }))
			return err
		})
	}
	versions, versionsErr := s.VersionsByID(ctx, collect(succeeded, func(run ListedRun) int64 { return run.VersionID }))
	err := reading.Wait()
	tallies := slices.Concat(halves[:]...)
	cells := map[int64]map[string]Cell{}
	shared := map[int64]map[string]Cell{}
	for _, run := range succeeded {
		version := versions[run.VersionID]
		if version == nil || !slices.Contains(tallies, tally{run.ID, len(version.Graph.Nodes)}) {
			continue
		}
		if shared[version.ID] == nil {
			shared[version.ID] = map[string]Cell{}
			for _, node := range version.Graph.Nodes {
				shared[version.ID][node.ID] = Cell{States: flow.StatesOf(flow.Success)}
			}
		}
		cells[run.ID] = shared[version.ID]
	}
	return cells, cmp.Or(err, versionsErr)
}

// Cells gives those of every task of a page of runs. The caller must not change them.
func (s *Store) Cells(ctx context.Context, runs ...ListedRun) (map[int64]map[string]Cell, error) {
	cells, err := s.plainRuns(ctx, runs)
	if err != nil {
		return nil, err
	}
	var runIDs []int64
	for _, run := range runs {
		if cells[run.ID] == nil {
			cells[run.ID] = map[string]Cell{}
			runIDs = append(runIDs, run.ID)
		}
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
