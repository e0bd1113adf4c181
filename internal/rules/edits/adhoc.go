package edits

import (
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// The run ids of one task by itself begin with these.
const (
	adHocRunPrefix  = "adhoc"
	StreamRunPrefix = "stream"
)

// RunAdHoc makes a run of one task by itself, in a scope of its own.
func RunAdHoc(dag Target, taskID string, trigger flow.Trigger, now time.Time) (AddRun, error) {
	change, task, err := runOfOneTask(dag, taskID, trigger, adHocRunPrefix, now)
	if err != nil {
		return AddRun{}, err
	}
	if task.Streaming {
		return AddRun{}, flow.Invalidf("%s is a streaming task; `medusa streams start` starts it", taskID)
	}
	return change, nil
}

// StartStream makes the run of a streaming task, which has no dates. other is a run of that task which is unfinished or
// still has an attempt under way, or nil. Two runs of a stream never overlap.
func StartStream(dag Target, taskID string, trigger flow.Trigger, other *flow.Run, now time.Time) (AddRun, error) {
	change, task, err := runOfOneTask(dag, taskID, trigger, StreamRunPrefix, now)
	switch {
	case err != nil:
		return AddRun{}, err
	case !task.Streaming:
		return AddRun{}, flow.Invalidf("%s is not a streaming task; mark it with medusa.streaming, or use `medusa tasks run`", taskID)
	case other != nil && other.State.Done():
		return AddRun{}, flow.Conflictf("the stream %s is still stopping; try again in a moment", taskID)
	case other != nil:
		return AddRun{}, flow.Conflictf("the stream %s is running already, as %s", taskID, other.Name)
	}
	change.Run.LogicalDate = nil
	change.Run.IntervalStart = nil
	change.Run.IntervalEnd = nil
	return change, nil
}

func runOfOneTask(dag Target, taskID string, trigger flow.Trigger, prefix flow.RunType, now time.Time) (AddRun, *flow.Node, error) {
	run, err := manualRun(dag, trigger, now)
	if err != nil {
		return AddRun{}, nil, err
	}
	task := dag.Code.Version.Graph.Node(taskID)
	if task == nil {
		return AddRun{}, nil, flow.NotFoundf("DAG %q has no task %q", dag.Name, taskID)
	}
	run.AdHocTask = taskID
	run.RunAfter = now
	run.Name = flow.RunName(prefix, now)
	return AddRun{Run: run, Version: dag.Code.Version}, task, nil
}

// StopStream ends a stream's run as a success.
func StopStream(source Source, now time.Time, runID int64, by string) (Outcome, error) {
	d := newDraft(source, now)
	run, err := d.open(runID)
	if err != nil {
		return Outcome{}, err
	}
	run.endRun(flow.Success, reasons.StreamStopped.With(by))
	return d.finish(nil)
}

// PeriodFor gives the period that an ad-hoc run stands for. That is the one period which a date names or, with no date,
// the latest period that is due. If the DAG has no such periods, it is an instant.
func PeriodFor(dag *flow.DAGSnapshot, date string, now time.Time) (timetable.Period, error) {
	version := dag.Version
	calendar := version.BackfillCalendar(dag.Cursor)
	if date == "" {
		if latest, found := calendar.Latest(now); found {
			return latest, nil
		}
		return instantPeriod(now), nil
	}
	span, err := flow.ParseLocal(date, version.Zone)
	if err != nil {
		return timetable.Period{}, err
	}
	var named *timetable.Period
	for period := range calendar.Between(span.Start, span.End) {
		if named != nil {
			return timetable.Period{}, flow.Invalidf("%s has several periods on %s; add a time, as in %q",
				version.DAG.ID, date, version.LocalDate(period.Start))
		}
		named = &period
	}
	switch {
	case named != nil:
		return *named, nil
	case version.HasCalendar():
		return timetable.Period{}, flow.NotFoundf("%s has no period whose logical date is %s in %s", version.DAG.ID, date, version.Zone)
	default:
		return instantPeriod(span.Start), nil
	}
}

func instantPeriod(at time.Time) timetable.Period {
	return timetable.Period{Interval: timetable.Interval{Start: at, End: at}, RunAfter: at}
}
