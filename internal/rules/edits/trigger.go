package edits

import (
	"encoding/json"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// Target is a DAG that a run is asked of.
type Target struct {
	ID              int64
	Name            string
	Paused, Removed bool
	// Code is the DAG's live code. A removed DAG need not have it.
	Code Code
}

// manualRun gives the run that a trigger asks for.
func manualRun(dag Target, trigger flow.Trigger, now time.Time) (*flow.Run, error) {
	if dag.Removed {
		return nil, flow.NotFoundf("DAG %q is no longer in the DAG folder", dag.Name)
	}
	run, err := trigger.Run(dag.Code.Version, now)
	if err != nil {
		return nil, err
	}
	dag.Code.pin(&run, dag.ID)
	run.QueuedAt = now
	return &run, nil
}

// Trigger makes a manual run on a DAG's live code. maker is the run whose task asks for the new run, or nil for a person.
// The new run is in the maker's scope.
func Trigger(dag Target, trigger flow.Trigger, maker *flow.Run, now time.Time) (AddRun, error) {
	run, err := manualRun(dag, trigger, now)
	if err != nil {
		return AddRun{}, err
	}
	if maker != nil && maker.Kind() != flow.HistoryRun {
		run.Scope = maker.Scope
		run.BackfillID = maker.BackfillID
		run.Name = flow.ScopedName(maker.Scope, run.Name)
	}
	if !flow.ValidName(run.Name) {
		return AddRun{}, flow.Invalidf("the run id %q is too long", run.Name)
	}
	return AddRun{Run: run, Version: dag.Code.Version}, nil
}

// Launch is Trigger for a task, which by names.
func Launch(dag Target, launch flow.Launch, maker *flow.Run, by string, now time.Time) (AddRun, error) {
	if dag.Paused && launch.FailIfPaused {
		return AddRun{}, flow.Invalidf("DAG %q is paused (fail_when_dag_is_paused)", dag.Name)
	}
	trigger := flow.Trigger{Name: launch.RunID, LogicalDate: launch.LogicalDate, Conf: launch.Conf, By: cutName(by)}
	return Trigger(dag, trigger, maker, now)
}

// Relaunch deals with the run that is in a launch's way. It clears that run if the launch asks for a reset.
func Relaunch(source Source, now time.Time, launch flow.Launch, existingID int64, by string) (Outcome, error) {
	if !launch.Reset {
		return Outcome{}, nil
	}
	return ClearPicks(source, now, Picks{existingID: {}}, ClearOptions{By: cutName(by)})
}

// cutName fits a name to its column.
func cutName(name string) string {
	letters := []rune(name)
	return string(letters[:min(len(letters), flow.MaxIDLength)])
}

// WaitStart says what becomes of the attempt of a built-in sensor or trigger, once that attempt has been prepared.
type WaitStart struct {
	// Result ends the attempt. With no Result, the attempt waits for Condition.
	Result    *flow.Result
	Condition flow.Condition
	// Links and XCom are stored with the attempt, if they are set.
	Links map[string]string
	XCom  *flow.Push
}

// AfterLaunch ends the attempt that has triggered a run, or lets the attempt wait for that run.
func AfterLaunch(launch flow.Launch, launched flow.Launched) (WaitStart, error) {
	start := WaitStart{Links: map[string]string{flow.LinkTriggeredDAG: flow.RunPage(launch.DAGID, launched.RunID)}}
	if launched.Existed && !launch.Reset {
		if !launch.SkipExisting {
			return WaitStart{}, flow.Conflictf("%s already has the run %s; set reset_dag_run or skip_when_already_exists",
				launch.DAGID, launched.RunID)
		}
		start.Result = &flow.Result{Outcome: flow.Skipped, Message: reasons.RunExists.With(launch.DAGID, launched.RunID)}
		return start, nil
	}
	name, _ := json.Marshal(launched.RunID) // A string always marshals.
	start.XCom = &flow.Push{Key: "trigger_run_id", Value: name}
	if launch.Wait {
		start.Condition.External = &flow.External{DAGID: launch.DAGID, RunID: launched.RunID, Allowed: launch.Allowed,
			Failed: launch.Failed}
		return start, nil
	}
	start.Result = &flow.Result{Outcome: flow.Success, Message: reasons.RunTriggered.With(launched.RunID, launch.DAGID)}
	return start, nil
}
