package xcomdb

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// Listed is an XCom without its value.
type Listed struct {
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

// Filter selects the XComs of current attempts. Its zero value selects all.
type Filter struct {
	Runs                                     rundb.Filter
	TaskID, Key                              string
	TaskPattern, KeyPattern, DAGTitlePattern string
	MapIndexes                               []int
}

// List gives a page of XComs, and how many match.
func (s *Store) List(ctx context.Context, filter Filter, page paging.Page) ([]Listed, int, error) {
	then := s.db.Dialect.ThenJoin()
	ofRuns := then + sqltext.InstancesOfRun + " ON i.run_id = r.id" + then + "xcoms x ON x.attempt_id = i.attempt_id"
	l := &paging.Listing{
		Columns: "i.run_id, r.version_id, d.name AS dag_name, " + sqltext.DAGTitle + ` AS dag_title, r.name AS run_name,
			r.logical_date, r.run_after, i.task_id, i.map_index, x.name, x.pushed_at`,
		From: "runs r" + then + "dags d ON d.id = r.dag_id" + ofRuns,
		Key:  "d.name, i.task_id, r.name, i.map_index, x.name",
	}
	if !filter.Runs.Named() {
		l.Head = func(part *paging.Listing, n int) {
			part.First(n/8, dagdb.VisibleTo(s.db.Caller(ctx)), "d", " ORDER BY d.name", then+"runs r ON r.dag_id = d.id"+ofRuns)
		}
		if s.db.Caller(ctx).Acts.All {
			l.From = "xcoms x" + then + "attempts a ON a.id = x.attempt_id" + then +
				"instances i ON i.id = a.instance_id AND i.attempt_id = a.id" +
				then + "runs r ON r.id = i.run_id" + then + "dags d ON d.id = r.dag_id"
		}
	}
	filter.Runs.Apply(l, s.db.Caller(ctx), false)
	paging.WhereSet(l, "i.task_id = ?", filter.TaskID)
	paging.WhereSet(l, "x.name = ?", filter.Key)
	paging.WhereIn(l, "i.map_index", filter.MapIndexes)
	l.Like("i.task_id", filter.TaskPattern)
	l.Like("x.name", filter.KeyPattern)
	l.Like(sqltext.DAGTitle, filter.DAGTitlePattern)
	return paging.List[Listed](ctx, s.db, l, page)
}
