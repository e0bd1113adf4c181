package store

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

// Picks holds a selection for each of some runs, of any DAGs.
type Picks map[int64]edits.Selection

// ClearPicks is Clear with a selection of its own for each run. It follows edges, and no markers.
func (s *Store) ClearPicks(ctx context.Context, picks Picks, request Clear) (cleared []flow.Instance, err error) {
	err = s.writeOrTry(ctx, request.DryRun, func(tx *gorm.DB) (err error) {
		cleared, err = s.editEach(tx, slices.Collect(maps.Keys(picks)), func(e *runEdit) ([]flow.Instance, error) {
			own := request
			own.Selection = picks[e.run.ID]
			return e.clear(own)
		})
		if err == nil {
			cleared, err = s.followEdges(tx, request, cleared)
		}
		return err
	})
	return cleared, err
}

// MarkPicks is Mark with a selection of its own for each run.
func (s *Store) MarkPicks(ctx context.Context, picks Picks, request Mark) ([]flow.Instance, error) {
	return s.markEach(ctx, slices.Collect(maps.Keys(picks)), request, func(runID int64) edits.Selection { return picks[runID] })
}
