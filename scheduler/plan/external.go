package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func (a *attempt) rank() int64 { return a.id }

func (w *World) startWatching(a *attempt) {
	external, r := a.condition.External, a.instance.run
	a.watchedTasks = external.TaskIDs
	if len(a.watchedTasks) == 0 {
		a.watchedTasks = []string{""}
	}
	query := flow.RunQuery{DAGID: external.DAGID, RunID: external.RunID, Scope: r.Scope}
	if query.RunID != "" {
		a.watches = []*watch{w.subscribe(a, query, a.watchedTasks...)}
		return
	}
	for _, date := range external.TargetDates(r.LogicalDate) {
		query.LogicalDate = new(flow.Instant(date))
		a.watches = append(a.watches, w.subscribe(a, query, a.watchedTasks...))
	}
	w.newEdges = append(w.newEdges, flow.Edges{RunID: r.ID, TaskID: a.instance.TaskID, Edges: external.Edges(r.LogicalDate, w.liveVersion(external.DAGID))})
}

func (w *World) stopWatching(a *attempt) {
	w.unsubscribe(a, a.watches, a.watchedTasks...)
	a.watches = nil
}

// liveVersion gives nil for a DAG that no file defines.
func (w *World) liveVersion(dagID string) *flow.Version {
	if d := w.dagsByName[dagID]; d != nil && !d.Removed {
		return d.Version
	}
	return nil
}

func cannotBeMet(blame flow.Blame, format string, args ...any) finding {
	return finding{result: new(flow.Failure(flow.CauseExternal, blame, fmt.Sprintf(format, args...)))}
}

// examineRuns judges an ExternalTaskSensor. It finds nothing while one of its runs has not been looked for.
func (w *World) examineRuns(a *attempt) finding {
	external := a.condition.External
	other := w.liveVersion(a.condition.External.DAGID)
	taskIDs := external.Tasks(other)
	absent := flow.Absence(other, external.DAGID, external.TaskIDs...)
	if absent == "" && len(taskIDs) == 0 {
		absent = fmt.Sprintf("DAG %s has no task group %q", external.DAGID, external.GroupID)
	}
	switch {
	case len(a.watches) == 0:
		return cannotBeMet(flow.BlameFinal, "this run has no logical date by which to find the run of %s; trigger it with one", external.DAGID)
	case absent != "" && external.CheckExistence:
		return cannotBeMet(flow.BlameTask, "%s (check_existence)", absent)
	case slices.ContainsFunc(a.watches, unseen):
		return finding{}
	}
	var progress progress
	skips := ""
	for _, watch := range a.watches {
		for _, taskID := range taskIDs {
			switch states := watch.states(taskID); {
			case states.Any(external.Failed...):
				return cannotBeMet(flow.BlameTask, "%s", w.describe(watch, taskID))
			case states.Any(external.Skipped...):
				skips = w.describe(watch, taskID)
			default:
				progress.add(watch, taskID, watch.outsideScope() || states.All(external.Allowed...))
			}
		}
	}
	switch {
	case skips != "":
		return finding{result: &flow.Result{Outcome: flow.Skipped, Message: skips}}
	case progress.total > 0 && progress.ready == progress.total:
		return met("%s", w.describe(a.watches[0], taskIDs[0]))
	case absent != "":
		return finding{reason: flow.Reason{Code: flow.WaitOtherDAG, Text: absent}}
	default:
		return finding{reason: w.explain(progress)}
	}
}

func unseen(watch *watch) bool { return watch.seen == nil }

// states gives those of a task or, with no id, the run's. There are none if it does not exist.
func (w *watch) states(taskID string) flow.States {
	if taskID == "" && w.seen.RunID != 0 {
		return flow.States(0).With(w.seen.State)
	}
	return w.seen.States[taskID]
}

// outsideScope holds for a parent that an isolated backfill or an ad-hoc run lacks, which counts as met.
func (w *watch) outsideScope() bool { return w.query.Scope != flow.HistoryScope && w.seen.RunID == 0 }

// progress counts parents in other runs, and keeps the one that most needs attention.
type progress struct {
	ready, total int
	watch        *watch
	taskID       string
	failed       bool
}

func (p *progress) add(watch *watch, taskID string, ready bool) {
	state := watch.states(taskID).Summary()
	p.total++
	if ready {
		p.ready++
	} else if p.watch == nil || state.Done() && !p.failed {
		p.watch = watch
		p.taskID = taskID
		p.failed = state.Done()
	}
}

func (w *World) explain(p progress) flow.Reason {
	text := w.describe(p.watch, p.taskID)
	if p.total > 1 {
		text = fmt.Sprintf("%d of %d parents are ready; %s", p.ready, p.total, text)
	}
	return flow.Reason{Code: flow.WaitOtherDAG, Text: text}
}

func (w *World) describe(watch *watch, taskID string) string {
	query := watch.query
	other := w.dagsByName[watch.query.DAGID]
	run := fmt.Sprintf("the run %s of %s", query.RunID, query.DAGID)
	if query.LogicalDate != nil && other != nil {
		run = fmt.Sprintf("the run of %s for %s", query.DAGID, other.Version.LocalDate(*query.LogicalDate))
	} else if query.LogicalDate != nil {
		run = fmt.Sprintf("the run of %s for %s", query.DAGID, stamp(*query.LogicalDate))
	}
	state := watch.states(taskID).Summary()
	exists := watch.states(taskID) != 0
	var text string
	switch {
	case watch.outsideScope():
		return run + " is not part of this one's scope, and so counts as met"
	case watch.seen.RunID == 0 && other != nil && query.LogicalDate != nil:
		text, _ = other.WhyNoRun(*query.LogicalDate, w.now)
		return run + " " + text
	case watch.seen.RunID == 0:
		return run + " does not exist"
	case !exists:
		return fmt.Sprintf("%s has no task %s", run, taskID)
	case watch.states(taskID).CutShort():
		text = fmt.Sprintf("%s did not run, as %s was cut short", taskID, run)
	case taskID == "":
		text = run + " " + standing(state)
	default:
		text = fmt.Sprintf("%s %s in %s", taskID, standing(state), run)
	}
	if other != nil && other.Paused && !state.Done() {
		text += ", and that DAG is paused"
	}
	return text
}

func standing(state flow.State) string {
	return cmp.Or(map[flow.State]string{
		flow.Success: "has succeeded", flow.Failed: "has failed", flow.UpstreamFailed: "is upstream_failed",
		flow.Skipped: "was skipped", flow.Removed: "was removed",
	}[state], "has not finished")
}
