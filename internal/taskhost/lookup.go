package taskhost

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
)

// scope gives the scope of the attempt's run. The task's questions about other runs are answered within that scope.
func (h *Host) scope(ctx context.Context) (int64, error) {
	if !h.task.Isolated {
		return flow.HistoryScope, nil
	}
	own, err := h.Store.Runs.Find(ctx, flow.RunQuery{DAGID: h.task.DAGID, RunID: h.task.RunID})
	if err != nil {
		return 0, err
	}
	if own == nil {
		return 0, flow.NotFoundf("the task's own run %q has been deleted", h.task.RunID)
	}
	return own.Scope, nil
}

// RunStates says how a run of any DAG stands, within the scope of the attempt's run.
func (h *Host) RunStates(ctx context.Context, query flow.RunQuery) (*flow.RunStates, error) {
	scope, err := h.scope(ctx)
	if err != nil {
		return nil, err
	}
	query.Scope = scope
	return h.Store.Lookups.RunStates(ctx, query)
}

// FindRuns searches the runs of all DAGs, within the scope of the attempt's run.
func (h *Host) FindRuns(ctx context.Context, search lookup.RunSearch) (lookup.FoundRuns, error) {
	scope, err := h.scope(ctx)
	if err != nil {
		return lookup.FoundRuns{}, err
	}
	search.Scope = scope
	found, err := h.Store.Lookups.Runs(ctx, search)
	for i := range found.Runs {
		found.Runs[i].Conf = h.reveal(found.Runs[i].Conf)
	}
	return found, err
}

// FindInstances searches the task instances of all DAGs, within the scope of the attempt's run.
func (h *Host) FindInstances(ctx context.Context, search lookup.InstanceSearch) (lookup.FoundInstances, error) {
	scope, err := h.scope(ctx)
	if err != nil {
		return lookup.FoundInstances{}, err
	}
	search.Scope = scope
	return h.Store.Lookups.Instances(ctx, search)
}

// FindDAG describes any DAG, or gives nil.
func (h *Host) FindDAG(ctx context.Context, dagID string) (*lookup.FoundDAG, error) {
	return h.Store.Lookups.DAG(ctx, dagID)
}

// FindAssets gives the known assets with a name, a URI or an alias.
func (h *Host) FindAssets(ctx context.Context, query flow.AssetQuery) ([]flow.Asset, error) {
	return h.Store.Assets.Find(ctx, query)
}
