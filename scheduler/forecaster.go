package scheduler

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store/forecastdb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

const (
	// forecastHorizon covers all of tomorrow, whatever the time is today.
	forecastHorizon  = 50 * time.Hour
	forecastInterval = 10 * time.Minute
	// forecastPeriods bounds the interpreter's work for a DAG that runs very often.
	forecastPeriods = 50
)

// forecaster works out, for the plan, the edges of coming runs that only the interpreter can tell.
type forecaster struct {
	*Config
	term *termdb.Term
	bell service.Bell
}

type forecastKey struct {
	dagID, versionID, date int64
	taskID                 string
}

func (f *forecaster) run(ctx context.Context) {
	outage := &service.Outage{Logger: f.Logger, Job: "work out the edges of coming runs"}
	service.Every(ctx, forecastInterval, f.bell, func() {
		outage.Note(ctx, f.pass(ctx))
		service.Sleep(ctx, f.SweepInterval) // a burst of changes gets one pass
	})
}

func (f *forecaster) pass(ctx context.Context) error {
	stored, err := f.Store.Forecasts.All(ctx)
	if err != nil {
		return err
	}
	dags, err := f.Store.Snapshots.LiveDAGs(ctx)
	if err != nil {
		return err
	}
	unwanted := map[forecastKey]forecastdb.Forecast{}
	for _, forecast := range stored {
		unwanted[forecastKey{forecast.DAGID, forecast.VersionID, forecast.LogicalDate.UnixMicro(), forecast.TaskID}] = forecast
	}
	var added []forecastdb.Forecast
	for _, dag := range dags {
		sensors := slices.DeleteFunc(slices.Clone(dag.Version.Graph.Nodes), func(node *flow.Node) bool { return node.Watches == "" || node.Expansion != nil })
		for _, period := range comingPeriods(dag, len(sensors)) {
			for _, node := range sensors {
				key := forecastKey{dag.ID, dag.Version.ID, period.Start.UnixMicro(), node.ID}
				if _, known := unwanted[key]; known {
					delete(unwanted, key)
					continue
				}
				external, err := f.ask(ctx, dag.Version, node, period)
				if err != nil {
					return err
				}
				added = append(added, forecastdb.Forecast{DAGID: dag.ID, LogicalDate: period.Start, TaskID: node.ID, VersionID: dag.Version.ID, External: external})
			}
		}
	}
	if len(unwanted)+len(added) == 0 {
		return nil
	}
	return f.term.ReplaceForecasts(ctx, slices.Collect(maps.Values(unwanted)), added)
}

func comingPeriods(dag *flow.DAGSnapshot, sensors int) (periods []timetable.Period) {
	if sensors == 0 {
		return nil
	}
	now := flow.Now()
	for period := range dag.Version.Calendar(dag.Cursor).After(now) {
		if period.RunAfter.Sub(now) > forecastHorizon || len(periods) == forecastPeriods {
			break
		}
		periods = append(periods, period)
	}
	return periods
}

// ask gives nil if the sensor cannot say yet, as when it reads an XCom.
func (f *forecaster) ask(ctx context.Context, version *flow.Version, node *flow.Node, period timetable.Period) (*flow.External, error) {
	deployID, err := f.Store.Deploys.OfVersion(ctx, version.ID)
	if err != nil {
		return nil, err
	}
	code, err := f.Code.Acquire(ctx, deployID)
	if err != nil {
		return nil, err
	}
	defer code.Release()
	run := flow.ScheduledRun(period, version.DAG.AirflowVersion)
	rendered, err := f.Interpreter.Render(ctx, python.TaskRequest{
		Folder: code.Path, Context: version.TemplateContext(&run, new(flow.NewInstance(0, node))), Limits: f.RenderLimits,
		Host: taskhost.Offline{Settings: taskhost.Settings{Store: f.Store}},
	})
	if _, own := errors.AsType[*python.UserError](err); own || err == nil && rendered.Condition == nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return rendered.Condition.External, nil
}
