// Package lookupdb answers the questions that running tasks ask about runs, instances and DAGs.
package lookupdb

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
)

// Store is this package's part of one database.
type Store struct {
	db        *sqldb.DB
	dags      *dagdb.Store
	versions  *versiondb.Store
	instances *instancedb.Store
}

// New makes a Store.
func New(db *sqldb.DB, dags *dagdb.Store, versions *versiondb.Store, instances *instancedb.Store) *Store {
	return &Store{db: db, dags: dags, versions: versions, instances: instances}
}

// maxSearchValues keeps a search's statement below every database's limit on placeholders.
const maxSearchValues = 30_000

// searchListing begins a task's search with its conditions on the run r and the DAG d.
func searchListing(search lookup.Search, columns, from string) *paging.Listing {
	l := &paging.Listing{Columns: columns, From: from}
	paging.WhereIn(l, "d.name", search.DAGIDs)
	paging.WhereIn(l, "r.name", search.RunIDs)
	if len(search.RunIDs) == 0 {
		l.Where("r.scope = ? AND r."+sqltext.WholeDAG, search.Scope)
	}
	paging.WhereIn(l, "r.logical_date", sqldb.Collect(search.LogicalDates, flow.Instant))
	l.Within("r.logical_date", paging.Span{From: search.Since, To: search.Until, Before: search.Before})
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
func find[Row any](ctx context.Context, s *Store, l *paging.Listing, search lookup.Search, order string, most int) ([]Row, int, error) {
	if search.Limit != nil && *search.Limit < 0 {
		return nil, 0, flow.Invalidf("the limit of a search cannot be negative")
	}
	if countValues(l.Args) > maxSearchValues {
		return nil, 0, flow.Invalidf("the search lists more than %d values; narrow the query, or split it", maxSearchValues)
	}
	count, err := sqldb.SelectValue[int](s.db.Read(ctx), "SELECT COUNT(*)"+l.Source(), l.Args...)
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
	rows, err := sqldb.SelectAll[Row](s.db.Read(ctx), "SELECT "+l.Columns+l.Source()+" ORDER BY "+order+" LIMIT ?",
		append(slices.Clip(l.Args), limit)...)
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

// Runs answers a task that searches for runs.
func (s *Store) Runs(ctx context.Context, search lookup.RunSearch) (lookup.FoundRuns, error) {
	type runRow struct {
		flow.Run
		DAGName string
	}
	l := searchListing(search.Search, "r.*, d.name AS dag_name", "runs r JOIN dags d ON d.id = r.dag_id")
	paging.WhereIn(l, "r.state", search.States)
	paging.WhereIn(l, "r.type", search.RunTypes)
	rows, count, err := find[runRow](ctx, s, l, search.Search, searchOrder(search.Search), lookup.MaxFoundRuns)
	runs := sqldb.Collect(rows, func(row runRow) lookup.FoundRun {
		return lookup.FoundRun{
			ID: row.ID, DAGID: row.DAGName, RunID: row.Name, RunType: row.Type, State: row.State,
			LogicalDate: row.LogicalDate, IntervalStart: row.IntervalStart, IntervalEnd: row.IntervalEnd,
			RunAfter: row.RunAfter, QueuedAt: row.QueuedAt, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
			Conf: json.RawMessage(row.Conf), ExternalTrigger: row.ExternalTrigger(), TriggeredBy: row.TriggeredBy,
			ClearNumber: row.ClearNumber,
		}
	})
	return lookup.FoundRuns{Count: count, Runs: runs}, err
}

// Instances answers a task that searches for task instances. Within a run they are sorted by task and map index.
func (s *Store) Instances(ctx context.Context, search lookup.InstanceSearch) (lookup.FoundInstances, error) {
	type instanceRow struct {
		lookup.FoundInstance
		AttemptEndedAt *time.Time
		LogURL         string
	}
	const columns = `d.name AS dag_id, r.name AS run_id, r.logical_date, i.task_id, i.map_index, i.state, i.try_number, i.max_tries,
		i.ended_at, a.started_at, a.ended_at AS attempt_ended_at, a.log_url, t.operator, t.pool, t.queue`
	const tables = "instances i JOIN runs r ON r.id = i.run_id JOIN dags d ON d.id = r.dag_id" + sqltext.CurrentAttempt +
		" LEFT JOIN version_tasks t ON t.version_id = r.version_id AND t.task_id = i.task_id"
	l := searchListing(search.Search, columns, tables)
	paging.WhereIn(l, "i.state", search.States)
	paging.WhereIn(l, "i.task_id", search.TaskIDs)
	paging.WhereIn(l, "i.map_index", search.MapIndexes)
	order := searchOrder(search.Search) + ", i.task_id, i.map_index"
	rows, count, err := find[instanceRow](ctx, s, l, search.Search, order, lookup.MaxFoundInstances)
	instances := sqldb.Collect(rows, func(row instanceRow) lookup.FoundInstance {
		listed := instancedb.Listed{Instance: flow.Instance{EndedAt: row.EndedAt},
			Attempt: &flow.Attempt{StartedAt: row.StartedAt, EndedAt: row.AttemptEndedAt, LogURL: row.LogURL}}
		row.StartedAt, row.EndedAt = listed.Times()
		row.Hostname = listed.Attempt.Hostname()
		return row.FoundInstance
	})
	return lookup.FoundInstances{Count: count, Instances: instances}, err
}

// DAG answers a task that asks about a DAG. It gives nil for an unknown one.
func (s *Store) DAG(ctx context.Context, name string) (*lookup.FoundDAG, error) {
	dag, err := s.dags.Get(ctx, name)
	if errors.Is(err, flow.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	version, err := s.versions.Get(ctx, dag.VersionID)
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

// RunStates answers a task that asks how a run stands.
func (s *Store) RunStates(ctx context.Context, query flow.RunQuery) (*flow.RunStates, error) {
	answer := &flow.RunStates{Instances: []flow.InstanceState{}}
	dag, err := s.DAG(ctx, query.DAGID)
	if dag == nil {
		return answer, err
	}
	answer.Groups = dag.Groups
	run, err := rundb.Find(s.db.Read(ctx), query)
	if run == nil {
		return answer, err
	}
	instances, err := s.instances.OfRun(ctx, run.ID)
	answer.RunID, answer.State = run.Name, run.State
	answer.Instances = sqldb.Collect(instances, func(i flow.Instance) flow.InstanceState {
		return flow.InstanceState{TaskID: i.TaskID, MapIndex: i.MapIndex, State: i.State, TryNumber: i.TryNumber, EndedAt: i.EndedAt}
	})
	return answer, err
}
