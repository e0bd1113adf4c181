package ops

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/editdb"
)

// Hold carries out edits.Hold, and gives the new holds.
func (o *Ops) Hold(ctx context.Context, dag *flow.DAGSnapshot, request edits.HoldRequest) ([]flow.Hold, error) {
	// A request's own faults are told before its date is looked up.
	if err := request.Check(dag.Version); err != nil {
		return nil, err
	}
	dates, err := o.datesToHold(ctx, dag, request)
	if err != nil {
		return nil, err
	}
	change, err := o.replaceHolds(ctx, dag.ID, func(standing []flow.Hold, now time.Time) (edits.ReplaceHolds, error) {
		return edits.Hold(dag, standing, request, dates, now)
	})
	return change.Added, err
}

// datesToHold gives the logical dates that a request names, with how far each date's run has got.
func (o *Ops) datesToHold(ctx context.Context, dag *flow.DAGSnapshot, request edits.HoldRequest) ([]edits.HoldDate, error) {
	if request.Date == "" {
		return nil, nil
	}
	named, err := oncall.Name(ctx, o.store, dag, request.Date)
	if err != nil {
		return nil, err
	}
	dates := make([]edits.HoldDate, len(named))
	for i, one := range named {
		dates[i] = edits.HoldDate{Date: one.Date, Run: one.Run}
		if one.Run == nil || one.Run.State.Done() {
			continue
		}
		dates[i].States, err = o.store.Instances.CountStates(ctx, one.Run.ID, request.TaskID)
		if err != nil {
			return nil, err
		}
	}
	return dates, nil
}

// Release carries out edits.Release, and gives the holds that it has dropped.
func (o *Ops) Release(ctx context.Context, dag *flow.DAGSnapshot, taskID, date string) ([]flow.Hold, error) {
	change, err := o.replaceHolds(ctx, dag.ID, func(standing []flow.Hold, _ time.Time) (edits.ReplaceHolds, error) {
		return edits.Release(dag, standing, taskID, date)
	})
	return change.Dropped, err
}

func (o *Ops) replaceHolds(
	ctx context.Context, dagID int64, decide func(standing []flow.Hold, now time.Time) (edits.ReplaceHolds, error),
) (change edits.ReplaceHolds, err error) {
	_, err = o.do(ctx, false, func(source *editdb.Reader, now time.Time) (edits.Outcome, error) {
		standing, err := source.Holds(dagID)
		if err != nil {
			return edits.Outcome{}, err
		}
		change, err = decide(standing, now)
		return only(change, err)
	})
	return change, err
}
