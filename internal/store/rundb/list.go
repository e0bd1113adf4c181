package rundb

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
)

// Listed is a run with the names of its DAG and of its code.
type Listed struct {
	flow.Run
	DAGName  string
	DAGTitle string
	Owners   []string        `gorm:"serializer:json"`
	Version  versiondb.Label `gorm:"embedded;embeddedPrefix:version_"`
}

// Filter selects runs. Its zero value selects all of real history. A name or a backfill reaches other scopes too.
type Filter struct {
	DAGID, BackfillID                     int64
	Name                                  string
	DAGNames, Names                       []string
	NamePattern, UserPattern              string
	States                                []flow.State
	Types                                 []string
	VersionNumbers                        []int
	RunAfter, LogicalDate, Started, Ended paging.Span
	// Updated goes by the latest of the run's queueing, start and end.
	Updated paging.Span
	// HavingInstanceIn keeps the runs that have a task instance in one of these states.
	HavingInstanceIn []flow.State
}

const (
	// Columns are those of a Listed, from the run r and the tables of Joins.
	Columns = "r.*, d.name AS dag_name, d.owners, " + sqltext.DAGTitle + ` AS dag_title,
		v.number AS version_number, v.created_at AS version_created_at, p.commit_hash AS version_commit_hash`
	// Joins adds the DAG, the version and the deploy of the run r.
	Joins = " JOIN dags d ON d.id = r.dag_id JOIN dag_versions v ON v.id = r.version_id JOIN deploys p ON p.id = r.deploy_id"
	// SelectByID is a query for the Listed runs with a list of ids.
	SelectByID = "SELECT " + Columns + " FROM runs r" + Joins + " WHERE r.id IN ?"

	runUpdated = "COALESCE(r.ended_at, r.started_at, r.queued_at)"
)

// Apply adds the filter's conditions on the run r. joined says that the search begins with another table.
func (f Filter) Apply(l *paging.Listing, caller callers.Caller, joined bool) {
	dagColumn := "r.dag_id"
	if f.DAGID != 0 || joined {
		dagColumn += " + 0" // Another index narrows the search more.
	}
	l.Visible(caller, dagColumn)
	paging.WhereSet(l, "r.dag_id = ?", f.DAGID)
	paging.WhereSet(l, "r.name = ?", f.Name)
	paging.WhereIn(l, "r.name", f.Names)
	if len(f.DAGNames) > 0 {
		l.Where("r.dag_id IN (SELECT id FROM dags WHERE name IN ?)", f.DAGNames)
	} else if f.DAGID == 0 && (f.Name != "" || len(f.Names) > 0) {
		l.Where("r.dag_id IN (SELECT id FROM dags)") // the index of names begins with the DAG
	}
	if f.BackfillID != 0 {
		l.Where("r."+sqltext.OfBackfill, f.BackfillID)
	} else if f.Name == "" && len(f.Names) == 0 {
		l.Where("r." + sqltext.InHistory)
	}
	l.Like("r.name", f.NamePattern)
	l.Like("r.triggered_by", f.UserPattern)
	stateColumn := "r.state"
	if slices.Contains(f.States, flow.Success) {
		stateColumn = "+r.state" // Most runs have succeeded, so the index of states would not help.
	}
	paging.WhereIn(l, stateColumn, f.States)
	paging.WhereIn(l, "r.type", f.Types)
	paging.WhereIn(l, "(SELECT number FROM dag_versions WHERE id = r.version_id)", f.VersionNumbers)
	l.Within("r.run_after", f.RunAfter)
	l.Within("r.logical_date", f.LogicalDate)
	l.Within("r.started_at", f.Started)
	l.Within("r.ended_at", f.Ended)
	l.Within(runUpdated, f.Updated)
	if since := f.Updated.Since(); since != nil {
		l.Where("r.ended_at >= ? OR r.ended_at IS NULL", flow.Instant(*since))
	}
	if len(f.HavingInstanceIn) > 0 {
		l.Where("EXISTS (SELECT 1 FROM instances WHERE run_id = r.id AND state IN ?)", f.HavingInstanceIn)
	}
}

// Named reports whether the filter names DAGs, runs or a backfill.
func (f Filter) Named() bool {
	namesDAGs := f.DAGID != 0 || len(f.DAGNames) > 0
	namesRuns := f.Name != "" || len(f.Names) > 0
	return namesDAGs || namesRuns || f.BackfillID != 0
}

// dagOrders are the orders that begin with the DAG.
var dagOrders = map[string]string{"dag_id": " ORDER BY d.name", "-dag_id": " ORDER BY d.name DESC"}

// List gives a page of runs, and how many match.
func (s *Store) List(ctx context.Context, filter Filter, page paging.Page) ([]Listed, int, error) {
	l := &paging.Listing{Columns: "r.id", From: "runs r", CountFrom: "runs r", Key: "r.id", Orders: map[string]string{
		"id": "r.id", "state": "r.state", "dag_id": "d.name", "run_id": "r.name", "dag_run_id": "r.name", "conf": "r.conf",
		"logical_date": "r.logical_date", "run_after": "r.run_after", "start_date": "r.started_at", "end_date": "r.ended_at",
		"updated_at": runUpdated, "duration": s.db.Dialect.Elapsed("r.started_at", "r.ended_at"),
	}}
	if slices.Contains(page.OrderBy, "dag_id") || slices.Contains(page.OrderBy, "-dag_id") {
		l.From = "dags d JOIN runs r ON r.dag_id = d.id"
	}
	if order := dagOrders[cmp.Or(page.OrderBy...)]; order != "" {
		l.Head = func(part *paging.Listing, n int) {
			part.First(n, dagdb.VisibleTo(s.db.Caller(ctx)), "d", order, s.db.Dialect.ThenJoin()+"runs r ON r.dag_id = d.id")
		}
	}
	since := cmp.Or(filter.RunAfter.Since(), filter.LogicalDate.Since(), filter.Started.Since(), filter.Ended.Since(),
		filter.Updated.Since())
	if since != nil {
		// In the order of the primary key, all older runs would be read first.
		l.Key = "r.id + 0"
		l.Orders["id"] = l.Key
	}
	filter.Apply(l, s.db.Caller(ctx), false)
	return paging.ListByID(ctx, s.db, l, page, SelectByID, func(run Listed) int64 { return run.ID })
}

// Listed finds a run by its DAG's id and its run id.
func (s *Store) Listed(ctx context.Context, dagName, name string) (*Listed, error) {
	condition, args := s.db.Caller(ctx).Condition("d.id")
	run, err := sqldb.SelectOne[Listed](s.db.Read(ctx), nil,
		"SELECT "+Columns+" FROM runs r"+Joins+" WHERE "+condition+" AND d.name = ? AND r.name = ?",
		append(args, dagName, name)...)
	if run != nil || err != nil {
		return run, err
	}
	if _, err := s.dags.Get(ctx, dagName); err != nil {
		return nil, err
	}
	return nil, flow.NotFoundf("DAG %q has no run %q", dagName, name)
}

// Tally counts a DAG's runs by state.
type Tally struct {
	DAGName, DAGTitle                string
	Queued, Running, Success, Failed int
}

// Tallies gives a tally for each of the named DAGs that has runs. No names stand for all DAGs.
func (s *Store) Tallies(ctx context.Context, names []string) ([]Tally, error) {
	columns := "SELECT r.dag_id"
	for _, state := range []flow.State{flow.Queued, flow.Running, flow.Success, flow.Failed} {
		columns += fmt.Sprintf(", SUM(r.state = '%s') AS %[1]s", state)
	}
	l := &paging.Listing{From: "runs r"}
	Filter{DAGNames: names}.Apply(l, s.db.Caller(ctx), false)
	return sqldb.SelectAll[Tally](s.db.Read(ctx),
		"SELECT d.name AS dag_name, "+sqltext.DAGTitle+" AS dag_title, t.* FROM ("+columns+l.Source()+
			" GROUP BY r.dag_id) t JOIN dags d ON d.id = t.dag_id ORDER BY d.name", l.Args...)
}
