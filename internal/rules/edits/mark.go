package edits

import (
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// Mark sets the state of the picked instances to success, failed or skipped, and stops any that are running. Marking a
// running task as failed is how a person stops it. The upstream_failed tasks below the marked ones get another chance.
func Mark(source Source, now time.Time, picks Picks, state flow.State, by string) (Outcome, error) {
	if !slices.Contains([]flow.State{flow.Success, flow.Failed, flow.Skipped}, state) {
		return Outcome{}, flow.Invalidf("a task can be marked success, failed or skipped, not %q", state)
	}
	d := newDraft(source, now)
	marked, err := d.editEach(picks.runIDs(), func(run *runDraft) ([]flow.Instance, error) {
		return run.mark(picks[run.run.ID], state, by), nil
	})
	if err != nil {
		return Outcome{}, err
	}
	return d.finish(marked)
}

func (r *runDraft) mark(selection Selection, state flow.State, by string) []flow.Instance {
	marked := slices.DeleteFunc(r.pick(selection), func(instance *flow.Instance) bool { return instance.State == state })
	if len(marked) == 0 {
		return nil
	}
	before := storedCopies(marked)
	r.end(marked, state, markReason(state, by))
	r.reset(r.upstreamFailedBelow(marked), i18n.Text{})
	r.reopen()
	return before
}

// upstreamFailedBelow gives the upstream_failed instances of the other tasks that lie below some instances.
func (r *runDraft) upstreamFailedBelow(instances []*flow.Instance) []*flow.Instance {
	var nodes []*flow.Node
	for _, instance := range instances {
		nodes = append(nodes, r.node(instance.TaskID))
	}
	below := map[string]bool{}
	for _, node := range flow.Reach(nodes, flow.Downstream) {
		below[node.ID] = true
	}
	for _, node := range nodes {
		delete(below, node.ID)
	}
	return r.where(func(i flow.Instance) bool { return below[i.TaskID] && i.State == flow.UpstreamFailed })
}

// MarkRun sets a run's state by hand. Success makes every task a success. Failed stops the run: its running tasks fail,
// and those that have not started are skipped. Neither touches a teardown that has work to do. Queued lets a finished run go on.
func MarkRun(source Source, now time.Time, runID int64, state flow.State, by string) (Outcome, error) {
	if !slices.Contains([]flow.State{flow.Success, flow.Failed, flow.Queued}, state) {
		return Outcome{}, flow.Invalidf("a run can be marked success, failed or queued, not %q", state)
	}
	d := newDraft(source, now)
	run, err := d.open(runID)
	if err != nil {
		return Outcome{}, err
	}
	if state == flow.Queued {
		run.reopen()
	} else {
		run.endRun(state, markReason(state, by))
	}
	return d.finish(nil)
}

// endRun ends a run's instances and the run. As in Airflow, teardowns are left to do their work, and the run then ends
// after them.
func (r *runDraft) endRun(state flow.State, reason reasons.Reason) {
	teardowns := r.teardownsToRun(state)
	byState := map[flow.State][]*flow.Instance{}
	for _, instance := range r.instances {
		if next := stateInEndedRun(instance.State, state); next != instance.State && !teardowns[instance] {
			byState[next] = append(byState[next], instance)
		}
	}
	for _, next := range slices.Sorted(maps.Keys(byState)) {
		r.end(byState[next], next, reasons.RunWas.With(reason.Text))
	}
	r.changed = true
	if len(teardowns) > 0 {
		r.run.MarkedState = state
		r.run.MarkedText = reason.Text
		r.run.Wait = reasons.TeardownsUnfinished.With(reason.Text)
		return
	}
	r.run.State = state
	r.run.EndedAt = &r.draft.now
	r.run.Wait = reason
}

// teardownsToRun gives the unfinished teardowns that have something to clean up once the run is marked with a state.
func (r *runDraft) teardownsToRun(state flow.State) map[*flow.Instance]bool {
	if r.run.Kind() == flow.AdHocRun || r.run.State.Done() {
		return nil
	}
	hasBegun := false
	succeeded := map[string]bool{}
	for _, instance := range r.instances {
		hasBegun = hasBegun || instance.TryNumber > 0
		succeeded[instance.TaskID] = succeeded[instance.TaskID] || stateInEndedRun(instance.State, state) == flow.Success
	}
	teardowns := map[*flow.Instance]bool{}
	for _, instance := range r.instances {
		node := r.node(instance.TaskID)
		if instance.State.Done() || node == nil || !node.IsTeardown {
			continue
		}
		mayClean := hasBegun || state == flow.Success
		if instance.State.Active() || mayClean && followsSuccess(node, succeeded) {
			teardowns[instance] = true
		}
	}
	return teardowns
}

// followsSuccess reports whether one of a teardown's setups has succeeded, or the teardown has none.
func followsSuccess(teardown *flow.Node, succeeded map[string]bool) bool {
	hasSetup := false
	for _, parent := range teardown.Parents {
		if parent.IsSetup && succeeded[parent.ID] {
			return true
		}
		hasSetup = hasSetup || parent.IsSetup
	}
	return !hasSetup
}

// stateInEndedRun gives the state that an instance gets when a person ends its run.
func stateInEndedRun(instance, run flow.State) flow.State {
	switch {
	case instance == flow.Removed, run == flow.Failed && instance.Done():
		return instance
	case run == flow.Success, instance.Active():
		return run
	default:
		return flow.Skipped
	}
}

func markReason(state flow.State, by string) reasons.Reason {
	switch state {
	case flow.Success:
		return reasons.MarkedSuccess.With(by)
	case flow.Failed:
		return reasons.MarkedFailed.With(by)
	default:
		return reasons.MarkedSkipped.With(by)
	}
}
