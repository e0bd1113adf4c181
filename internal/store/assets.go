package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

type assetEvent struct {
	ID                int64
	AssetKey          flow.AssetKey
	Name, URI, Extra  string
	Aliases           []string `gorm:"serializer:json"`
	RunID, InstanceID int64
	CreatedAt         time.Time
}

// emitAssetEvents delivers each to the DAGs that are scheduled on it. As in Airflow, a paused one gets none.
func emitAssetEvents(tx *gorm.DB, emissions []flow.Emission) error {
	var consumers []int64
	for _, emission := range emissions {
		key, err := registerUpdate(tx, emission.AssetUpdate)
		if err != nil {
			return err
		}
		event := assetEvent{
			AssetKey: key, Name: fit(emission.Name), URI: fit(emission.URI), Extra: cmp.Or(string(emission.Extra), "{}"), Aliases: emission.Aliases,
			RunID: emission.RunID, InstanceID: emission.InstanceID, CreatedAt: flow.Now(),
		}
		if err := tx.Create(&event).Error; err != nil {
			return err
		}
		for _, key := range emission.Keys() {
			dagIDs, err := deliver(tx, event.ID, key)
			if err != nil {
				return err
			}
			consumers = append(consumers, dagIDs...)
		}
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(consumers))) {
		if err := announce(tx, ChangedDAG, id); err != nil {
			return err
		}
	}
	return nil
}

func deliver(tx *gorm.DB, eventID int64, key flow.AssetKey) ([]int64, error) {
	if err := tx.Exec("INSERT INTO asset_event_keys (asset_key, event_id) VALUES (?, ?)", key, eventID).Error; err != nil {
		return nil, err
	}
	dagIDs, err := selectAll[int64](tx, "SELECT d.id FROM asset_needs n JOIN dags d ON d.id = n.dag_id WHERE n.asset_key = ? AND NOT d.paused AND NOT d.stale", key)
	if err == nil {
		_, err = execIn(tx, "INSERT INTO asset_deliveries (dag_id, run_id, event_id, asset_key) SELECT id, 0, ?, ? FROM dags WHERE id IN ?", dagIDs, eventID, key)
	}
	return dagIDs, err
}

// replaceAssetNeeds also drops the undelivered events of assets that the DAG no longer names.
func replaceAssetNeeds(tx *gorm.DB, dagID int64, condition *flow.AssetCondition) error {
	if err := tx.Exec("DELETE FROM asset_needs WHERE dag_id = ?", dagID).Error; err != nil {
		return err
	}
	for _, key := range condition.Keys() {
		if err := tx.Exec("INSERT INTO asset_needs (asset_key, dag_id) VALUES (?, ?)", key, dagID).Error; err != nil {
			return err
		}
	}
	return tx.Exec("DELETE FROM asset_deliveries WHERE dag_id = ? AND run_id = 0 AND asset_key NOT IN (SELECT asset_key FROM asset_needs WHERE dag_id = ?)",
		dagID, dagID).Error
}

func updatedAssets(db *gorm.DB, dagIDs []int64) (map[int64]map[flow.AssetKey]bool, error) {
	type delivery struct {
		DAGID    int64
		AssetKey flow.AssetKey
	}
	rows, err := selectIn[delivery](db, "SELECT DISTINCT dag_id, asset_key FROM asset_deliveries WHERE run_id = 0 AND dag_id IN ?", dagIDs)
	updated := map[int64]map[flow.AssetKey]bool{}
	for _, row := range rows {
		if updated[row.DAGID] == nil {
			updated[row.DAGID] = map[flow.AssetKey]bool{}
		}
		updated[row.DAGID][row.AssetKey] = true
	}
	return updated, err
}

// takeAssetEvents gives a new run all that its DAG has been delivered. If it has a data interval, that spans
// those of the runs that made the events.
func takeAssetEvents(tx *gorm.DB, run *flow.Run) error {
	if err := tx.Exec("UPDATE asset_deliveries SET run_id = ? WHERE dag_id = ? AND run_id = 0", run.ID, run.DAGID).Error; err != nil || run.IntervalStart == nil {
		return err
	}
	events, err := eventsOfRun(tx, run.DAGID, run.ID)
	if len(events) == 0 {
		return err
	}
	starts := collect(events, func(e flow.AssetEvent) time.Time { return *cmp.Or(e.IntervalStart, &e.Timestamp) })
	ends := collect(events, func(e flow.AssetEvent) time.Time { return *cmp.Or(e.IntervalEnd, &e.Timestamp) })
	return tx.Exec("UPDATE runs SET interval_start = ?, interval_end = ? WHERE id = ?",
		slices.MinFunc(starts, time.Time.Compare), slices.MaxFunc(ends, time.Time.Compare), run.ID).Error
}

// AssetEvents gives the latest events that a query matches or, for an empty one, those that made a run.
func (s *Store) AssetEvents(ctx context.Context, query flow.AssetQuery, runID int64) ([]flow.AssetEvent, error) {
	if query != (flow.AssetQuery{}) {
		return assetEvents(s.read(ctx), "SELECT event_id FROM asset_event_keys WHERE asset_key = ?", query.Key())
	}
	dagID, err := selectOne[int64](s.read(ctx), flow.NotFoundf("there is no run number %d", runID), "SELECT dag_id FROM runs WHERE id = ?", runID)
	if err != nil {
		return nil, err
	}
	return eventsOfRun(s.read(ctx), *dagID, runID)
}

func eventsOfRun(db *gorm.DB, dagID, runID int64) ([]flow.AssetEvent, error) {
	return assetEvents(db, "SELECT event_id FROM asset_deliveries WHERE dag_id = ? AND run_id = ?", dagID, runID)
}

func assetEvents(db *gorm.DB, ids string, args ...any) ([]flow.AssetEvent, error) {
	type sourced struct {
		Event                                   assetEvent `gorm:"embedded"`
		DAGName, RunName, TaskID                string
		MapIndex                                int
		LogicalDate, IntervalStart, IntervalEnd *time.Time
	}
	rows, err := selectAll[sourced](db, `SELECT e.*, d.name AS dag_name, r.name AS run_name, i.task_id, COALESCE(i.map_index, -1) AS map_index,
		r.logical_date, r.interval_start, r.interval_end FROM asset_events e LEFT JOIN runs r ON r.id = e.run_id LEFT JOIN dags d ON d.id = r.dag_id
		LEFT JOIN instances i ON i.id = e.instance_id WHERE e.id IN (`+ids+`) ORDER BY e.id DESC LIMIT ?`, append(args, flow.MaxAssetEvents)...)
	slices.Reverse(rows)
	return collect(rows, func(row sourced) flow.AssetEvent {
		e := row.Event
		return flow.AssetEvent{
			AssetUpdate: flow.AssetUpdate{Asset: flow.Asset{Name: e.Name, URI: e.URI}, Extra: json.RawMessage(e.Extra), Aliases: e.Aliases},
			ID:          e.ID, Timestamp: e.CreatedAt, SourceDAGID: row.DAGName, SourceTaskID: row.TaskID, SourceRunID: row.RunName,
			SourceMapIndex: row.MapIndex, LogicalDate: row.LogicalDate, IntervalStart: row.IntervalStart, IntervalEnd: row.IntervalEnd,
		}
	}), err
}
