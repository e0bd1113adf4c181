package store

import (
	"context"
	"encoding/json"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ListedAssetEvent is an update of an asset. Its source is empty if a person made it.
type ListedAssetEvent struct {
	ID, AssetID              int64
	Name, URI, Extra         string
	DAGName, RunName, TaskID string
	MapIndex                 int
	CreatedAt                time.Time
	// Runs are those that it has caused.
	Runs []ListedRun `gorm:"-"`
}

// AssetEventFilter selects events. Its zero value selects all.
type AssetEventFilter struct {
	AssetID                  int64
	DAGName, RunName, TaskID string
	MapIndexes               []int
	Created                  Span
	// Causing keeps those that made a run.
	Causing *flow.Run
}

// ListAssetEvents gives a page of events, and how many match. A team has those that its DAGs made, and those that people
// made of the assets that they use.
func (s *Store) ListAssetEvents(ctx context.Context, filter AssetEventFilter, page Page) ([]ListedAssetEvent, int, error) {
	const source = " LEFT JOIN runs r ON r.id = e.run_id LEFT JOIN dags o ON o.id = r.dag_id LEFT JOIN instances i ON i.id = e.instance_id"
	l := &listing{
		columns: `e.id, s.id AS asset_id, e.name, e.uri, e.extra, e.created_at, o.name AS dag_name, r.name AS run_name, i.task_id,
			COALESCE(i.map_index, -1) AS map_index`,
		from: "asset_events e" + s.thenJoin() + "assets s ON s.asset_key = e.asset_key" + source, key: "e.id",
		orders: map[string]string{
			"id": "e.id", "timestamp": "e.id", "source_dag_id": "o.name", "source_run_id": "r.name", "source_task_id": "i.task_id", "source_map_index": "i.map_index",
		},
	}
	if filter.DAGName+filter.RunName+filter.TaskID == "" && len(filter.MapIndexes) == 0 && PurviewOf(ctx).All {
		l.countFrom = "asset_events e"
	}
	if made, args := inPurview(ctx, "o.id"); args != nil {
		using, _ := inPurview(ctx, "d.id")
		used, usedArgs := assetUsed(using, args...)
		l.where(made+" OR e.run_id = 0 AND ("+used+")", append(args, usedArgs...)...)
	}
	if run := filter.Causing; run != nil {
		l.where("e.id IN (SELECT event_id FROM asset_deliveries WHERE dag_id = ? AND run_id = ?)", run.DAGID, run.ID)
	}
	whereSet(l, "e.asset_key = (SELECT asset_key FROM assets WHERE id = ?)", filter.AssetID)
	whereSet(l, "o.name = ?", filter.DAGName)
	whereSet(l, "r.name = ?", filter.RunName)
	whereSet(l, "i.task_id = ?", filter.TaskID)
	whereIn(l, "COALESCE(i.map_index, -1)", filter.MapIndexes)
	l.within("e.created_at", filter.Created)
	events, total, err := list[ListedAssetEvent](ctx, s, l, page)
	if err != nil {
		return nil, 0, err
	}
	return events, total, s.addCausedRuns(ctx, events)
}

func (s *Store) addCausedRuns(ctx context.Context, events []ListedAssetEvent) error {
	type caused struct {
		ListedRun
		EventID int64
	}
	byEvent := map[int64][]ListedRun{}
	visible, args := inPurview(ctx, "r.dag_id")
	err := inBatches(distinct(events, func(e ListedAssetEvent) int64 { return e.ID }), func(ids []int64) error {
		rows, err := selectAll[caused](s.read(ctx), "SELECT "+runColumns+", y.event_id FROM (SELECT DISTINCT event_id, run_id FROM asset_deliveries WHERE event_id IN ?) y"+
			s.thenJoin()+"runs r ON r.id = y.run_id"+runNames+" WHERE "+visible+" ORDER BY r.id", append([]any{ids}, args...)...)
		for _, row := range rows {
			byEvent[row.EventID] = append(byEvent[row.EventID], row.ListedRun)
		}
		return err
	})
	for i := range events {
		events[i].Runs = byEvent[events[i].ID]
	}
	return err
}

// EmitAssetEvent records a person's update of an asset, and delivers it as a task's would be.
func (s *Store) EmitAssetEvent(ctx context.Context, asset *AssetRow, extra json.RawMessage) (*ListedAssetEvent, error) {
	if len(extra) > flow.MaxConfBytes {
		return nil, flow.Invalidf("extra has %d bytes, and the limit is %d", len(extra), flow.MaxConfBytes)
	}
	var event *ListedAssetEvent
	err := s.write(ctx, func(tx *gorm.DB) error {
		// The lock keeps another person's event from being read back for this one.
		_, err := selectOne[int64](tx, nil, "SELECT id FROM assets WHERE id = ?"+s.forUpdate(), asset.ID)
		if err == nil {
			err = emitAssetEvents(tx, []flow.Emission{{AssetUpdate: flow.AssetUpdate{Asset: flow.Asset{Name: asset.Name, URI: asset.URI}, Extra: extra}}})
		}
		if err == nil {
			event, err = selectOne[ListedAssetEvent](tx, flow.Invalidf("the URI of asset %d is too long to be given an event by hand", asset.ID),
				"SELECT *, ? AS asset_id, -1 AS map_index FROM asset_events WHERE asset_key = ? AND run_id = 0 ORDER BY id DESC LIMIT 1", asset.ID, asset.AssetKey)
		}
		return err
	})
	return event, err
}

// QueuedEvent says that a DAG has events of an asset that no run has taken. CreatedAt is that of the first.
type QueuedEvent struct {
	DAGID, AssetID, EventID int64
	DAGName, DAGTitle       string
	CreatedAt               time.Time
}

// QueueFilter selects queued events. Its zero value selects all.
type QueueFilter struct {
	DAGID, AssetID int64
	Before         *time.Time
}

func queuedEvents(db *gorm.DB, filter QueueFilter) ([]QueuedEvent, error) {
	l := &listing{from: "asset_deliveries y JOIN dags d ON d.id = y.dag_id JOIN asset_events e ON e.id = y.event_id JOIN assets s ON s.asset_key = e.asset_key"}
	l.where("y.run_id = 0")
	l.inPurview(db.Statement.Context, "y.dag_id")
	whereSet(l, "y.dag_id = ?", filter.DAGID)
	whereSet(l, "s.id = ?", filter.AssetID)
	l.within("e.created_at", Span{Before: filter.Before})
	return selectAll[QueuedEvent](db, "SELECT y.dag_id, s.id AS asset_id, y.event_id, d.name AS dag_name, "+dagTitle+" AS dag_title, e.created_at"+
		l.source()+" ORDER BY y.event_id, y.dag_id", l.args...)
}

// QueuedEvents gives one for each DAG and asset.
func (s *Store) QueuedEvents(ctx context.Context, filter QueueFilter) (firsts []QueuedEvent, err error) {
	all, err := queuedEvents(s.read(ctx), filter)
	seen := map[[2]int64]bool{}
	for _, event := range all {
		if key := [2]int64{event.DAGID, event.AssetID}; !seen[key] {
			seen[key], firsts = true, append(firsts, event)
		}
	}
	return firsts, err
}

// DropQueuedEvents has DAGs wait for the assets anew.
func (s *Store) DropQueuedEvents(ctx context.Context, filter QueueFilter) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		queued, err := queuedEvents(tx, filter)
		if err == nil && len(queued) == 0 {
			return flow.NotFoundf("no such event is queued")
		}
		byDAG := map[int64][]int64{}
		for _, event := range queued {
			byDAG[event.DAGID] = append(byDAG[event.DAGID], event.EventID)
		}
		for dagID, events := range byDAG {
			if _, err := execIn(tx, "DELETE FROM asset_deliveries WHERE dag_id = ? AND run_id = 0 AND event_id IN ?", events, dagID); err != nil {
				return err
			}
			if err := announce(tx, ChangedDAG, dagID); err != nil {
				return err
			}
		}
		return err
	})
}
