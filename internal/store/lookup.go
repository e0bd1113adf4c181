package store

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
)

// maxSearchValues keeps a search's statement below every database's limit on placeholders.
const maxSearchValues = 30_000

// searchListing begins a task's search with its conditions on the run r and the DAG d.
func searchListing(search lookup.Search, columns, from string) *listing {
	l := &listing{columns: columns, from: from}
	whereIn(l, "d.name", search.DAGIDs)
	whereIn(l, "r.name", search.RunIDs)
	if len(search.RunIDs) == 0 {
		l.where("r.scope = ? AND r.ad_hoc_task = ''", search.Scope)
	}
	whereIn(l, "r.logical_date", collect(search.LogicalDates, flow.Instant))
	l.within("r.logical_date", Span{From: search.Since, To: search.Until, Before: search.Before})
	return l
}

// searchOrder sorts by the runs' places in time.
func searchOrder(search lookup.Search) string {
	place := "COALESCE(r.logical_date, r.run_after)"
	if search.Since != nil || search.Until != nil || search.Before != nil {
		place = "r.logical_date" // Every match has one, and an index holds this order.
	}
	if search.NewestFirst {
		return place + " DESC, r.id DESC"
	}
	return place + ", r.id"
}

// find gives the rows of a task's search, and the number of all its matches.
func find[Row any](ctx context.Context, s *Store, l *listing, search lookup.Search, order string, most int) ([]Row, int, error) {
	if search.Limit != nil && *search.Limit < 0 {
		return nil, 0, flow.Invalidf("the limit of a search cannot be negative")
	}
	if countValues(l.args) > maxSearchValues {
		return nil, 0, flow.Invalidf("the search lists more than %d values; narrow the query, or split it", maxSearchValues)
	}
	counted, err := selectOne[int](s.read(ctx), nil, "SELECT COUNT(*)"+l.source(), l.args...)
	count := valueOf(counted)
	if err != nil || search.CountOnly || count == 0 {
		return nil, count, err
	}
	tooMany := flow.Invalidf("the search has more than %d matches; narrow the query, or give it a lower limit", most)
	limit := most + 1
	if search.Limit != nil {
		limit = min(limit, *search.Limit)
	}
	if min(count, limit) > most {
		return nil, 0, tooMany
	}
	rows, err := selectAll[Row](s.read(ctx), "SELECT "+l.columns+l.source()+" ORDER BY "+order+" LIMIT ?", append(slices.Clip(l.args), limit)...)
	switch {
	case len(rows) > most: // More have come since the count.
		return nil, 0, tooMany
	case len(rows) < limit:
		return rows, len(rows), err
	default:
		return rows, max(count, len(rows)), err
	}
}

// countValues counts the placeholders that arguments become, where a list becomes one for each item.
func countValues(args []any) int {
	count := 0
	for _, arg := range args {
		if value := reflect.ValueOf(arg); value.Kind() == reflect.Slice {
			count += value.Len()
		} else {
			count++
		}
	}
	return count
}

// FindRuns answers a task that searches for runs.
func (s *Store) FindRuns(ctx context.Context, search lookup.RunSearch) (lookup.FoundRuns, error) {
	type runRow struct {
		flow.Run
		DAGName string
	}
	l := searchListing(search.Search, "r.*, d.name AS dag_name", "runs r JOIN dags d ON d.id = r.dag_id")
	whereIn(l, "r.state", search.States)
	whereIn(l, "r.type", search.RunTypes)
	rows, count, err := find[runRow](ctx, s, l, search.Search, searchOrder(search.Search), lookup.MaxFoundRuns)
	runs := collect(rows, func(row runRow) lookup.FoundRun {
		return lookup.FoundRun{
			ID: row.ID, DAGID: row.DAGName, RunID: row.Name, RunType: row.Type, State: row.State,
			LogicalDate: row.LogicalDate, IntervalStart: row.IntervalStart, IntervalEnd: row.IntervalEnd,
			RunAfter: row.RunAfter, QueuedAt: row.QueuedAt, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
			Conf: json.RawMessage(row.Conf), ExternalTrigger: row.ExternalTrigger(), TriggeredBy: row.TriggeredBy, ClearNumber: row.ClearNumber,
		}
	})
	return lookup.FoundRuns{Count: count, Runs: runs}, err
}

// FindInstances answers a task that searches for task instances. Within a run they are sorted by task and map index.
func (s *Store) FindInstances(ctx context.Context, search lookup.InstanceSearch) (lookup.FoundInstances, error) {
	type instanceRow struct {
		lookup.FoundInstance
		AttemptEndedAt *time.Time
	}
	const columns = `d.name AS dag_id, r.name AS run_id, r.logical_date, i.task_id, i.map_index, i.state, i.try_number, i.max_tries,
		i.ended_at, a.started_at, a.ended_at AS attempt_ended_at, t.operator, t.pool, t.queue`
	const tables = "instances i JOIN runs r ON r.id = i.run_id JOIN dags d ON d.id = r.dag_id" + currentAttempt +
		" LEFT JOIN version_tasks t ON t.version_id = r.version_id AND t.task_id = i.task_id"
	l := searchListing(search.Search, columns, tables)
	whereIn(l, "i.state", search.States)
	whereIn(l, "i.task_id", search.TaskIDs)
	whereIn(l, "i.map_index", search.MapIndexes)
	order := searchOrder(search.Search) + ", i.task_id, i.map_index"
	rows, count, err := find[instanceRow](ctx, s, l, search.Search, order, lookup.MaxFoundInstances)
	instances := collect(rows, func(row instanceRow) lookup.FoundInstance {
		listed := ListedInstance{Instance: flow.Instance{EndedAt: row.EndedAt}, Attempt: &flow.Attempt{StartedAt: row.StartedAt, EndedAt: row.AttemptEndedAt}}
		row.StartedAt, row.EndedAt = listed.Times()
		return row.FoundInstance
	})
	return lookup.FoundInstances{Count: count, Instances: instances}, err
}

// FindDAG answers a task that asks about a DAG. It gives nil for an unknown one.
func (s *Store) FindDAG(ctx context.Context, name string) (*lookup.FoundDAG, error) {
	dag, err := s.DAG(ctx, name)
	if errors.Is(err, flow.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	version, err := s.Version(ctx, dag.VersionID)
	if err != nil {
		return nil, err
	}
	found := &lookup.FoundDAG{
		DAGID: dag.Name, Paused: dag.Paused, Removed: dag.Removed, File: dag.File, NextRunAfter: dag.NextRunAfter,
		Owners: append([]string{}, dag.Owners...), Tags: append([]string{}, version.DAG.Tags...), Groups: map[string][]string{},
	}
	for _, node := range version.Graph.Nodes {
		found.Groups[node.ID] = append([]string{}, node.Groups...)
	}
	return found, nil
}

// FindAssets gives the assets with a name, a URI or an alias, of those that a live DAG uses or an event has named.
func (s *Store) FindAssets(ctx context.Context, query flow.AssetQuery) ([]flow.Asset, error) {
	l := &listing{from: "assets s"}
	switch {
	case query.URI != "":
		l.where("s.asset_key = ?", query.Key())
	case query.Name != "":
		l.where("s.name_key = ?", query.Key())
	case query.Alias != "":
		l.where("s.asset_key IN (SELECT asset_key FROM asset_alias_links WHERE alias_key = ?)", query.Key())
	}
	if query.URI != "" && query.Name != "" {
		l.where("s.name_key = ?", flow.AssetQuery{Name: query.Name}.Key())
	}
	used, _ := assetUsed("NOT d.stale")
	l.where(used + " OR EXISTS (SELECT 1 FROM asset_event_keys WHERE asset_key = s.asset_key)")
	return selectAll[flow.Asset](s.read(ctx), "SELECT s.name, s.uri"+l.source()+" ORDER BY s.id", l.args...)
}

// VariableKeys gives the keys of the stored Variables that begin with a prefix, in no order.
func (s *Store) VariableKeys(ctx context.Context, prefix string) ([]string, error) {
	keys, err := selectAll[string](s.read(ctx), "SELECT name FROM variables")
	return slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) }), err
}
