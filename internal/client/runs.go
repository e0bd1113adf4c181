package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Runs reads and changes runs.
type Runs struct{ client *Client }

// Runs gives the routes of runs.
func (c *Client) Runs() Runs { return Runs{c} }

// RunKey names a run.
type RunKey struct {
	DAGID string
	RunID string
}

func (k RunKey) target() target { return at(k.DAGID, k.RunID) }

// RunFilter selects a DAG's runs. Its zero value selects all.
type RunFilter struct {
	IDPattern string
	States    []flow.State
	Types     []flow.RunType
	// From and To bound the logical date, inclusively. They are times such as 2026-01-31T06:00:00Z.
	From string
	To   string
	// OrderBy names a field. A leading minus reverses the order.
	OrderBy string
	// Limit is 0 for no limit.
	Limit int
}

// List gives the runs that a filter selects.
func (r Runs) List(ctx context.Context, dagID string, filter RunFilter) (rest.RunList, error) {
	to := at(dagID).
		with("run_id_pattern", filter.IDPattern).
		with("state", texts(filter.States)...).
		with("run_type", texts(filter.Types)...).
		with("logical_date_gte", filter.From).
		with("logical_date_lte", filter.To).
		with("order_by", filter.OrderBy)
	parts := func(page *rest.RunList) (*[]rest.Run, int) { return &page.Runs, page.Total }
	return list(ctx, r.client, rest.ListRuns, to, filter.Limit, parts)
}

// Get gives one run.
func (r Runs) Get(ctx context.Context, run RunKey) (rest.Run, error) {
	return ask(ctx, r.client, rest.GetRun, run.target())
}

// Status says where a run and each of its task instances stand.
func (r Runs) Status(ctx context.Context, run RunKey) (rest.RunStatus, error) {
	return ask(ctx, r.client, rest.ExplainRun, run.target())
}

// Trigger makes a manual run.
func (r Runs) Trigger(ctx context.Context, dagID string, request rest.TriggerRequest) (rest.Run, error) {
	return send(ctx, r.client, rest.TriggerRun, at(dagID), request)
}

// Patch marks a run, or changes its note.
func (r Runs) Patch(ctx context.Context, run RunKey, patch rest.RunPatch) (rest.Run, error) {
	return send(ctx, r.client, rest.PatchRun, run.target(), patch)
}
