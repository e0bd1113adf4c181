package ops

import (
	"context"
	"errors"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/editdb"
)

// ImportRuns carries out edits.Import.
func (o *Ops) ImportRuns(ctx context.Context, dag *dagdb.Row, runs []imported.Run, dryRun bool) (imported.Result, error) {
	var result imported.Result
	_, err := o.do(ctx, dryRun, func(source *editdb.Reader, _ time.Time) (edits.Outcome, error) {
		change, counts, err := edits.Import(source, dag.ID, runs)
		result = counts
		return only(change, err)
	})
	if errors.Is(err, editdb.ErrRunExists) {
		return imported.Result{}, flow.Conflictf("DAG %q has just been given one of these runs by something else; try again", dag.Name)
	}
	return result, err
}
