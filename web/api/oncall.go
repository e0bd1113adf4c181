package api

import (
	"cmp"
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall/forecast"
	"github.com/medusa-scheduler/medusa/internal/oncall/why"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

func (a *API) onCallRoutes() []route {
	const v1, dag = "/api/medusa/v1", "/api/medusa/v1/dags/{dag}"
	return []route{
		{"GET " + dag + "/why", viewer, a.why},
		{"GET " + v1 + "/plan", viewer, a.plan},
		{"POST " + dag + "/clear", operator, a.clearAcross},
		{"POST " + v1 + "/instances/clear", operator, a.clearPicks},
		{"POST " + v1 + "/instances/mark", operator, a.markPicks},

		{"GET " + v1 + "/holds", viewer, a.listHolds},
		{"POST " + dag + "/holds", operator, a.hold},
		{"POST " + dag + "/holds/release", operator, a.release},

		{"POST " + dag + "/tasks/{task}/run", operator, a.runAdHoc},
		{"GET " + v1 + "/streams", viewer, a.listStreams},
		{"POST " + dag + "/tasks/{task}/start", operator, a.startStream},
		{"POST " + dag + "/tasks/{task}/stop", operator, a.stopStream},

		{"GET " + v1 + "/backfills", viewer, a.listBackfills},
		{"POST " + v1 + "/backfills", operator, a.createBackfill},
		{"GET " + v1 + "/backfills/{id}", viewer, a.getBackfill},
		{"POST " + v1 + "/backfills/{id}/pause", operator, a.changeBackfill(edits.PauseBackfill)},
		{"POST " + v1 + "/backfills/{id}/unpause", operator, a.changeBackfill(edits.UnpauseBackfill)},
		{"POST " + v1 + "/backfills/{id}/cancel", operator, a.changeBackfill(edits.CancelBackfill)},
		{"POST " + v1 + "/backfills/{id}/retry", operator, a.changeBackfill(edits.RetryBackfill)},
	}
}

func (a *API) why(c *call) (any, error) {
	question := why.Question{DAGID: c.r.PathValue("dag"), TaskID: c.text("task_id"), Date: c.text("date"), RunID: c.text("dag_run_id")}
	if c.fault != nil {
		return nil, c.fault
	}
	cause, err := why.Explain(c.ctx, a.Store, question)
	return map[string]any{"now": stamp(new(flow.Now())), "why": cause}, err
}

// liveDAGs keeps what it has read, so that the next call need not decode every definition again.
func (a *API) liveDAGs(ctx context.Context) (map[string]*flow.DAGSnapshot, error) {
	all, err := a.Store.Snapshots.LiveDAGs(ctx)
	a.lastLive.Store(&all)
	return all, err
}

func (a *API) plan(c *call) (any, error) {
	request := forecast.Request{Date: c.text("date"), DAGIDs: c.texts("dag_id"), Owner: c.text("owner"), OnlyBlocked: valueOr(c.flag("only_blocked"), false)}
	all, err := a.liveDAGs(c.ctx)
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	runs, err := forecast.Make(c.ctx, a.Store, all, request)
	return collection("runs", runs, len(runs)), err
}
