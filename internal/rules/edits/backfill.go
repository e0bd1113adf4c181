package edits

import (
	"fmt"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// BackfillAction is what a backfill does about one period.
type BackfillAction string

// The actions.
const (
	BackfillMakes  BackfillAction = "new"
	BackfillReruns BackfillAction = "rerun"
	BackfillLeaves BackfillAction = "exists"
)

// ErrNothingToBackfill refuses a backfill that would leave every period as it is.
var ErrNothingToBackfill = flow.Conflictf(
	"each of those periods has a run already; give --reprocess-behavior failed or completed to run them again, or --isolated")

// StartBackfill makes or reruns the run of each part, and says what it does about each. The backfill has no id in a
// preview.
func StartBackfill(source Source, backfill *flow.Backfill, parts []flow.BackfillPart, now time.Time) (Outcome, []BackfillAction, error) {
	d := newDraft(source, now)
	actions := make([]BackfillAction, len(parts))
	var cleared []flow.Instance
	for i, part := range parts {
		existing, err := d.runOfPeriod(backfill, part)
		if err != nil {
			return Outcome{}, nil, err
		}
		var instances []flow.Instance
		switch {
		case existing == nil:
			actions[i] = BackfillMakes
			err = d.addBackfillRun(backfill, part)
		case backfill.Reprocess.Reruns(existing.State):
			actions[i] = BackfillReruns
			instances, err = d.rerunInBackfill(backfill, existing.ID)
		default:
			actions[i] = BackfillLeaves
		}
		if err != nil {
			return Outcome{}, nil, err
		}
		cleared = append(cleared, instances...)
	}
	if !slices.ContainsFunc(actions, func(action BackfillAction) bool { return action != BackfillLeaves }) {
		return Outcome{}, actions, ErrNothingToBackfill
	}
	outcome, err := d.finishClear(cleared, ClearOptions{})
	return outcome, actions, err
}

// runOfPeriod gives the run that a part's period has already, or nil. An isolated backfill starts with no runs.
func (d *draft) runOfPeriod(backfill *flow.Backfill, part flow.BackfillPart) (*flow.Run, error) {
	if backfill.Isolated {
		return nil, nil
	}
	return d.source.FindRun(flow.RunQuery{DAGID: part.DAG.Version.DAG.ID, LogicalDate: &part.Period.Start, Scope: flow.HistoryScope})
}

func (d *draft) addBackfillRun(backfill *flow.Backfill, part flow.BackfillPart) error {
	dagName := part.DAG.Version.DAG.ID
	code, err := d.liveCode(part.DAG.ID)
	if err != nil {
		return err
	}
	if code.Version.ID != part.DAG.Version.ID {
		return flow.Conflictf("DAG %s has changed just now; try again", dagName)
	}
	run := backfill.Run(part.Period)
	code.pin(&run, part.DAG.ID)
	run.QueuedAt = backfill.CreatedAt
	run.TriggeredBy = backfill.CreatedBy
	if !backfill.Isolated {
		namesake, err := d.source.FindRun(flow.RunQuery{DAGID: dagName, RunID: run.Name})
		if err != nil {
			return err
		}
		if namesake != nil {
			return flow.Conflictf("DAG %s has a run %s already", dagName, run.Name)
		}
	}
	d.add(AddRun{Run: &run, Version: code.Version, Selected: part.Selected})
	return nil
}

func (d *draft) rerunInBackfill(backfill *flow.Backfill, runID int64) ([]flow.Instance, error) {
	run, err := d.open(runID)
	if err != nil {
		return nil, err
	}
	run.run.BackfillID = backfill.ID
	if backfill.Conf != "{}" {
		run.run.Conf = backfill.Conf
	}
	return run.rerun(run.pick(Selection{}), ClearOptions{By: fmt.Sprint("backfill ", backfill.ID)})
}

// BackfillChange is what a person can do to a backfill.
type BackfillChange string

// The changes.
const (
	PauseBackfill   BackfillChange = "pause"
	UnpauseBackfill BackfillChange = "unpause"
	CancelBackfill  BackfillChange = "cancel"
	RetryBackfill   BackfillChange = "retry"
)

// ChangeBackfill pauses, unpauses, cancels or retries a backfill. Of the backfill's runs it needs only the ids and the
// states. A retry leaves a paused backfill paused.
func ChangeBackfill(
	source Source, now time.Time, backfill *flow.Backfill, runs []flow.Run, change BackfillChange, by string,
) (Outcome, error) {
	retry := change == RetryBackfill
	var runIDs []int64
	for _, run := range runs {
		if retry || !run.State.Done() {
			runIDs = append(runIDs, run.ID)
		}
	}
	d := newDraft(source, now)
	paused := change == PauseBackfill || retry && backfill.Paused
	d.add(SaveBackfill{ID: backfill.ID, Paused: paused, Cancelled: change == CancelBackfill})
	cleared, err := d.editEach(runIDs, func(run *runDraft) ([]flow.Instance, error) { return run.changeForBackfill(change, by) })
	switch {
	case err != nil:
		return Outcome{}, err
	case retry && len(cleared) == 0:
		return Outcome{}, flow.Conflictf("nothing in backfill %d has failed", backfill.ID)
	case len(runIDs) == 0:
		return Outcome{}, flow.Conflictf("backfill %d has ended", backfill.ID)
	}
	return d.finish(cleared)
}

func (r *runDraft) changeForBackfill(change BackfillChange, by string) ([]flow.Instance, error) {
	if change == CancelBackfill {
		r.endRun(flow.Failed, reasons.BackfillCancelled.With(by))
		return nil, nil
	}
	if failed := r.where(needsRetry); change == RetryBackfill && len(failed) > 0 {
		return r.rerun(failed, ClearOptions{By: by})
	}
	// The scheduler reads a backfill with its runs, so an unfinished run counts as changed.
	r.changed = !r.run.State.Done()
	return nil, nil
}

// needsRetry also picks what a cancel has skipped, because that has not run either.
func needsRetry(instance flow.Instance) bool {
	cutShort := flow.States(0).WithInstance(instance.State, instance.Wait.Code).CutShort()
	return hasFailed(instance) || cutShort
}
