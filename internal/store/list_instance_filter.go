package store

import (
	"context"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

const (
	// The first two agree with Times.
	instanceStart   = "COALESCE(a.started_at, i.ended_at)"
	instanceEnd     = "COALESCE(i.ended_at, a.ended_at)"
	instanceUpdated = "COALESCE(i.ended_at, a.ended_at, a.started_at, a.queued_at, r.queued_at)"
	currentAttempt  = " LEFT JOIN attempts a ON a.id = i.attempt_id"
)

// Range bounds a number as Span does a time.
type Range struct {
	From, After, To, Before *float64
}

// InstanceFilter selects task instances. Its zero value selects all.
type InstanceFilter struct {
	Runs                    RunFilter
	TaskID                  string
	TaskIDs                 []string
	States                  []flow.State
	TryNumbers, MapIndexes  []int
	Started, Ended, Updated Span
	// Duration is in seconds.
	Duration Range
	// These go by the task as the run's version defines it.
	Pools, Queues, Operators []string
	TitlePattern, Group      string
}

// ListInstances gives a page of task instances, and how many match.
func (s *Store) ListInstances(ctx context.Context, filter InstanceFilter, page Page) ([]ListedInstance, int, error) {
	duration := s.elapsed(instanceStart, instanceEnd)
	l := &listing{columns: "i.id", key: "r.id, i.id", orders: map[string]string{
		"id": "i.id", "task_id": "i.task_id", "state": "i.state", "try_number": "i.try_number",
		"map_index": "i.map_index", "rendered_map_index": "i.map_index",
		"start_date": instanceStart, "end_date": instanceEnd, "duration": duration,
		"logical_date": "r.logical_date", "run_after": "r.run_after",
		"data_interval_start": "r.interval_start", "data_interval_end": "r.interval_end",
		"operator": "(SELECT operator FROM version_tasks WHERE version_id = r.version_id AND task_id = i.task_id)",
	}}
	filter.apply(l, duration)
	if head, plain := s.instanceHead(ctx, &filter, page.OrderBy), *l; head != nil {
		l.head = func(part *listing, n int) {
			*part = plain.copy() // what leads the whole list to an index would mislead a part
			runs := filter.Runs
			runs.joined = true
			runs.apply(ctx, part)
			head(part, n)
		}
	}
	s.instanceSearch(ctx, l, filter)
	order, _ := l.order(page.OrderBy) // list refuses a wrong one
	if usesAttempt(l.source()) {
		l.from += currentAttempt
	} else if usesAttempt(order) {
		l.countFrom, l.from = l.from, l.from+currentAttempt
	}
	instances, total, err := listByID(ctx, s, l, page, "SELECT * FROM instances WHERE id IN ?", func(i flow.Instance) int64 { return i.ID })
	if err != nil {
		return nil, 0, err
	}
	listed, err := s.surround(ctx, instances)
	return listed, total, err
}

func usesAttempt(sql string) bool {
	return strings.Contains(sql, "a.started_at") || strings.Contains(sql, "a.ended_at")
}

func (f *InstanceFilter) apply(l *listing, duration string) {
	whereSet(l, "i.task_id = ?", f.TaskID)
	whereIn(l, "i.task_id", f.TaskIDs)
	whereIn(l, "i.state", f.States)
	whereIn(l, "i.try_number", f.TryNumbers)
	whereIn(l, "i.map_index", f.MapIndexes)
	l.within(instanceStart, f.Started)
	l.within(instanceEnd, f.Ended)
	l.within(instanceUpdated, f.Updated)
	for i, bound := range []*float64{f.Duration.From, f.Duration.After, f.Duration.To, f.Duration.Before} {
		whereSet(l, duration+boundOperators[i], bound)
	}
	if tasks := f.tasks(); len(tasks.conditions) > 0 {
		tasks.where("t.version_id = r.version_id AND t.task_id = i.task_id")
		l.where("EXISTS (SELECT 1"+tasks.source()+")", tasks.args...)
	}
}

// tasks holds the conditions on definitions.
func (f *InstanceFilter) tasks() *listing {
	l := &listing{from: "version_tasks t"}
	whereIn(l, "t.pool", f.Pools)
	whereIn(l, "t.queue", f.Queues)
	whereIn(l, "t.operator", f.Operators)
	l.like("t.title", f.TitlePattern)
	if f.Group != "" {
		l.where("INSTR(t.in_groups, ?) > 0", ","+f.Group+",")
	}
	return l
}
