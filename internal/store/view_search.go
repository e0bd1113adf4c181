package store

import (
	"context"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// fewDAGs are quicker found by their own runs than by going back through all.
const fewDAGs = 20

// InstanceSearch selects instances of real history in any DAG. A field that is nil selects all.
type InstanceSearch struct {
	State   *flow.State
	DAGIDs  []int64
	TaskIDs []string
	// Dates gives, for each time zone that DAGs have, a span of logical dates.
	Dates map[string]timetable.Interval
}

// SearchInstances gives a page of instances, the latest first. It counts nothing, and so reads no further than the page.
func (s *Store) SearchInstances(ctx context.Context, search InstanceSearch, page Page) ([]ListedInstance, error) {
	// Any state but success is rarer than whatever else is asked.
	l := &listing{from: "runs r CROSS JOIN instances i"}
	order := "r.id DESC"
	if search.State != nil && *search.State != flow.Success {
		l.from = "instances i CROSS JOIN runs r"
		order = "i.id DESC"
		l.where(unsound)
	}
	l.where("r.id = i.run_id AND r." + inHistory)
	l.inPurview(ctx, "r.dag_id + 0")
	whereSet(l, "i.state = ?", search.State)
	if len(search.DAGIDs) > 0 && len(search.DAGIDs) <= fewDAGs {
		l.from = "runs r CROSS JOIN instances i"
		order = "r.id DESC"
		l.where("r.dag_id IN ?", search.DAGIDs)
	} else if search.DAGIDs != nil {
		l.where("r.dag_id + 0 IN ?", search.DAGIDs)
	}
	whereIn(l, "COALESCE(i.task_id, '')", search.TaskIDs) // one pass over a run, and not a probe for each id
	var spans []string
	var args []any
	for zone, span := range search.Dates {
		spans = append(spans, "r.logical_date >= ? AND r.logical_date < ? AND r.dag_id + 0 IN (SELECT id FROM dags WHERE timezone = ?)")
		args = append(args, flow.Instant(span.Start), flow.Instant(span.End), zone)
	}
	if len(spans) > 0 {
		l.where(strings.Join(spans, " OR "), args...)
	}
	instances, err := selectAll[flow.Instance](s.read(ctx), selectInOrder+"i.*"+l.source()+" ORDER BY "+order+" LIMIT ? OFFSET ?", append(l.args, page.Limit, page.Offset)...)
	if err != nil {
		return nil, err
	}
	return s.surround(ctx, instances)
}

// Timezones names those that DAGs have.
func (s *Store) Timezones(ctx context.Context) ([]string, error) {
	return selectAll[string](s.read(ctx), "SELECT DISTINCT timezone FROM dags")
}
