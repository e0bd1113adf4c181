package instancedb

import (
	"context"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// fewDAGs is the most DAGs whose instances are found quicker through their own runs than by going back through all runs.
const fewDAGs = 20

// Search selects instances of real history in any DAG. A field that is nil selects all.
type Search struct {
	State   *flow.State
	DAGIDs  []int64
	TaskIDs []string
	// Dates gives, for each time zone that DAGs have, a span of logical dates.
	Dates map[string]timetable.Interval
}

// Search gives a page of instances, the latest first. It counts nothing, and so reads no further than the page.
func (s *Store) Search(ctx context.Context, search Search, page paging.Page) ([]Listed, error) {
	// Any state but success is rarer than whatever else is asked.
	l := &paging.Listing{From: "runs r CROSS JOIN " + sqltext.InstancesOfRun}
	order := "r.id DESC"
	if search.State != nil && *search.State != flow.Success {
		l.From = "instances i CROSS JOIN runs r"
		order = "i.id DESC"
		l.Where(sqltext.NotSucceeded)
	}
	l.Where("r.id = i.run_id AND r." + sqltext.InHistory)
	l.Visible(s.db.Caller(ctx), "r.dag_id + 0")
	paging.WhereSet(l, "i.state = ?", search.State)
	if len(search.DAGIDs) > 0 && len(search.DAGIDs) <= fewDAGs {
		l.From = "runs r CROSS JOIN " + sqltext.InstancesOfRun
		order = "r.id DESC"
		l.Where("r.dag_id IN ?", search.DAGIDs)
	} else if search.DAGIDs != nil {
		l.Where("r.dag_id + 0 IN ?", search.DAGIDs)
	}
	paging.WhereIn(l, "COALESCE(i.task_id, '')", search.TaskIDs) // This makes one pass over a run, and not a probe for each id.
	var spans []string
	var args []any
	for zone, span := range search.Dates {
		spans = append(spans, "r.logical_date >= ? AND r.logical_date < ? AND r.dag_id + 0 IN (SELECT id FROM dags WHERE timezone = ?)")
		args = append(args, flow.Instant(span.Start), flow.Instant(span.End), zone)
	}
	if len(spans) > 0 {
		l.Where(strings.Join(spans, " OR "), args...)
	}
	instances, err := sqldb.SelectAll[flow.Instance](s.db.Read(ctx),
		dialect.SelectInOrder+"i.*"+l.Source()+" ORDER BY "+order+" LIMIT ? OFFSET ?", append(l.Args, page.Limit, page.Offset)...)
	if err != nil {
		return nil, err
	}
	return s.toListed(ctx, instances)
}
