package assetdb

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/inboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/secretdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

type assetEvent struct {
	ID                int64
	AssetKey          flow.AssetKey
	Name, URI, Extra  string
	Aliases           []string `gorm:"serializer:json"`
	RunID, InstanceID int64
	Watcher           string
	CreatedAt         time.Time
}

// Emit stores events, and delivers each to the DAGs that are scheduled on its asset. As in Airflow, a paused or
// draining DAG gets none. A DAG whose file is missing gets them, because the file may be back in a moment.
func Emit(tx *gorm.DB, emissions []flow.Emission) error {
	var consumers []int64
	for _, emission := range emissions {
		key, err := registerUpdate(tx, emission.AssetUpdate)
		if err != nil {
			return err
		}
		extra, err := secretdb.GuardText(tx, cmp.Or(string(emission.Extra), "{}"))
		if err != nil {
			return err
		}
		event := assetEvent{
			AssetKey: key, Name: sqldb.Fit(emission.Name), URI: sqldb.Fit(emission.URI), Extra: extra,
			Aliases: emission.Aliases, Watcher: emission.Watcher,
			RunID: emission.RunID, InstanceID: emission.InstanceID, CreatedAt: flow.Now(),
		}
		if err := tx.Create(&event).Error; err != nil {
			return err
		}
		for _, key := range emission.Keys() {
			dagIDs, err := deliver(tx, event.ID, key, emission.ReachesPaused)
			if err != nil {
				return err
			}
			consumers = append(consumers, dagIDs...)
		}
	}
	return inboxdb.Announce(tx, inboxdb.ChangedDAG, sqldb.Distinct(consumers)...)
}

func deliver(tx *gorm.DB, eventID int64, key flow.AssetKey, reachesPaused bool) ([]int64, error) {
	if err := tx.Exec("INSERT INTO asset_event_keys (asset_key, event_id) VALUES (?, ?)", key, eventID).Error; err != nil {
		return nil, err
	}
	dagIDs, err := sqldb.SelectAll[int64](tx,
		"SELECT d.id FROM asset_needs n JOIN dags d ON d.id = n.dag_id WHERE n.asset_key = ? AND (? OR NOT (d.paused OR d.draining))",
		key, reachesPaused)
	if err != nil {
		return nil, err
	}
	const insert = "INSERT INTO asset_deliveries (dag_id, run_id, event_id, asset_key) SELECT id, 0, ?, ? FROM dags WHERE id IN ?"
	_, err = sqldb.ExecIn(tx, insert, dagIDs, eventID, key)
	return dagIDs, err
}

// Updated gives, by DAG, the assets with events that no run has taken.
func Updated(db *gorm.DB, dagIDs []int64) (map[int64]map[flow.AssetKey]bool, error) {
	type delivery struct {
		DAGID    int64
		AssetKey flow.AssetKey
	}
	rows, err := sqldb.SelectIn[delivery](db,
		"SELECT DISTINCT dag_id, asset_key FROM asset_deliveries WHERE run_id = 0 AND dag_id IN ?", dagIDs)
	updated := map[int64]map[flow.AssetKey]bool{}
	for _, row := range rows {
		if updated[row.DAGID] == nil {
			updated[row.DAGID] = map[flow.AssetKey]bool{}
		}
		updated[row.DAGID][row.AssetKey] = true
	}
	return updated, err
}

// TakeEvents gives a new run the events that wait for its DAG. If the events have made a run with a data interval, that
// interval then spans those of the runs that made the events.
func TakeEvents(tx *gorm.DB, run *flow.Run, use flow.AssetUse) error {
	if use == flow.RunForEachEvent {
		return takeOldestEvent(tx, run)
	}
	err := tx.Exec("UPDATE asset_deliveries SET run_id = ? WHERE dag_id = ? AND run_id = 0", run.ID, run.DAGID).Error
	if err != nil || run.IntervalStart == nil || run.Type != flow.RunAssetTriggered {
		return err
	}
	events, err := eventsOfRun(tx, run.DAGID, run.ID)
	if len(events) == 0 {
		return err
	}
	starts := sqldb.Collect(events, func(e flow.AssetEvent) time.Time { return *cmp.Or(e.IntervalStart, &e.Timestamp) })
	ends := sqldb.Collect(events, func(e flow.AssetEvent) time.Time { return *cmp.Or(e.IntervalEnd, &e.Timestamp) })
	return tx.Exec("UPDATE runs SET interval_start = ?, interval_end = ? WHERE id = ?",
		slices.MinFunc(starts, time.Time.Compare), slices.MaxFunc(ends, time.Time.Compare), run.ID).Error
}

// takeOldestEvent has the planner read the DAG again, because more events may wait.
func takeOldestEvent(tx *gorm.DB, run *flow.Run) error {
	oldest, err := sqldb.SelectValue[int64](tx,
		"SELECT COALESCE(MIN(event_id), 0) FROM asset_deliveries WHERE dag_id = ? AND run_id = 0", run.DAGID)
	if err != nil {
		return err
	}
	err = tx.Exec("UPDATE asset_deliveries SET run_id = ? WHERE dag_id = ? AND run_id = 0 AND event_id = ?", run.ID, run.DAGID, oldest).Error
	if err != nil {
		return err
	}
	return inboxdb.Announce(tx, inboxdb.ChangedDAG, run.DAGID)
}

// Events gives the events that a query matches, each with the runs that have taken it. If the query names no asset, the
// events are all those that made a run.
func (s *Store) Events(ctx context.Context, query flow.AssetEventQuery, runID int64) ([]flow.AssetEvent, error) {
	events, err := s.matchingEvents(ctx, query, runID)
	if err != nil {
		return nil, err
	}
	runs, err := s.causedRuns(ctx, sqldb.DistinctIDs(events, func(e flow.AssetEvent) int64 { return e.ID }))
	for i := range events {
		events[i].CausedRuns = sqldb.Collect(runs[events[i].ID], causedRun)
	}
	return events, err
}

func causedRun(run rundb.Listed) flow.CausedRun {
	return flow.CausedRun{
		DAGID: run.DAGName, RunID: run.Name, State: run.State,
		LogicalDate: run.LogicalDate, IntervalStart: run.IntervalStart, IntervalEnd: run.IntervalEnd,
		QueuedAt: run.QueuedAt, StartedAt: run.StartedAt, EndedAt: run.EndedAt,
	}
}

func (s *Store) matchingEvents(ctx context.Context, query flow.AssetEventQuery, runID int64) ([]flow.AssetEvent, error) {
	if query.AssetQuery != (flow.AssetQuery{}) {
		return s.eventsOfAsset(ctx, query)
	}
	dagID, err := sqldb.SelectOne[int64](s.db.Read(ctx), flow.NotFoundf("there is no run number %d", runID),
		"SELECT dag_id FROM runs WHERE id = ?", runID)
	if err != nil {
		return nil, err
	}
	return eventsOfRun(s.db.Read(ctx), *dagID, runID)
}

func (s *Store) eventsOfAsset(ctx context.Context, query flow.AssetEventQuery) ([]flow.AssetEvent, error) {
	const page = "SELECT event_id FROM asset_event_keys WHERE asset_key = ? AND event_id < ? ORDER BY event_id DESC LIMIT ?"
	return assetEvents(s.db.Read(ctx), page, query.Key(), cmp.Or(query.BeforeID, math.MaxInt64), cmp.Or(query.Limit, math.MaxInt32))
}

func eventsOfRun(db *gorm.DB, dagID, runID int64) ([]flow.AssetEvent, error) {
	return assetEvents(db, "SELECT DISTINCT event_id FROM asset_deliveries WHERE dag_id = ? AND run_id = ?", dagID, runID)
}

// assetEvents gives the events whose ids a query selects, the oldest first.
func assetEvents(db *gorm.DB, ids string, args ...any) ([]flow.AssetEvent, error) {
	type sourced struct {
		Event                                   assetEvent `gorm:"embedded"`
		DAGName, RunName, TaskID                string
		MapIndex                                int
		LogicalDate, IntervalStart, IntervalEnd *time.Time
	}
	rows, err := sqldb.SelectAll[sourced](db,
		`SELECT e.*, d.name AS dag_name, r.name AS run_name, i.task_id, COALESCE(i.map_index, -1) AS map_index,
		r.logical_date, r.interval_start, r.interval_end FROM (`+ids+`) chosen
		JOIN asset_events e ON e.id = chosen.event_id LEFT JOIN runs r ON r.id = e.run_id
		LEFT JOIN dags d ON d.id = r.dag_id
		LEFT JOIN instances i ON i.id = e.instance_id ORDER BY e.id`,
		args...)
	return sqldb.Collect(rows, func(row sourced) flow.AssetEvent {
		e := row.Event
		return flow.AssetEvent{
			AssetUpdate: flow.AssetUpdate{Asset: flow.Asset{Name: e.Name, URI: e.URI}, Extra: json.RawMessage(e.Extra), Aliases: e.Aliases},
			ID:          e.ID, Timestamp: e.CreatedAt, SourceDAGID: row.DAGName, SourceTaskID: row.TaskID, SourceRunID: row.RunName,
			SourceMapIndex: row.MapIndex, LogicalDate: row.LogicalDate, IntervalStart: row.IntervalStart, IntervalEnd: row.IntervalEnd,
		}
	}), err
}

// EmitByHand records a person's update of an asset, and delivers it as a task's update would be delivered.
func (s *Store) EmitByHand(ctx context.Context, asset *Row, extra json.RawMessage) (*ListedEvent, error) {
	if len(extra) > flow.MaxConfBytes {
		return nil, flow.Invalidf("extra has %d bytes, and the limit is %d", len(extra), flow.MaxConfBytes)
	}
	update := flow.AssetUpdate{Asset: flow.Asset{Name: asset.Name, URI: asset.URI}, Extra: extra}
	var event *ListedEvent
	err := s.db.Write(ctx, func(tx *gorm.DB) (err error) {
		// The lock keeps another person's event from being read back in place of this event.
		if _, err := sqldb.SelectOne[int64](tx, nil, "SELECT id FROM assets WHERE id = ?"+s.db.Dialect.ForUpdate(), asset.ID); err != nil {
			return err
		}
		if err := Emit(tx, []flow.Emission{{AssetUpdate: update}}); err != nil {
			return err
		}
		tooLong := flow.Invalidf("the URI of asset %d is too long to be given an event by hand", asset.ID)
		const latest = "SELECT *, ? AS asset_id, -1 AS map_index FROM asset_events WHERE asset_key = ? AND run_id = 0" +
			" AND watcher = '' ORDER BY id DESC LIMIT 1"
		event, err = sqldb.SelectOne[ListedEvent](tx, tooLong, latest, asset.ID, asset.AssetKey)
		return err
	})
	return event, err
}
