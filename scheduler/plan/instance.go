package plan

import (
	"cmp"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

type instance struct {
	flow.Instance
	place
	stored flow.Instance
	run    *run
	// node is nil when the run's version no longer has the task.
	node *flow.Node
	// lane is set while the instance waits for a slot, which it has since readyAt.
	lane    *lane
	readyAt time.Time
}

func (i *instance) task() *task { return i.run.task(i.node) }

func (i *instance) wake(w *World) { w.dirtyInstances.add(i) }

// before orders instances that compete for a slot: backfills last, then by priority, then the older run.
func (i *instance) before(other *instance) bool {
	if yields := i.run.InBackfill(); yields != (other.run.InBackfill()) {
		return !yields
	}
	return cmp.Or(cmp.Compare(other.node.Priority, i.node.Priority), i.run.RunAfter.Compare(other.run.RunAfter), cmp.Compare(i.ID, other.ID)) < 0
}

// evaluate takes an instance through its gates.
func (w *World) evaluate(i *instance) {
	if w.runs[i.run.ID] != i.run || i.run.State != flow.Running || i.State.Done() || i.State.Active() || i.ID == 0 {
		return
	}
	if i.MapIndex != flow.Unmapped && i.needsSizing() && sourcesAreDone(w, i) == (verdict{}) {
		w.size(i.task()) // before any gate can end the old instances, which would leave nothing to add the new ones
		return
	}
	w.touchedInstances.add(i)
	switch v := chainOf(i.run).judge(w, i); {
	case v.end != flow.None:
		w.end(i, v.end, v.reason)
		if v.end == flow.Failed {
			w.announce(i, &flow.Attempt{Result: flow.Result{Message: v.reason.Text}})
		}
	case v.waits():
		w.leaveLane(i)
		i.Wait = v.reason
		if i.State == flow.Scheduled {
			i.State = flow.None
		}
		i.run.waitsForOthers = i.run.waitsForOthers || waitsForOthers(v.reason)
		w.mayHaveStalled(i.run)
	case i.Unselected && i.node.Sensed() == nil: // a sensor keeps the order between runs, and costs nothing
		w.end(i, flow.Success, flow.Reason{Code: flow.EndNotSelected, Text: "the backfill did not select it"})
	case i.needsSizing():
		w.size(i.task())
	case i.node.Kind == flow.KindEmpty:
		i.TryNumber++
		w.relyOnParents(i)
		w.end(i, flow.Success, flow.Reason{})
		w.announce(i, &flow.Attempt{StartedAt: i.EndedAt, EndedAt: i.EndedAt})
	default:
		i.State = flow.Scheduled
		w.joinLane(i)
	}
}

// end gives an instance its final state, and has all that waits for it looked at.
func (w *World) end(i *instance, state flow.State, reason flow.Reason) {
	w.leaveLane(i)
	w.timers.cancel(i)
	w.touchedInstances.add(i)
	t := i.task()
	t.count(i, -1)
	i.State = state
	i.Wait = reason
	i.EndedAt = new(w.now)
	i.RetryAt = nil
	i.UnstartedSince = nil
	t.count(i, 1)
	if state == flow.Failed && reason.Code != flow.EndFailFast || state == flow.UpstreamFailed && reason.Code == flow.EndMapping {
		w.trouble(flow.TaskFailed, i.run, i.TaskID)
	}
	w.reconsiderDependants(i)
	w.mayHaveStalled(i.run)
	if t.unfinished == 0 {
		w.finishTask(t)
	}
	if i.run.failure == i && i.run.version.DAG.FailFast {
		w.dirtyRuns.add(i.run)
	}
}

// stop asks that an active instance's attempt be ended.
func (w *World) stop(i *instance, reason flow.Reason) {
	w.out.Stops = append(w.out.Stops, flow.Stop{AttemptID: i.AttemptID, Reason: reason.Text})
}
