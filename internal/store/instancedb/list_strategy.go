package instancedb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// endedSince uses the index of end times. It also holds for every instance that started or changed since that time.
const endedSince = "i.ended_at >= ? OR i.ended_at IS NULL"

func (f *Filter) earliest() *time.Time {
	return cmp.Or(f.Ended.Since(), f.Started.Since(), f.Updated.Since())
}

func (f *Filter) excludesSuccess() bool {
	return len(f.States) > 0 && !slices.Contains(f.States, flow.Success)
}

func (f *Filter) namesRuns() bool {
	return f.Runs.Named() || f.Runs.RunAfter != paging.Span{} || f.Runs.LogicalDate != paging.Span{}
}

// chooseStrategy chooses the table that a search begins with, and adds the conditions that let the search use an
// index. SQLite's query optimizer has no statistics to choose by.
func (s *Store) chooseStrategy(ctx context.Context, l *paging.Listing, f Filter) {
	instancesFirst := !f.namesRuns() && (f.excludesSuccess() || f.earliest() != nil)
	f.Runs.Apply(l, s.db.Caller(ctx), instancesFirst)
	tasks := f.tasks()
	paging.WhereSet(tasks, "t.task_id = ?", f.TaskID)
	paging.WhereIn(tasks, "t.task_id", f.TaskIDs)
	l.From = "runs r" + s.db.Dialect.ThenJoin() + sqltext.InstancesOfRun + " ON i.run_id = r.id"
	if instancesFirst {
		l.From = "instances i" + s.db.Dialect.ThenJoin() + "runs r ON r.id = i.run_id"
	}
	switch {
	case f.namesRuns(): // The indexes of runs serve the search already.
	case f.excludesSuccess():
		l.Where(sqltext.NotSucceeded)
	case f.earliest() != nil:
		l.Where(endedSince, flow.Instant(*f.earliest()))
	case len(tasks.Conditions) > 0:
		tasks.From += s.db.Dialect.ThenJoin() + "dag_versions v ON v.id = t.version_id"
		l.Where("r.dag_id IN (SELECT v.dag_id"+tasks.Source()+")", tasks.Args...)
	}
}

// instanceHead gives the Head of a list whose order an index can follow, or nil.
func (s *Store) instanceHead(ctx context.Context, f *Filter, orderBy []string) func(*paging.Listing, int) {
	if len(orderBy) > 1 {
		return nil
	}
	runs := &paging.Listing{From: "runs r"}
	f.Runs.Apply(runs, s.db.Caller(ctx), false)
	ofRuns := s.db.Dialect.ThenJoin() + sqltext.InstancesOfRun + " ON i.run_id = r.id" + sqltext.CurrentAttempt
	switch field := cmp.Or(orderBy...); field {
	case "", "map_index":
		if f.earliest() != nil { // Recent instances are not in the first runs.
			return nil
		}
		return func(part *paging.Listing, n int) {
			part.First(n, runs, "r", " ORDER BY r.id", ofRuns)
			if field != "" {
				part.Where("i.map_index = ?", flow.Unmapped)
			}
		}
	case "run_after", "logical_date":
		return func(part *paging.Listing, n int) { part.First(n, runs, "r", " ORDER BY r."+field+", r.id", ofRuns) }
	case "-run_after", "-logical_date":
		return func(part *paging.Listing, n int) {
			part.First(n, runs, "r", " ORDER BY r."+field[1:]+" DESC, r.id DESC", ofRuns)
		}
	}
	if f.Runs.Named() {
		return nil
	}
	ofInstances := s.db.Dialect.ThenJoin() + "runs r ON r.id = i.run_id" + sqltext.CurrentAttempt
	switch field := cmp.Or(orderBy...); field {
	case "id", "-id":
		order := " ORDER BY i.id"
		if field == "-id" {
			order += " DESC"
		}
		return func(part *paging.Listing, n int) {
			part.First(16*n, &paging.Listing{From: "instances i"}, "i", order, ofInstances)
		}
	case "-start_date", "-end_date":
		return func(part *paging.Listing, n int) {
			nthEnd := fmt.Sprintf("(SELECT ended_at FROM instances ORDER BY ended_at DESC LIMIT 1 OFFSET %d)", 16*n)
			part.From = "(SELECT id FROM instances WHERE ended_at >= " + nthEnd +
				" UNION ALL SELECT id FROM instances WHERE ended_at IS NULL) recent" +
				s.db.Dialect.ThenJoin() + "instances i ON i.id = recent.id" + ofInstances
			part.Where(part.Orders[field[1:]] + " >= " + nthEnd)
		}
	}
	return nil
}
