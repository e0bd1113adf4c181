package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func cannotBeMet(blame flow.Blame, format string, args ...any) finding {
	return finding{result: new(flow.Failure(flow.CauseExternal, blame, fmt.Sprintf(format, args...)))}
}

// examineRuns judges an ExternalTaskSensor. It finds nothing while one of its runs has not been looked for.
func (w *World) examineRuns(a *attempt) finding {
	external := a.condition.External
	other := w.dagsByName[external.DAGID]
	taskIDs, absent := watchedIn(external, other)
	switch {
	case len(a.watches) == 0:
		return cannotBeMet(flow.BlameFinal, "this run has no logical date by which to find the run of %s; trigger it with one", external.DAGID)
	case absent != "" && external.CheckExistence:
		return cannotBeMet(flow.BlameTask, "%s (check_existence)", absent)
	case slices.ContainsFunc(a.watches, func(watch *watch) bool { return watch.seen == nil }):
		return finding{}
	}
	var waits, skips string
	for _, watch := range a.watches {
		for _, taskID := range taskIDs {
			state, exists := watch.seen.State, watch.seen.RunID != 0
			if taskID != "" {
				state, exists = watch.seen.States[taskID]
			}
			switch {
			case exists && slices.Contains(external.Failed, state):
				return cannotBeMet(flow.BlameTask, "%s", watch.describe(taskID))
			case exists && slices.Contains(external.Skipped, state):
				skips = watch.describe(taskID)
			case waits == "" && (!exists || !slices.Contains(external.Allowed, state)):
				waits = watch.describe(taskID)
			}
		}
	}
	switch {
	case skips != "":
		return finding{result: &flow.Result{Outcome: flow.Skipped, Message: skips}}
	case waits == "" && len(taskIDs) > 0:
		return met("%s", a.watches[0].describe(taskIDs[0]))
	case absent == "" && other.Paused:
		waits += ", and that DAG is paused"
	}
	return finding{reason: flow.Reason{Code: flow.WaitOtherDAG, Text: cmp.Or(absent, waits)}}
}

// watchedIn gives the tasks that a sensor watches, with "" for the run itself, and says what of that the other
// DAG lacks.
func watchedIn(external *flow.External, other *dag) (taskIDs []string, absent string) {
	if taskIDs = external.TaskIDs; len(taskIDs) == 0 && external.GroupID == "" {
		taskIDs = []string{""}
	}
	if other == nil || other.Stale {
		return taskIDs, fmt.Sprintf("there is no DAG %q", external.DAGID)
	}
	graph := other.Version.Graph
	for _, id := range external.TaskIDs {
		if graph.Node(id) == nil {
			return taskIDs, fmt.Sprintf("DAG %s has no task %q", external.DAGID, id)
		}
	}
	if len(taskIDs) > 0 {
		return taskIDs, ""
	}
	for _, node := range graph.Nodes {
		if slices.Contains(node.Groups, external.GroupID) {
			taskIDs = append(taskIDs, node.ID)
		}
	}
	if len(taskIDs) == 0 {
		absent = fmt.Sprintf("DAG %s has no task group %q", external.DAGID, external.GroupID)
	}
	return taskIDs, absent
}

func (w *watch) describe(taskID string) string {
	run := "run " + w.query.RunID
	if w.query.RunID == "" {
		run = "run for " + stamp(*w.query.LogicalDate)
	}
	state, exists := w.seen.States[taskID]
	switch {
	case w.seen.RunID == 0:
		return fmt.Sprintf("%s has no %s yet", w.query.DAGID, run)
	case taskID == "":
		return fmt.Sprintf("the %s of %s %s", run, w.query.DAGID, standing(w.seen.State))
	case !exists:
		return fmt.Sprintf("the %s of %s has no task %s", run, w.query.DAGID, taskID)
	default:
		return fmt.Sprintf("%s %s in the %s of %s", taskID, standing(state), run, w.query.DAGID)
	}
}

func standing(state flow.State) string {
	switch state {
	case flow.Success:
		return "has succeeded"
	case flow.Failed:
		return "has failed"
	case flow.Skipped, flow.Removed:
		return "was " + string(state)
	case flow.UpstreamFailed:
		return "is upstream_failed"
	default:
		return "has not finished"
	}
}
