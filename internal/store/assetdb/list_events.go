package assetdb

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/inboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// ListedEvent is an update of an asset. The fields of its source are empty if a person or a watcher made the event.
type ListedEvent struct {
	ID, AssetID              int64
	Name, URI, Extra         string
	DAGName, RunName, TaskID string
	Watcher                  string
	MapIndex                 int
	CreatedAt                time.Time
	// Runs are the runs that the event has caused.
	Runs []rundb.Listed `gorm:"-"`
}

// EventFilter selects events. Its zero value selects all.
type EventFilter struct {
	AssetID                  int64
	DAGName, RunName, TaskID string
	MapIndexes               []int
	Created                  paging.Span
	// Causing keeps the events that made a run.
	Causing *flow.Run
}

// ListEvents gives a page of events, and how many match. A team sees the events that its DAGs made, and the events that
// people and watchers made for the assets that its DAGs use.
func (s *Store) ListEvents(ctx context.Context, filter EventFilter, page paging.Page) ([]ListedEvent, int, error) {
	const source = " LEFT JOIN runs r ON r.id = e.run_id LEFT JOIN dags o ON o.id = r.dag_id LEFT JOIN instances i ON i.id = e.instance_id"
	l := &paging.Listing{
		Columns: `e.id, s.id AS asset_id, e.name, e.uri, e.extra, e.created_at, o.name AS dag_name, r.name AS run_name, i.task_id,
			COALESCE(i.map_index, -1) AS map_index, e.watcher`,
		From: "asset_events e" + s.db.Dialect.ThenJoin() + "assets s ON s.asset_key = e.asset_key" + source, Key: "e.id",
		Orders: map[string]string{
			"id": "e.id", "timestamp": "e.id", "source_dag_id": "o.name", "source_run_id": "r.name", "source_task_id": "i.task_id",
			"source_map_index": "i.map_index",
		},
	}
	if filter.DAGName+filter.RunName+filter.TaskID == "" && len(filter.MapIndexes) == 0 && s.db.Caller(ctx).Acts.All {
		l.CountFrom = "asset_events e"
	}
	if made, args := s.db.Caller(ctx).Condition("o.id"); args != nil {
		using, _ := s.db.Caller(ctx).Condition("d.id")
		used, usedArgs := assetUsed(using, args...)
		l.Where(made+" OR e.run_id = 0 AND ("+used+")", append(args, usedArgs...)...)
	}
	if run := filter.Causing; run != nil {
		l.Where("e.id IN (SELECT event_id FROM asset_deliveries WHERE dag_id = ? AND run_id = ?)", run.DAGID, run.ID)
	}
	paging.WhereSet(l, "e.asset_key = (SELECT asset_key FROM assets WHERE id = ?)", filter.AssetID)
	paging.WhereSet(l, "o.name = ?", filter.DAGName)
	paging.WhereSet(l, "r.name = ?", filter.RunName)
	paging.WhereSet(l, "i.task_id = ?", filter.TaskID)
	paging.WhereIn(l, "COALESCE(i.map_index, -1)", filter.MapIndexes)
	l.Within("e.created_at", filter.Created)
	events, total, err := paging.List[ListedEvent](ctx, s.db, l, page)
	if err != nil {
		return nil, 0, err
	}
	runs, err := s.causedRuns(ctx, sqldb.DistinctIDs(events, func(e ListedEvent) int64 { return e.ID }))
	for i := range events {
		events[i].Runs = runs[events[i].ID]
	}
	return events, total, err
}

// causedRuns gives, by event, the runs that have taken it and that the caller may see.
func (s *Store) causedRuns(ctx context.Context, eventIDs []int64) (map[int64][]rundb.Listed, error) {
	type caused struct {
		rundb.Listed
		EventID int64
	}
	byEvent := map[int64][]rundb.Listed{}
	visible, args := s.db.Caller(ctx).Condition("r.dag_id")
	err := sqldb.InBatches(eventIDs, func(ids []int64) error {
		rows, err := sqldb.SelectAll[caused](s.db.Read(ctx),
			"SELECT "+rundb.Columns+", y.event_id FROM (SELECT DISTINCT event_id, run_id FROM asset_deliveries WHERE event_id IN ?) y"+
				s.db.Dialect.ThenJoin()+"runs r ON r.id = y.run_id"+rundb.Joins+" WHERE "+visible+" ORDER BY r.id",
			append([]any{ids}, args...)...)
		for _, row := range rows {
			byEvent[row.EventID] = append(byEvent[row.EventID], row.Listed)
		}
		return err
	})
	return byEvent, err
}

// QueuedEvent says that a DAG has events of an asset that no run has taken. CreatedAt is the time of the first event.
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
	l := &paging.Listing{From: "asset_deliveries y JOIN dags d ON d.id = y.dag_id JOIN asset_events e ON e.id = y.event_id" +
		" JOIN assets s ON s.asset_key = e.asset_key"}
	l.Where("y.run_id = 0")
	l.Visible(sqldb.CallerOf(db), "y.dag_id")
	paging.WhereSet(l, "y.dag_id = ?", filter.DAGID)
	paging.WhereSet(l, "s.id = ?", filter.AssetID)
	l.Within("e.created_at", paging.Span{Before: filter.Before})
	return sqldb.SelectAll[QueuedEvent](db, "SELECT y.dag_id, s.id AS asset_id, y.event_id, d.name AS dag_name, "+sqltext.DAGTitle+
		" AS dag_title, e.created_at"+
		l.Source()+" ORDER BY y.event_id, y.dag_id", l.Args...)
}

// QueuedEvents gives the first queued event for each DAG and asset.
func (s *Store) QueuedEvents(ctx context.Context, filter QueueFilter) (firsts []QueuedEvent, err error) {
	all, err := queuedEvents(s.db.Read(ctx), filter)
	seen := map[[2]int64]bool{}
	for _, event := range all {
		if key := [2]int64{event.DAGID, event.AssetID}; !seen[key] {
			seen[key] = true
			firsts = append(firsts, event)
		}
	}
	return firsts, err
}

// DropQueuedEvents makes DAGs wait for the assets again.
func (s *Store) DropQueuedEvents(ctx context.Context, filter QueueFilter) error {
	return s.db.Write(ctx, func(tx *gorm.DB) error {
		queued, err := queuedEvents(tx, filter)
		if err != nil {
			return err
		}
		if len(queued) == 0 {
			return flow.NotFoundf("no such event is queued")
		}
		byDAG := map[int64][]int64{}
		for _, event := range queued {
			byDAG[event.DAGID] = append(byDAG[event.DAGID], event.EventID)
		}
		for dagID, events := range byDAG {
			if _, err := sqldb.ExecIn(tx, "DELETE FROM asset_deliveries WHERE dag_id = ? AND run_id = 0 AND event_id IN ?", events,
				dagID); err != nil {
				return err
			}
			if err := inboxdb.Announce(tx, inboxdb.ChangedDAG, dagID); err != nil {
				return err
			}
		}
		return nil
	})
}
