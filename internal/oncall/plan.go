package oncall

import (
	"cmp"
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

// MaxPlanned limits the instances of one plan.
const MaxPlanned = 500_000

// PlanRequest says which day to list, by default tomorrow. Each DAG has that day in its own zone.
type PlanRequest struct {
	Date string
	// Ahead asks for the next 24 hours instead.
	Ahead  bool
	DAGIDs []string
	Owner  string
	// OnlyBlocked keeps the instances that will not run unless somebody acts.
	OnlyBlocked bool
}

// PlannedRun is a run that falls due on the day, whether or not it has been made.
type PlannedRun struct {
	DAGID       string    `json:"dag_id"`
	LogicalDate time.Time `json:"logical_date"`
	// Date is the logical date as people name it, in Timezone.
	Date     string         `json:"date"`
	Timezone string         `json:"timezone"`
	Due      time.Time      `json:"due"`
	Tasks    []*PlannedTask `json:"tasks"`
}

// PlannedTask is a task of a PlannedRun. Its expected finish assumes that a slot is free.
type PlannedTask struct {
	TaskID string     `json:"task_id"`
	Owner  string     `json:"owner"`
	Queue  string     `json:"queue"`
	State  flow.State `json:"state,omitempty"`
	// Usual is nil for a task that has never succeeded here.
	Usual  *flow.Seconds `json:"usual_seconds"`
	Finish *time.Time    `json:"expected_finish"`
	// Block says what will keep it from running.
	Block   string   `json:"will_block,omitempty"`
	Note    string   `json:"note,omitempty"`
	Parents []Parent `json:"parents,omitempty"`

	// root is Block as the tasks below tell it.
	root string
	// open is set while its parents are being worked out.
	open bool
}

// Parent is the edges to one task of another DAG.
type Parent struct {
	DAGID  string      `json:"dag_id"`
	TaskID string      `json:"task_id"`
	Dates  []time.Time `json:"logical_dates"`
}

// Plan lists the runs that fall due on a day, in that order. dags are all the live ones.
func Plan(ctx context.Context, s *store.Store, all map[string]*flow.DAGSnapshot, request PlanRequest) ([]*PlannedRun, error) {
	f := &forecast{store: s, dags: all, partial: !store.PurviewOf(ctx).All, now: flow.Now(), runs: map[runKey]*outlook{}, running: map[int64][]*outlook{}}
	listed := []*outlook{}
	for _, id := range request.DAGIDs {
		if all[id] == nil {
			return nil, flow.NotFoundf("there is no DAG %q", id)
		}
	}
	var days timetable.Interval
	size := 0
	for _, id := range slices.Sorted(maps.Keys(all)) {
		dag := all[id]
		if len(request.DAGIDs) > 0 && !slices.Contains(request.DAGIDs, id) || request.Owner != "" && !slices.Contains(dag.Version.DAG.Owners(), request.Owner) {
			continue
		}
		day, err := dayOf(request.Date, f.now, dag.Version.Zone)
		if err != nil {
			return nil, err
		}
		if request.Ahead {
			day = timetable.Interval{Start: f.now, End: f.now.Add(24 * time.Hour)}
		}
		if days.End.IsZero() {
			days = day
		}
		for period := range periodsDue(dag, day) {
			size += len(dag.Version.Graph.Nodes)
			if size > MaxPlanned {
				return nil, flow.Invalidf("the day has more than %d task instances, which is the limit; name some DAGs or an owner", MaxPlanned)
			}
			listed = append(listed, f.add(dag, period))
		}
	}
	if days.End.IsZero() && request.Owner != "" {
		return nil, flow.NotFoundf("no task has the owner %q", request.Owner)
	}
	if err := f.read(ctx, days); err != nil {
		return nil, err
	}
	if err := f.findFullDAGs(ctx); err != nil {
		return nil, err
	}
	return f.list(ctx, listed, request)
}

func dayOf(date string, now time.Time, zone *time.Location) (timetable.Interval, error) {
	if offset, relative := map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1, "": 1}[strings.ToLower(date)]; relative {
		year, month, day := now.In(zone).Date()
		return flow.Day(time.Date(year, month, day+offset, 0, 0, 0, 0, time.UTC), zone), nil
	}
	day, err := flow.ParseLocal(date, zone)
	if err == nil && day.End.Sub(day.Start) < time.Hour {
		err = flow.Invalidf("a plan is for a whole day; give %q without a time", date)
	}
	return day, err
}

// periodsDue knows of a custom timetable only its next period.
func periodsDue(dag *flow.DAGSnapshot, day timetable.Interval) iter.Seq[timetable.Period] {
	periods := dag.Version.Calendar(dag.Cursor).After(day.Start.Add(-time.Microsecond))
	if !dag.Version.HasCalendar() && dag.Next != nil && !dag.Next.RunAfter.Before(day.Start) {
		periods = slices.Values([]timetable.Period{*dag.Next})
	}
	return func(yield func(timetable.Period) bool) {
		for period := range periods {
			if !period.RunAfter.Before(day.End) || !yield(period) {
				return
			}
		}
	}
}

func (f *forecast) list(ctx context.Context, listed []*outlook, request PlanRequest) ([]*PlannedRun, error) {
	runs := []*PlannedRun{}
	slices.SortStableFunc(listed, func(a, b *outlook) int { return a.period.RunAfter.Compare(b.period.RunAfter) })
	for _, run := range listed {
		version := run.dag.Version
		planned := &PlannedRun{version.DAG.ID, run.period.Start, version.LocalDate(run.period.Start), version.Zone.String(), run.period.RunAfter, nil}
		for _, node := range version.Graph.Nodes {
			if !node.Covers(&run.period.Start) || cmp.Or(request.Owner, node.Owner) != node.Owner {
				continue
			}
			task, err := f.task(ctx, run, node)
			if err != nil {
				return nil, err
			}
			if task.Block != "" || !request.OnlyBlocked {
				planned.Tasks = append(planned.Tasks, task)
			}
		}
		if len(planned.Tasks) > 0 {
			runs = append(runs, planned)
		}
	}
	return runs, nil
}
