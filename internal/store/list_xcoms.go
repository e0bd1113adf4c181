package store

import (
	"context"
	"time"
)

// ListedXCom is an XCom without its value.
type ListedXCom struct {
	RunID       int64
	VersionID   int64
	DAGName     string
	DAGTitle    string
	RunName     string
	LogicalDate *time.Time
	RunAfter    time.Time
	TaskID      string
	MapIndex    int
	Name        string
	PushedAt    time.Time
}

// XComFilter selects the XComs of current attempts. Its zero value selects all.
type XComFilter struct {
	Runs                                     RunFilter
	TaskID, Key                              string
	TaskPattern, KeyPattern, DAGTitlePattern string
	MapIndexes                               []int
}

// ListXComs gives a page of XComs, and how many match.
func (s *Store) ListXComs(ctx context.Context, filter XComFilter, page Page) ([]ListedXCom, int, error) {
	then := s.thenJoin()
	ofRuns := then + "instances i ON i.run_id = r.id" + then + "xcoms x ON x.attempt_id = i.attempt_id"
	l := &listing{
		columns: "i.run_id, r.version_id, d.name AS dag_name, " + dagTitle + ` AS dag_title, r.name AS run_name,
			r.logical_date, r.run_after, i.task_id, i.map_index, x.name, x.pushed_at`,
		from: "runs r" + then + "dags d ON d.id = r.dag_id" + ofRuns,
		key:  "d.name, i.task_id, r.name, i.map_index, x.name",
	}
	if !filter.Runs.named() {
		l.head = func(part *listing, n int) {
			part.first(n/8, dagsWithin(ctx), "d", " ORDER BY d.name", then+"runs r ON r.dag_id = d.id"+ofRuns)
		}
		if PurviewOf(ctx).All {
			l.from = "xcoms x" + then + "attempts a ON a.id = x.attempt_id" + then + "instances i ON i.id = a.instance_id AND i.attempt_id = a.id" +
				then + "runs r ON r.id = i.run_id" + then + "dags d ON d.id = r.dag_id"
		}
	}
	filter.Runs.apply(ctx, l)
	whereSet(l, "i.task_id = ?", filter.TaskID)
	whereSet(l, "x.name = ?", filter.Key)
	whereIn(l, "i.map_index", filter.MapIndexes)
	l.like("i.task_id", filter.TaskPattern)
	l.like("x.name", filter.KeyPattern)
	l.like(dagTitle, filter.DAGTitlePattern)
	return list[ListedXCom](ctx, s, l, page)
}
