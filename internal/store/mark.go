package store

import (
	"context"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

// Mark asks for task instances to be given a state by hand.
type Mark struct {
	RunIDs []int64
	edits.Selection
	// State is Success, Failed or Skipped.
	State  flow.State
	DryRun bool
	// By names the person.
	By string
}

// Mark sets the selected instances' state and stops any that are running; marking a running task as failed
// is how one stops it. Tasks below them that had failed for their sake get another chance. It gives the
// marked instances as they were.
func (s *Store) Mark(ctx context.Context, request Mark) ([]flow.Instance, error) {
	return s.markEach(ctx, request.RunIDs, request, func(int64) edits.Selection { return request.Selection })
}

func (s *Store) markEach(ctx context.Context, runIDs []int64, request Mark, selection func(runID int64) edits.Selection) ([]flow.Instance, error) {
	if !slices.Contains([]flow.State{flow.Success, flow.Failed, flow.Skipped}, request.State) {
		return nil, flow.Invalidf("a task can be marked success, failed or skipped, not %q", request.State)
	}
	return s.editRuns(ctx, runIDs, request.DryRun, func(e *runEdit) ([]flow.Instance, error) {
		marked := slices.DeleteFunc(selection(e.run.ID).Pick(e.graph, e.instances), func(instance flow.Instance) bool { return instance.State == request.State })
		if len(marked) == 0 {
			return nil, nil
		}
		if err := e.end(marked, request.State, markReason(request.State, request.By)); err != nil {
			return nil, err
		}
		if err := e.reset(e.blockedBy(marked), i18n.Text{}); err != nil {
			return nil, err
		}
		e.reopen()
		return marked, e.commit()
	})
}

// blockedBy gives the upstream_failed instances below the given ones.
func (e *runEdit) blockedBy(instances []flow.Instance) []flow.Instance {
	below := map[string]bool{}
	for _, node := range flow.Reach(collect(instances, func(i flow.Instance) *flow.Node { return e.graph.Node(i.TaskID) }), flow.Downstream) {
		below[node.ID] = true
	}
	for _, instance := range instances {
		delete(below, instance.TaskID)
	}
	return e.pick(func(instance flow.Instance) bool {
		return below[instance.TaskID] && instance.State == flow.UpstreamFailed
	})
}

// MarkRun sets a run's state by hand. Success makes every task a success. Failed stops the run: its running
// tasks fail, and those that have not started are skipped. Queued lets a finished run go on.
func (s *Store) MarkRun(ctx context.Context, runID int64, state flow.State, by string) error {
	if !slices.Contains([]flow.State{flow.Success, flow.Failed, flow.Queued}, state) {
		return flow.Invalidf("a run can be marked success, failed or queued, not %q", state)
	}
	_, err := s.editRuns(ctx, []int64{runID}, false, func(e *runEdit) ([]flow.Instance, error) {
		if state == flow.Queued {
			e.reopen()
			return nil, e.commit()
		}
		return nil, e.endRun(state, markReason(state, by))
	})
	return err
}

func (e *runEdit) endRun(state flow.State, reason reasons.Reason) error {
	byState := map[flow.State][]flow.Instance{}
	for _, instance := range e.instances {
		if next := stateInMarkedRun(instance.State, state); next != instance.State {
			byState[next] = append(byState[next], instance)
		}
	}
	for next, instances := range byState {
		if err := e.end(instances, next, reasons.RunWas.With(reason.Text)); err != nil {
			return err
		}
	}
	e.run.State = state
	e.run.EndedAt = new(flow.Now())
	e.run.Wait = reason
	return e.commit()
}

func stateInMarkedRun(instance, run flow.State) flow.State {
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
