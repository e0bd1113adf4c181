package oncall

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// forecast works out when tasks will end, or what will keep them from it.
type forecast struct {
	store *store.Store
	dags  map[string]*flow.DAGSnapshot
	// partial is set when dags holds only those of some teams.
	partial bool
	now     time.Time
	runs    map[runKey]*outlook

	usual   map[int64]map[string]flow.Seconds
	sensed  map[runKey]map[string]*flow.External
	pools   []flow.Pool
	workers []flow.Worker
	// running holds each DAG's runs that take a place, and limits what blocks a DAG that has no place left.
	running map[int64][]*outlook
	limits  map[int64]string
	// covered spans the due times whose runs have all been read.
	covered timetable.Interval
	depth   int
}

type runKey struct{ dagID, date int64 }

// outlook is a run, or a period that has none.
type outlook struct {
	dag    *flow.DAGSnapshot
	period timetable.Period
	// run is nil if it has not been made. states and edges are those that it has stored.
	run    *flow.Run
	states flow.TaskStates
	edges  []store.StoredEdge
	tasks  map[string]*PlannedTask
}

func (f *forecast) add(dag *flow.DAGSnapshot, period timetable.Period) *outlook {
	key := runKey{dag.ID, period.Start.UnixMicro()}
	if f.runs[key] == nil {
		f.runs[key] = &outlook{dag: dag, period: period, tasks: map[string]*PlannedTask{}}
	}
	return f.runs[key]
}

// read takes in bulk what most answers need. One day in any zone, and its parents, lie within two days of another's.
func (f *forecast) read(ctx context.Context, day timetable.Interval) error {
	byID := map[int64]*flow.DAGSnapshot{}
	for _, dag := range f.dags {
		byID[dag.ID] = dag
	}
	ids := slices.Sorted(maps.Keys(byID))
	f.covered = timetable.Interval{Start: day.Start.Add(-48 * time.Hour), End: day.End.Add(48 * time.Hour)}
	f.sensed = map[runKey]map[string]*flow.External{}
	runs, runsErr := f.store.RunsDue(ctx, ids, f.covered.Start, f.covered.End)
	forecasts, forecastsErr := f.store.Forecasts(ctx)
	var usualErr, poolsErr, workersErr error
	f.usual, usualErr = f.store.Durations(ctx, ids)
	f.pools, poolsErr = f.store.Pools(ctx)
	f.workers, workersErr = f.store.Workers(ctx)
	for _, forecast := range forecasts {
		key := runKey{forecast.DAGID, forecast.LogicalDate.UnixMicro()}
		if f.sensed[key] == nil {
			f.sensed[key] = map[string]*flow.External{}
		}
		f.sensed[key][forecast.TaskID] = forecast.External
	}
	return cmp.Or(runsErr, forecastsErr, usualErr, poolsErr, workersErr, f.attach(ctx, byID, runs))
}

// attach reads the instances of the runs that have not succeeded. Those of the others count as done.
func (f *forecast) attach(ctx context.Context, dags map[int64]*flow.DAGSnapshot, runs []flow.Run) error {
	open := map[int64]*outlook{}
	for i := range runs {
		if run, dag := &runs[i], dags[runs[i].DAGID]; run.LogicalDate != nil {
			period := dag.Version.Calendar(dag.Cursor).PeriodOf(run)
			period.Start = *run.LogicalDate
			found := f.add(dag, period)
			if found.run == nil && run.State == flow.Running && !run.InBackfill() {
				f.running[dag.ID] = append(f.running[dag.ID], found)
			}
			found.run = run
			if run.State != flow.Success {
				open[run.ID] = found
			}
		}
	}
	ids := slices.Sorted(maps.Keys(open))
	states, err := f.store.TaskStates(ctx, ids)
	if err != nil {
		return err
	}
	for id, run := range open {
		run.states = states[id]
	}
	edges, err := f.store.EdgesOf(ctx, ids...)
	for _, edge := range edges {
		open[edge.RunID].edges = append(open[edge.RunID].edges, edge)
	}
	return err
}

// find gives nil for a date that has neither a run nor a period.
func (f *forecast) find(ctx context.Context, dag *flow.DAGSnapshot, date time.Time) (*outlook, error) {
	key := runKey{dag.ID, date.UnixMicro()}
	if found := f.runs[key]; found != nil {
		return found, nil
	}
	period, scheduled := dag.Version.Calendar(dag.Cursor).At(date)
	if !scheduled || dag.Passed(date) && (period.RunAfter.Before(f.covered.Start) || !period.RunAfter.Before(f.covered.End)) {
		run, err := f.store.FindRun(ctx, flow.RunQuery{DAGID: dag.Version.DAG.ID, LogicalDate: &date})
		if run != nil {
			err = f.attach(ctx, map[int64]*flow.DAGSnapshot{dag.ID: dag}, []flow.Run{*run})
		}
		if err != nil || run != nil || !scheduled {
			return f.runs[key], err
		}
	}
	return f.add(dag, period), nil
}
