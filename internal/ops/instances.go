package ops

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/editdb"
)

// Clear asks for task instances to run again.
type Clear struct {
	RunIDs []int64
	edits.Selection
	// KeepVersion reruns on the run's own code instead of the latest.
	KeepVersion bool
	// AcrossDAGs also clears all that depends on the instances in other runs.
	AcrossDAGs bool
	DryRun     bool
	// By names the person.
	By string
}

func (c Clear) options() edits.ClearOptions {
	return edits.ClearOptions{KeepVersion: c.KeepVersion, AcrossDAGs: c.AcrossDAGs, By: c.By}
}

// Clear carries out edits.Clear, and gives the cleared instances as they were.
func (o *Ops) Clear(ctx context.Context, request Clear) ([]flow.Instance, error) {
	return o.do(ctx, request.DryRun, func(source *editdb.Reader, now time.Time) (edits.Outcome, error) {
		return edits.Clear(source, now, request.RunIDs, request.Selection, request.options())
	})
}

// ClearPicks carries out edits.ClearPicks. The picks take the place of the request's runs and selection.
func (o *Ops) ClearPicks(ctx context.Context, picks edits.Picks, request Clear) ([]flow.Instance, error) {
	return o.do(ctx, request.DryRun, func(source *editdb.Reader, now time.Time) (edits.Outcome, error) {
		return edits.ClearPicks(source, now, picks, request.options())
	})
}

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

// Mark carries out edits.Mark with one selection for all runs, and gives the marked instances as they were.
func (o *Ops) Mark(ctx context.Context, request Mark) ([]flow.Instance, error) {
	picks := edits.Picks{}
	for _, id := range request.RunIDs {
		picks[id] = request.Selection
	}
	return o.MarkPicks(ctx, picks, request)
}

// MarkPicks carries out edits.Mark. The picks take the place of the request's runs and selection.
func (o *Ops) MarkPicks(ctx context.Context, picks edits.Picks, request Mark) ([]flow.Instance, error) {
	return o.do(ctx, request.DryRun, func(source *editdb.Reader, now time.Time) (edits.Outcome, error) {
		return edits.Mark(source, now, picks, request.State, request.By)
	})
}

// MarkRun carries out edits.MarkRun.
func (o *Ops) MarkRun(ctx context.Context, runID int64, state flow.State, by string) error {
	_, err := o.do(ctx, false, func(source *editdb.Reader, now time.Time) (edits.Outcome, error) {
		return edits.MarkRun(source, now, runID, state, by)
	})
	return err
}
