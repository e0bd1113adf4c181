package instancedb

import (
	"context"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

const (
	// instanceStart and instanceEnd agree with Listed.Times.
	instanceStart   = "COALESCE(a.started_at, i.ended_at)"
	instanceEnd     = "COALESCE(i.ended_at, a.ended_at)"
	instanceUpdated = "COALESCE(i.ended_at, a.ended_at, a.started_at, a.queued_at, r.queued_at)"
)

// Filter selects task instances. Its zero value selects all.
type Filter struct {
	Runs                    rundb.Filter
	TaskID                  string
	TaskIDs                 []string
	States                  []flow.State
	TryNumbers, MapIndexes  []int
	Started, Ended, Updated paging.Span
	// Duration is in seconds.
	Duration paging.Range
	// These go by the task as the run's version defines it.
	Pools, Queues, Operators []string
	TitlePattern, Group      string
}

// List gives a page of task instances, and how many match.
func (s *Store) List(ctx context.Context, filter Filter, page paging.Page) ([]Listed, int, error) {
	duration := s.db.Dialect.Elapsed(instanceStart, instanceEnd)
	l := &paging.Listing{Columns: "i.id", Key: "r.id, i.id", Orders: map[string]string{
		"id": "i.id", "task_id": "i.task_id", "state": "i.state", "try_number": "i.try_number",
		"map_index": "i.map_index", "rendered_map_index": "i.map_index",
		"start_date": instanceStart, "end_date": instanceEnd, "duration": duration,
		"logical_date": "r.logical_date", "run_after": "r.run_after",
		"data_interval_start": "r.interval_start", "data_interval_end": "r.interval_end",
		"operator": "(SELECT operator FROM version_tasks WHERE version_id = r.version_id AND task_id = i.task_id)",
	}}
	filter.apply(l, duration)
	if head := s.instanceHead(ctx, &filter, page.OrderBy); head != nil {
		// The conditions that lead the whole list to an index would mislead a part, so a part starts without them.
		plain := l.Copy()
		l.Head = func(part *paging.Listing, n int) {
			*part = plain.Copy()
			filter.Runs.Apply(part, s.db.Caller(ctx), true)
			head(part, n)
		}
	}
	s.chooseStrategy(ctx, l, filter)
	order, err := l.Order(page.OrderBy)
	if err != nil {
		return nil, 0, err
	}
	if usesAttempt(l.Source()) {
		l.From += sqltext.CurrentAttempt
	} else if usesAttempt(order) {
		l.CountFrom = l.From
		l.From += sqltext.CurrentAttempt
	}
	instances, total, err := paging.ListByID(ctx, s.db, l, page, "SELECT * FROM instances WHERE id IN ?", func(i flow.Instance) int64 {
		return i.ID
	})
	if err != nil {
		return nil, 0, err
	}
	listed, err := s.toListed(ctx, instances)
	return listed, total, err
}

func usesAttempt(sql string) bool {
	return strings.Contains(sql, "a.started_at") || strings.Contains(sql, "a.ended_at")
}

func (f *Filter) apply(l *paging.Listing, duration string) {
	paging.WhereSet(l, "i.task_id = ?", f.TaskID)
	paging.WhereIn(l, "i.task_id", f.TaskIDs)
	paging.WhereIn(l, "i.state", f.States)
	paging.WhereIn(l, "i.try_number", f.TryNumbers)
	paging.WhereIn(l, "i.map_index", f.MapIndexes)
	l.Within(instanceStart, f.Started)
	l.Within(instanceEnd, f.Ended)
	l.Within(instanceUpdated, f.Updated)
	l.InRange(duration, f.Duration)
	if tasks := f.tasks(); len(tasks.Conditions) > 0 {
		tasks.Where("t.version_id = r.version_id AND t.task_id = i.task_id")
		l.Where("EXISTS (SELECT 1"+tasks.Source()+")", tasks.Args...)
	}
}

// tasks gives the filter's conditions on the tasks' definitions.
func (f *Filter) tasks() *paging.Listing {
	l := &paging.Listing{From: "version_tasks t"}
	paging.WhereIn(l, "t.pool", f.Pools)
	paging.WhereIn(l, "t.queue", f.Queues)
	paging.WhereIn(l, "t.operator", f.Operators)
	l.Like("t.title", f.TitlePattern)
	if f.Group != "" {
		l.Where("INSTR(t.in_groups, ?) > 0", ","+f.Group+",")
	}
	return l
}
