package ops

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/editdb"
)

// CreateBackfill carries out edits.StartBackfill. Unless this is a dry run, it sets the backfill's id.
func (o *Ops) CreateBackfill(
	ctx context.Context, backfill *flow.Backfill, parts []flow.BackfillPart, dryRun bool,
) ([]edits.BackfillAction, error) {
	var actions []edits.BackfillAction
	decide := func(source *editdb.Reader, now time.Time) (outcome edits.Outcome, err error) {
		outcome, actions, err = edits.StartBackfill(source, backfill, parts, now)
		return outcome, err
	}
	if dryRun {
		_, err := o.preview(ctx, decide)
		return actions, err
	}
	err := o.store.Edits.Write(ctx, func(tx *editdb.Tx) error {
		// The backfill is stored first, because its runs take their scope and their names from its id.
		if err := tx.AddBackfill(backfill, parts); err != nil {
			return err
		}
		_, err := applyRule(tx, decide)
		return err
	})
	return actions, err
}

// ChangeBackfill carries out edits.ChangeBackfill, and gives the instances that a retry has cleared.
func (o *Ops) ChangeBackfill(ctx context.Context, id int64, change edits.BackfillChange, by string) ([]flow.Instance, error) {
	return o.do(ctx, false, func(source *editdb.Reader, now time.Time) (edits.Outcome, error) {
		backfill, runs, err := source.OpenBackfill(id)
		if err != nil {
			return edits.Outcome{}, err
		}
		return edits.ChangeBackfill(source, now, backfill, runs, change, by)
	})
}

// ChoosePeriods asks edits.ChoosePeriods what a backfill of a DAG would cover, for CreateBackfill. It takes no locks,
// because the search can be long. CreateBackfill refuses the parts if a DAG has changed since.
func (o *Ops) ChoosePeriods(ctx context.Context, dagName string, request *flow.Backfill) (*edits.BackfillPeriods, error) {
	dag, err := o.store.Snapshots.DAG(ctx, dagName)
	if err != nil {
		return nil, err
	}
	var liveDAGs map[string]*flow.DAGSnapshot
	if request.Downstream {
		liveDAGs, err = o.store.Snapshots.LiveDAGs(ctx)
		if err != nil {
			return nil, err
		}
	}
	source, err := o.store.Edits.Read(ctx)
	if err != nil {
		return nil, err
	}
	return edits.ChoosePeriods(source, dag, liveDAGs, request)
}
