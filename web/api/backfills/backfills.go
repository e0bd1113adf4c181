// Package backfills serves backfills, in Medusa's fields and in Airflow's.
package backfills

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/backfilldb"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/status"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// Handler serves the routes of backfills.
type Handler struct {
	Store *store.Store
	Ops   *ops.Ops
	Dater *status.Dater
}

// Routes lists the routes of backfills.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.New(rest.ListBackfills, route.Viewer, h.list),
		route.WithBody(rest.CreateBackfill, route.Operator, h.create).AuditedAs("backfill"),
		route.New(rest.GetBackfill, route.Viewer, h.get),
		route.New(rest.PauseBackfill, route.Operator, h.change(edits.PauseBackfill)).AuditedAs("pause_backfill"),
		route.New(rest.UnpauseBackfill, route.Operator, h.change(edits.UnpauseBackfill)).AuditedAs("unpause_backfill"),
		route.New(rest.CancelBackfill, route.Operator, h.change(edits.CancelBackfill)).AuditedAs("cancel_backfill"),
		route.New(rest.RetryBackfill, route.Operator, h.change(edits.RetryBackfill)).AuditedAs("retry_backfill"),

		route.New(rest.ListAirflowBackfills, route.Viewer, h.listAirflow),
		route.WithBody(rest.CreateAirflowBackfill, route.Operator, h.createAirflow).AuditedAs("backfill"),
		route.WithBody(rest.PreviewAirflowBackfill, route.Operator, h.previewAirflow),
		route.New(rest.GetAirflowBackfill, route.Viewer, h.getAirflow),
		route.New(rest.PauseAirflowBackfill, route.Operator, h.changeAirflow(edits.PauseBackfill)).AuditedAs("pause_backfill"),
		route.New(rest.UnpauseAirflowBackfill, route.Operator, h.changeAirflow(edits.UnpauseBackfill)).AuditedAs("unpause_backfill"),
		route.New(rest.CancelAirflowBackfill, route.Operator, h.changeAirflow(edits.CancelBackfill)).AuditedAs("cancel_backfill"),
	}
}

func stateOf(backfill *backfilldb.Listed) rest.BackfillState {
	unfinished := backfill.Runs[flow.Queued]+backfill.Runs[flow.Running] > 0
	switch {
	case unfinished && backfill.Paused:
		return rest.BackfillPaused
	case unfinished:
		return rest.BackfillRunning
	case backfill.Cancelled:
		return rest.BackfillCancelled
	case backfill.Runs[flow.Failed] > 0:
		return rest.BackfillFailed
	default:
		return rest.BackfillSucceeded
	}
}

func backfillBody(ctx context.Context, b *backfilldb.Listed) rest.Backfill {
	return rest.Backfill{
		ID: b.ID, DAGID: b.DAGName, FromDate: b.FromDate, ToDate: b.ToDate, Tasks: wire.OrEmpty(b.Tasks),
		Isolated: b.Isolated, Downstream: b.Downstream, Reprocess: b.Reprocess, Conf: masking.Of(ctx).Conf(b.Conf),
		MaxActiveRuns: b.MaxActiveRuns, Backwards: b.Backwards,
		State: stateOf(b), Runs: b.Runs, CreatedBy: b.CreatedBy, CreatedAt: wire.Time(b.CreatedAt),
	}
}

func (h *Handler) list(c *route.Call) (rest.BackfillList, error) {
	page := c.Page()
	if err := c.Fault(); err != nil {
		return rest.BackfillList{}, err
	}
	listed, total, err := h.Store.Backfills.List(c.Ctx, 0, page)
	return rest.BackfillList{Backfills: wire.ListIn(c.Ctx, listed, backfillBody), Total: total}, err
}

// find gives the backfill that the path names.
func (h *Handler) find(c *route.Call) (*backfilldb.Listed, error) {
	listed, _, err := h.Store.Backfills.List(c.Ctx, c.PathID("id"), paging.Page{Limit: 1})
	if err := c.FaultOr(err); err != nil {
		return nil, err
	}
	return &listed[0], nil
}

func (h *Handler) get(c *route.Call) (rest.BackfillDetails, error) {
	withInstances := c.Flag("task_instances", true)
	backfill, err := h.find(c)
	if err != nil {
		return rest.BackfillDetails{}, err
	}
	var listed []instancedb.Listed
	if withInstances {
		filter := instancedb.Filter{Runs: rundb.Filter{BackfillID: backfill.ID}}
		listed, _, err = h.Store.Instances.List(c.Ctx, filter, paging.Page{Limit: flow.MaxBackfillInstances})
		if err != nil {
			return rest.BackfillDetails{}, err
		}
	}
	bodies, err := h.Dater.Bodies(c.Ctx, listed)
	return rest.BackfillDetails{Backfill: backfillBody(c.Ctx, backfill), Instances: bodies}, err
}

// apply changes the backfill that the path names, and gives the instances that this cleared.
func (h *Handler) apply(c *route.Call, change edits.BackfillChange) ([]flow.Instance, error) {
	backfill, err := h.find(c)
	if err != nil {
		return nil, err
	}
	return h.Ops.ChangeBackfill(c.Ctx, backfill.ID, change, c.User)
}

func (h *Handler) change(change edits.BackfillChange) func(*route.Call) (rest.DatedInstanceList, error) {
	return func(c *route.Call) (rest.DatedInstanceList, error) {
		cleared, err := h.apply(c, change)
		if err != nil {
			return rest.DatedInstanceList{}, err
		}
		return h.Dater.Changed(c.Ctx, cleared)
	}
}
