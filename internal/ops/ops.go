package ops

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/editdb"
)

// Ops carries out actions on one store.
type Ops struct{ store *store.Store }

// New makes an Ops, which holds no state of its own.
func New(s *store.Store) *Ops { return &Ops{store: s} }

// rule asks package edits what an action changes.
type rule func(source *editdb.Reader, now time.Time) (edits.Outcome, error)

// do asks a rule and applies its changes, or with dryRun only asks. It gives the instances of the rule's outcome.
func (o *Ops) do(ctx context.Context, dryRun bool, decide rule) ([]flow.Instance, error) {
	if dryRun {
		return o.preview(ctx, decide)
	}
	var instances []flow.Instance
	err := o.store.Edits.Write(ctx, func(tx *editdb.Tx) (err error) {
		instances, err = applyRule(tx, decide)
		return err
	})
	if err != nil {
		return nil, err
	}
	return instances, nil
}

func (o *Ops) preview(ctx context.Context, decide rule) ([]flow.Instance, error) {
	source, err := o.store.Edits.Read(ctx)
	if err != nil {
		return nil, err
	}
	outcome, err := decide(source, flow.Now())
	return outcome.Instances, err
}

func applyRule(tx *editdb.Tx, decide rule) ([]flow.Instance, error) {
	outcome, err := decide(tx.Reader, flow.Now())
	if err != nil {
		return nil, err
	}
	return outcome.Instances, tx.Apply(outcome.Changes...)
}

// only turns the answer of a rule with one change into an outcome.
func only(change edits.Change, err error) (edits.Outcome, error) {
	if err != nil {
		return edits.Outcome{}, err
	}
	return edits.Outcome{Changes: []edits.Change{change}}, nil
}
