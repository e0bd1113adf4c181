// Package oncall answers the questions of whoever looks after a warehouse. This package names dates and finds the
// edges of a run, and the packages below it hold `why`, the forecast and the incidents. They only read.
package oncall

import (
	"context"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// maxNamedRuns limits the runs that one date names.
const maxNamedRuns = 2000

// Named is a logical date that a person has named, with its run or else its period.
type Named struct {
	Date   time.Time
	Run    *flow.Run
	Period timetable.Period
}

// Name finds what a local date, or a time, names in a DAG: its runs, and its periods that have none.
func Name(ctx context.Context, s *store.Store, dag *flow.DAGSnapshot, date string) ([]Named, error) {
	span, err := flow.ParseLocal(date, dag.Version.Zone)
	if err != nil {
		return nil, err
	}
	filter := rundb.Filter{DAGID: dag.ID, LogicalDate: paging.Span{From: &span.Start, Before: &span.End}}
	runs, _, err := s.Runs.List(ctx, filter, paging.Page{Limit: maxNamedRuns + 1})
	if err != nil {
		return nil, err
	}
	var named []Named
	taken := map[int64]bool{}
	for i := range runs {
		run := &runs[i].Run
		named = append(named, Named{Date: *run.LogicalDate, Run: run})
		taken[run.LogicalDate.UnixMicro()] = true
	}
	for period := range dag.Version.Calendar(dag.Cursor).Between(span.Start, span.End) {
		if !taken[period.Start.UnixMicro()] {
			named = append(named, Named{Date: period.Start, Period: period})
		}
		if len(named) > maxNamedRuns {
			break
		}
	}
	switch id := dag.Version.DAG.ID; {
	case len(named) > maxNamedRuns:
		return nil, flow.Invalidf("%s names more than %d runs of %s; add a time", date, maxNamedRuns, id)
	case len(named) == 0:
		return nil, flow.NotFoundf("%s has no run or period whose logical date is %s in %s; `medusa dags list-runs %[1]s` shows its runs", id, date, dag.Version.Zone)
	}
	slices.SortFunc(named, func(a, b Named) int { return a.Date.Compare(b.Date) })
	return named, nil
}
