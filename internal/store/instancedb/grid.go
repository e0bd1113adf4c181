package instancedb

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Cell sums up the instances of one task in one run. The zero value is a task that the run lacks.
type Cell struct {
	States                    flow.States
	Marked, Stale, Unselected bool
}

// plainRuns gives the cells of the runs in which every task has one instance, which simply succeeded. Most of a grid
// is such runs, so their instances are counted and not read. The runs of one version share their cells.
func (s *Store) plainRuns(ctx context.Context, runs []rundb.Listed) (map[int64]map[string]Cell, error) {
	type tally struct {
		RunID int64
		Total int
	}
	succeeded := slices.DeleteFunc(slices.Clone(runs), func(run rundb.Listed) bool { return run.State != flow.Success })
	// A statement uses only one core of the database, so two run at once.
	var halves [2][]tally
	var reading errgroup.Group
	for i, half := range [][]rundb.Listed{succeeded[:len(succeeded)/2], succeeded[len(succeeded)/2:]} {
		reading.Go(func() (err error) {
			halves[i], err = sqldb.SelectIn[tally](s.db.Read(ctx),
				`SELECT run_id, COUNT(*) AS total FROM instances WHERE run_id IN ? GROUP BY run_id
				HAVING MIN(state = 'success' AND map_index < 0 AND wait_code = '' AND NOT stale AND NOT unselected) = 1`,
				sqldb.Collect(half, func(run rundb.Listed) int64 {
					return run.ID
				}))
			return err
		})
	}
	versions, versionsErr := s.versions.ByID(ctx, sqldb.Collect(succeeded, func(run rundb.Listed) int64 { return run.VersionID }))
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

// The flags that Cells reads for an instance. An instance has only the first flag that applies.
const (
	flagUnselected = 1
	flagStale      = 2
	flagMarked     = 3
)

// Cells gives the cell of every task of a page of runs. The caller must not change the cells.
func (s *Store) Cells(ctx context.Context, runs ...rundb.Listed) (map[int64]map[string]Cell, error) {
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
		CASE WHEN unselected THEN 1 WHEN stale AND state = 'success' THEN 2 WHEN wait_code = 'marked' THEN 3 END FROM instances
		WHERE run_id IN ?`
	return cells, sqldb.InBatches(runIDs, func(batch []int64) error {
		rows, err := s.db.Read(ctx).Raw(query, batch).Rows()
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
			cells[runID][task] = Cell{
				States:     cell.States.With(flow.State(state.String)),
				Marked:     cell.Marked || flag.Int64 == flagMarked,
				Stale:      cell.Stale || flag.Int64 == flagStale,
				Unselected: flag.Int64 == flagUnselected,
			}
		}
		return rows.Err()
	})
}

// Timing is when an instance's current attempt waited and ran.
type Timing struct {
	RunID                        int64
	TaskID                       string
	MapIndex                     int
	State                        flow.State
	QueuedAt, StartedAt, EndedAt *time.Time
}

// Timings gives the timings of every task of some runs, or of one task.
func (s *Store) Timings(ctx context.Context, runIDs []int64, taskID string, limit int) ([]Timing, error) {
	l := &paging.Listing{From: "instances i LEFT JOIN attempts a ON a.id = i.attempt_id"}
	l.Where("i.run_id IN ?", runIDs)
	paging.WhereSet(l, "i.task_id = ?", taskID)
	return sqldb.SelectAll[Timing](s.db.Read(ctx),
		"SELECT i.run_id, i.task_id, i.map_index, i.state, a.queued_at, a.started_at, i.ended_at"+l.Source()+" LIMIT ?",
		append(l.Args, limit)...)
}
