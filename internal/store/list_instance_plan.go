package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// endedSince uses the index of ends. It also holds of all that started or changed since then.
const endedSince = "i.ended_at >= ? OR i.ended_at IS NULL"

func (f *InstanceFilter) since() *time.Time {
	return cmp.Or(f.Ended.since(), f.Started.since(), f.Updated.since())
}

func (f *InstanceFilter) onlyUnsound() bool {
	return len(f.States) > 0 && !slices.Contains(f.States, flow.Success)
}

func (f *InstanceFilter) namesRuns() bool {
	return f.Runs.named() || f.Runs.RunAfter != Span{} || f.Runs.LogicalDate != Span{}
}

// instanceSearch chooses the table that a search begins with, and adds the conditions that let it use an index.
// SQLite's planner has no statistics to do so.
func (s *Store) instanceSearch(ctx context.Context, l *listing, f InstanceFilter) {
	f.Runs.joined = !f.namesRuns() && (f.onlyUnsound() || f.since() != nil)
	f.Runs.apply(ctx, l)
	tasks := f.tasks()
	whereSet(tasks, "t.task_id = ?", f.TaskID)
	whereIn(tasks, "t.task_id", f.TaskIDs)
	l.from = "runs r" + s.thenJoin() + "instances i ON i.run_id = r.id"
	if f.Runs.joined {
		l.from = "instances i" + s.thenJoin() + "runs r ON r.id = i.run_id"
	}
	switch {
	case f.namesRuns():
	case f.onlyUnsound():
		l.where(unsound)
	case f.since() != nil:
		l.where(endedSince, flow.Instant(*f.since()))
	case len(tasks.conditions) > 0:
		tasks.from += s.thenJoin() + "dag_versions v ON v.id = t.version_id"
		l.where("r.dag_id IN (SELECT v.dag_id"+tasks.source()+")", tasks.args...)
	}
}

// instanceHead gives the beginnings of a list in an order that an index can follow, or nil.
func (s *Store) instanceHead(ctx context.Context, f *InstanceFilter, orderBy []string) func(*listing, int) {
	if len(orderBy) > 1 {
		return nil
	}
	runs := &listing{from: "runs r"}
	f.Runs.apply(ctx, runs)
	ofRuns := s.thenJoin() + "instances i ON i.run_id = r.id" + currentAttempt
	switch field := cmp.Or(orderBy...); field {
	case "", "map_index":
		if f.since() != nil { // they are not in the first runs
			return nil
		}
		return func(part *listing, n int) {
			part.first(n, runs, "r", " ORDER BY r.id", ofRuns)
			if field != "" {
				part.where("i.map_index = ?", flow.Unmapped)
			}
		}
	case "run_after", "logical_date":
		return func(part *listing, n int) { part.first(n, runs, "r", " ORDER BY r."+field+", r.id", ofRuns) }
	case "-run_after", "-logical_date":
		return func(part *listing, n int) {
			part.first(n, runs, "r", " ORDER BY r."+field[1:]+" DESC, r.id DESC", ofRuns)
		}
	}
	if f.Runs.named() {
		return nil
	}
	ofInstances := s.thenJoin() + "runs r ON r.id = i.run_id" + currentAttempt
	switch field := cmp.Or(orderBy...); field {
	case "id", "-id":
		order := map[string]string{"id": " ORDER BY i.id", "-id": " ORDER BY i.id DESC"}[field]
		return func(part *listing, n int) { part.first(16*n, &listing{from: "instances i"}, "i", order, ofInstances) }
	case "-start_date", "-end_date":
		return func(part *listing, n int) {
			nthEnd := fmt.Sprintf("(SELECT ended_at FROM instances ORDER BY ended_at DESC LIMIT 1 OFFSET %d)", 16*n)
			part.from = "(SELECT id FROM instances WHERE ended_at >= " + nthEnd + " UNION ALL SELECT id FROM instances WHERE ended_at IS NULL) recent" +
				s.thenJoin() + "instances i ON i.id = recent.id" + ofInstances
			part.where(part.orders[field[1:]] + " >= " + nthEnd)
		}
	}
	return nil
}
