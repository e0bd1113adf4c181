package ops

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/editdb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

// Trigger makes a manual run on a DAG's live code.
func (o *Ops) Trigger(ctx context.Context, dagName string, trigger flow.Trigger) (*flow.Run, error) {
	run, err := o.addRun(ctx, dagName, func(_ *editdb.Reader, dag edits.Target, now time.Time) (edits.AddRun, error) {
		return edits.Trigger(dag, trigger, nil, now)
	})
	if errors.Is(err, editdb.ErrRunExists) {
		return nil, runExists(dagName, run)
	}
	return run, err
}

func runExists(dagName string, run *flow.Run) error {
	return flow.Conflictf("DAG %q already has a run with the id %q or with its logical date", dagName, run.Name)
}

// addRun stores the run that a rule makes of a DAG. It gives the rule's run even if that could not be stored.
func (o *Ops) addRun(
	ctx context.Context, dagName string, decide func(*editdb.Reader, edits.Target, time.Time) (edits.AddRun, error),
) (*flow.Run, error) {
	var change edits.AddRun
	_, err := o.do(ctx, false, func(source *editdb.Reader, now time.Time) (edits.Outcome, error) {
		dag, err := source.Target(dagName)
		if err != nil {
			return edits.Outcome{}, err
		}
		change, err = decide(source, dag, now)
		return only(change, err)
	})
	return change.Run, err
}

// Launch triggers a run for a task, whose attempt must still be going. by names the task.
func (o *Ops) Launch(ctx context.Context, attemptID int64, launch flow.Launch, by string) (launched flow.Launched, err error) {
	err = o.store.Edits.WriteForAttempt(ctx, attemptID, func(tx *editdb.Tx) error {
		launched, err = launchRun(tx, attemptID, launch, by)
		return err
	})
	return launched, err
}

// StartWaiting lets the scheduler watch the condition of an attempt that was being prepared. A Launch in the condition is
// carried out in the same transaction, so that it happens once. by names the task.
func StartWaiting(
	ctx context.Context, term *termdb.Term, attemptID int64, condition flow.Condition, by string, description flow.Description,
) error {
	return term.StartWaiting(ctx, attemptID, description, func(tx *editdb.Tx) (edits.WaitStart, error) {
		if condition.Launch == nil {
			return edits.WaitStart{Condition: condition}, nil
		}
		launched, err := launchRun(tx, attemptID, *condition.Launch, by)
		if err != nil {
			return edits.WaitStart{}, err
		}
		return edits.AfterLaunch(*condition.Launch, launched)
	})
}

func launchRun(tx *editdb.Tx, attemptID int64, launch flow.Launch, by string) (flow.Launched, error) {
	maker, err := tx.RunOfAttempt(attemptID)
	if err != nil {
		return flow.Launched{}, err
	}
	dag, err := tx.Target(launch.DAGID)
	if err != nil {
		return flow.Launched{}, err
	}
	// The DAG's Params judge the conf as it was given. The run keeps the guarded one, which lists the task's secrets.
	guarded := launch.Conf
	launch.Conf = tx.Reveal(guarded)
	change, err := edits.Launch(dag, launch, maker, by, flow.Now())
	if err != nil {
		return flow.Launched{}, err
	}
	if !bytes.Equal(guarded, launch.Conf) {
		change.Run.Conf = string(guarded)
	}
	// Only the insert can tell for certain that a run is in the way, because another task may be making that run now.
	err = tx.Apply(change)
	if errors.Is(err, editdb.ErrRunExists) {
		return relaunch(tx, launch, change.Run, by)
	}
	if err != nil {
		return flow.Launched{}, err
	}
	return flow.Launched{RunID: change.Run.Name, LogicalDate: change.Run.LogicalDate}, nil
}

// relaunch takes the run that is in the way of the wanted run, provided that both are in one scope.
func relaunch(tx *editdb.Tx, launch flow.Launch, wanted *flow.Run, by string) (flow.Launched, error) {
	inTheWay, err := tx.RunsInTheWay(wanted)
	if err != nil {
		return flow.Launched{}, err
	}
	at := slices.IndexFunc(inTheWay, func(run flow.Run) bool { return run.Scope == wanted.Scope })
	if at < 0 {
		return flow.Launched{}, runExists(launch.DAGID, wanted)
	}
	existing := inTheWay[at]
	_, err = applyRule(tx, func(source *editdb.Reader, now time.Time) (edits.Outcome, error) {
		return edits.Relaunch(source, now, launch, existing.ID, by)
	})
	return flow.Launched{RunID: existing.Name, LogicalDate: existing.LogicalDate, Existed: true}, err
}
