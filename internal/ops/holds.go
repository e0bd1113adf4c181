package ops

import (
	"context"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/editdb"
)

// PutHolds stores holds on one DAG, each in place of any on the same task and date.
func (o *Ops) PutHolds(ctx context.Context, dagID int64, holds []flow.Hold) error {
	_, err := o.do(ctx, false, func(source *editdb.Reader, _ time.Time) (edits.Outcome, error) {
		standing, err := source.Holds(dagID)
		return only(edits.PutHolds(dagID, standing, holds), err)
	})
	return err
}

// ReleaseHolds removes the holds on a DAG that match, and gives them.
func (o *Ops) ReleaseHolds(ctx context.Context, dagID int64, match func(flow.Hold) bool) (dropped []flow.Hold, err error) {
	_, err = o.do(ctx, false, func(source *editdb.Reader, _ time.Time) (edits.Outcome, error) {
		standing, err := source.Holds(dagID)
		dropped = slices.DeleteFunc(standing, func(hold flow.Hold) bool { return !match(hold) })
		return only(edits.ReplaceHolds{DAGID: dagID, Dropped: dropped}, err)
	})
	return dropped, err
}
