package forecast

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// MaxInstances limits the task instances of one forecast.
const MaxInstances = 500_000

// Request says which day to list. Each DAG has that day in its own time zone.
type Request struct {
	// Date is a day, or one of yesterday, today and tomorrow. Empty means tomorrow.
	Date string
	// Ahead asks for the next 24 hours instead.
	Ahead  bool
	DAGIDs []string
	Owner  string
	// OnlyBlocked keeps the instances that will not run unless somebody acts.
	OnlyBlocked bool
}

// Make lists the runs that fall due on a day, the earliest first. dags are all the live DAGs that the caller may see.
func Make(ctx context.Context, s *store.Store, dags map[string]*flow.DAGSnapshot, request Request) ([]*Run, error) {
	for _, id := range request.DAGIDs {
		if dags[id] == nil {
			return nil, flow.NotFoundf("there is no DAG %q", id)
		}
	}
	now := flow.Now()
	known := newRunSet(s, dags)
	listed, day, err := chooseRuns(known, request, now)
	if err != nil {
		return nil, err
	}
	if err := known.readAround(ctx, day, listed); err != nil {
		return nil, err
	}
	f, err := newForecaster(ctx, s, known, now)
	if err != nil {
		return nil, err
	}
	if err := f.settle(ctx, listed); err != nil {
		return nil, err
	}
	return f.list(ctx, listed, request)
}

func (r Request) wants(dag *flow.DAG) bool {
	named := len(r.DAGIDs) == 0 || slices.Contains(r.DAGIDs, dag.ID)
	return named && (r.Owner == "" || slices.Contains(dag.Owners(), r.Owner))
}

// chooseRuns gives the runs that the request asks for, and the day of the first DAG.
func chooseRuns(known *runSet, request Request, now time.Time) (listed []*run, firstDay timetable.Interval, err error) {
	instances := 0
	for _, id := range slices.Sorted(maps.Keys(known.dags)) {
		dag := known.dags[id]
		if !request.wants(dag.Version.DAG) {
			continue
		}
		day, err := request.day(now, dag.Version.Zone)
		if err != nil {
			return nil, day, err
		}
		if firstDay.End.IsZero() {
			firstDay = day
		}
		for period := range periodsDue(dag, day) {
			instances += len(dag.Version.Graph.Nodes)
			if instances > MaxInstances {
				return nil, day, flow.Invalidf("the day has more than %d task instances, which is the limit; name some DAGs or an owner", MaxInstances)
			}
			listed = append(listed, known.ofPeriod(dag, period))
		}
	}
	if firstDay.End.IsZero() && request.Owner != "" {
		return nil, firstDay, flow.NotFoundf("no task has the owner %q", request.Owner)
	}
	slices.SortStableFunc(listed, func(a, b *run) int { return a.due.Compare(b.due) })
	return listed, firstDay, nil
}

var daysFromToday = map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1, "": 1}

func (r Request) day(now time.Time, zone *time.Location) (timetable.Interval, error) {
	if r.Ahead {
		return timetable.Interval{Start: now, End: now.Add(24 * time.Hour)}, nil
	}
	if offset, relative := daysFromToday[strings.ToLower(r.Date)]; relative {
		year, month, day := now.In(zone).Date()
		return flow.Day(time.Date(year, month, day+offset, 0, 0, 0, 0, time.UTC), zone), nil
	}
	day, err := flow.ParseLocal(r.Date, zone)
	if err != nil {
		return day, err
	}
	if day.End.Sub(day.Start) < time.Hour {
		return day, flow.Invalidf("a plan is for a whole day; give %q without a time", r.Date)
	}
	return day, nil
}

// periodsDue gives the periods that fall due within a span of time. Of a custom timetable it knows only the next one.
func periodsDue(dag *flow.DAGSnapshot, span timetable.Interval) iter.Seq[timetable.Period] {
	periods := dag.Version.Calendar(dag.Cursor).After(span.Start.Add(-time.Microsecond))
	if !dag.Version.HasCalendar() && dag.Next != nil && !dag.Next.RunAfter.Before(span.Start) {
		periods = slices.Values([]timetable.Period{*dag.Next})
	}
	return func(yield func(timetable.Period) bool) {
		for period := range periods {
			if !period.RunAfter.Before(span.End) || !yield(period) {
				return
			}
		}
	}
}
