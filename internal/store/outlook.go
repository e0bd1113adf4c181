package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// latestWeight is the share of a task's latest duration in its usual one.
const latestWeight = 0.3

type durationsRow struct {
	DAGID   int64
	Seconds map[string]flow.Seconds `gorm:"serializer:json"`
}

func blendDurations(tx *gorm.DB, latest map[int64]map[string]flow.Seconds) error {
	ids := slices.Sorted(maps.Keys(latest))
	usual, err := durationsOf(tx, ids)
	for _, id := range ids {
		blended := maps.Clone(latest[id])
		for taskID, before := range usual[id] {
			blended[taskID] = before
			if latest[id][taskID] > 0 {
				blended[taskID] += latestWeight * (latest[id][taskID] - before)
			}
		}
		if text, _ := json.Marshal(blended); err == nil { // finite numbers always marshal
			err = tx.Exec("REPLACE INTO durations (dag_id, seconds) VALUES (?, ?)", id, string(text)).Error
		}
	}
	return err
}

func durationsOf(db *gorm.DB, dagIDs []int64) (map[int64]map[string]flow.Seconds, error) {
	rows, err := selectIn[durationsRow](db, "SELECT * FROM durations WHERE dag_id IN ?", dagIDs)
	usual := map[int64]map[string]flow.Seconds{}
	for _, row := range rows {
		usual[row.DAGID] = row.Seconds
	}
	return usual, err
}

// Durations gives how long the tasks of some DAGs usually take, leaning to their latest runs.
func (s *Store) Durations(ctx context.Context, dagIDs []int64) (map[int64]map[string]flow.Seconds, error) {
	return durationsOf(s.read(ctx), dagIDs)
}

// Forecast is what a sensor will wait for in a run that has not been made. External is nil if that cannot be told.
type Forecast struct {
	DAGID       int64
	LogicalDate time.Time
	TaskID      string
	VersionID   int64
	External    *flow.External `gorm:"serializer:json"`
}

// Forecasts gives them all.
func (s *Store) Forecasts(ctx context.Context) ([]Forecast, error) {
	return selectAll[Forecast](s.read(ctx), "SELECT * FROM forecasts")
}

// ReplaceForecasts drops some and adds others.
func (t *Term) ReplaceForecasts(ctx context.Context, dropped, added []Forecast) error {
	return t.lead(ctx, func(tx *gorm.DB) error {
		for _, old := range slices.Concat(dropped, added) {
			if err := tx.Exec("DELETE FROM forecasts WHERE dag_id = ? AND logical_date = ? AND task_id = ?", old.DAGID, flow.Instant(old.LogicalDate), old.TaskID).Error; err != nil {
				return err
			}
		}
		return inBatches(added, func(batch []Forecast) error { return tx.Create(batch).Error })
	})
}

// LiveSnapshots gives every DAG that a file defines and that can be read, by its id.
func (s *Store) LiveSnapshots(ctx context.Context) (map[string]*flow.DAGSnapshot, error) {
	condition, args := inPurview(ctx, "id")
	ids, err := selectAll[int64](s.read(ctx), "SELECT id FROM dags WHERE NOT stale AND "+condition, args...)
	if err != nil {
		return nil, err
	}
	snapshots, err := s.DAGSnapshots(ctx, ids)
	byName := map[string]*flow.DAGSnapshot{}
	for i, snapshot := range snapshots {
		if snapshot.Version != nil {
			byName[snapshot.Version.DAG.ID] = &snapshots[i]
		}
	}
	return byName, err
}

// Snapshot gives one DAG, also one that no file defines any more.
func (s *Store) Snapshot(ctx context.Context, name string) (*flow.DAGSnapshot, error) {
	dag, err := s.DAG(ctx, name)
	if err != nil {
		return nil, err
	}
	version, err := s.Version(ctx, dag.VersionID)
	if err != nil {
		return nil, err
	}
	holds, err := holdsOf(s.read(ctx), []int64{dag.ID})
	return &flow.DAGSnapshot{ID: dag.ID, Version: version, Paused: dag.Paused, Removed: dag.Removed, Holds: holds[dag.ID], Cursor: dag.cursor()}, err
}

// RunsDue gives the runs of real history, of some DAGs, that are unfinished or fall due in a span of time. It reads few
// of their columns.
func (s *Store) RunsDue(ctx context.Context, dagIDs []int64, from, to time.Time) (runs []flow.Run, err error) {
	const some = "SELECT id, dag_id, name, version_id, backfill_id, type, state, logical_date, interval_start, interval_end, run_after FROM runs WHERE " + inHistory
	from, to = flow.Instant(from), flow.Instant(to)
	err = inBatches(dagIDs, func(batch []int64) error {
		found, err := selectAll[flow.Run](s.read(ctx), some+" AND dag_id IN ? AND run_after >= ? AND run_after < ? UNION ALL "+
			some+" AND state IN ('queued', 'running') AND dag_id + 0 IN ? AND (run_after < ? OR run_after >= ?)", batch, from, to, batch, from, to)
		runs = append(runs, found...)
		return err
	})
	return runs, err
}

// Occupants gives a few of the instances whose attempts hold a pool's slots.
func (s *Store) Occupants(ctx context.Context, pool string, limit int) ([]ListedInstance, error) {
	instances, err := selectAll[flow.Instance](s.read(ctx), `SELECT i.* FROM attempts a JOIN instances i ON i.id = a.instance_id
		WHERE a.state IN ('preparing', 'queued', 'claimed', 'running') AND a.pool = ? AND a.pool_slots > 0 ORDER BY a.id LIMIT ?`, pool, limit)
	if err != nil {
		return nil, err
	}
	return s.surround(ctx, instances)
}
