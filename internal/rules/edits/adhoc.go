package edits

import (
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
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
