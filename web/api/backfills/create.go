package backfills

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// outcome is what a request makes, or would make.
type outcome struct {
	backfill *flow.Backfill
	parts    []flow.BackfillPart
	// actions has one action for each part.
	actions  []edits.BackfillAction
	warnings []string
}

// defaults is the request that a body is read over.
var defaults = rest.BackfillRequest{Reprocess: flow.ReprocessNone}

func checkRequest(request *rest.BackfillRequest) error {
	maxActiveRuns := wire.ValueOr(request.MaxActiveRuns, rest.DefaultBackfillRuns)
	switch {
	case request.DAGID == "":
		return route.Missing("dag_id")
	case request.FromDate == "":
		return route.Missing("from_date")
	case request.ToDate == "":
		return route.Missing("to_date")
	case request.Tasks != nil && len(request.Tasks) == 0:
		return edge.BadField("body", "tasks", "names no task; leave it out to take them all")
	case maxActiveRuns < 1 || maxActiveRuns > flow.MaxBackfillRuns:
		return edge.BadField("body", "max_active_runs", "must be from 1 to %d", flow.MaxBackfillRuns)
	case !slices.Contains([]flow.Reprocess{flow.ReprocessNone, flow.ReprocessFailed, flow.ReprocessCompleted}, request.Reprocess):
		return edge.BadField("body", "reprocess_behavior", "must be none, failed or completed")
	}
	if _, err := flow.ParseLocal(request.FromDate, time.UTC); err != nil {
		return edge.BadField("body", "from_date", "is wrong: %v", err)
	}
	if _, err := flow.ParseLocal(request.ToDate, time.UTC); err != nil {
		return edge.BadField("body", "to_date", "is wrong: %v", err)
	}
	return route.CheckObject("dag_run_conf", request.Conf)
}

func backfillOf(request *rest.BackfillRequest, by string) *flow.Backfill {
	conf := string(request.Conf)
	if conf == "" || conf == "null" {
		conf = "{}"
	}
	return &flow.Backfill{
		FromDate: strings.TrimSpace(request.FromDate), ToDate: strings.TrimSpace(request.ToDate), Tasks: request.Tasks,
		Isolated: request.Isolated, Downstream: request.Downstream, Reprocess: request.Reprocess, Conf: conf,
		MaxActiveRuns: wire.ValueOr(request.MaxActiveRuns, rest.DefaultBackfillRuns), Backwards: request.Backwards,
		CreatedBy: by, CreatedAt: flow.Now(),
	}
}

func (h *Handler) makeBackfill(c *route.Call, request *rest.BackfillRequest) (outcome, error) {
	if err := checkRequest(request); err != nil {
		return outcome{}, err
	}
	backfill := backfillOf(request, c.User)
	periods, err := h.Ops.ChoosePeriods(c.Ctx, request.DAGID, backfill)
	if err != nil {
		return outcome{}, err
	}
	actions, err := h.Ops.CreateBackfill(c.Ctx, backfill, periods.Parts, request.DryRun)
	return outcome{backfill: backfill, parts: periods.Parts, actions: actions, warnings: periods.Warnings}, err
}

func (h *Handler) create(c *route.Call, body route.Body[rest.BackfillRequest]) (rest.BackfillResult, error) {
	request, err := body.ReadOver(defaults)
	if err != nil {
		return rest.BackfillResult{}, err
	}
	made, err := h.makeBackfill(c, &request)
	if err != nil {
		return rest.BackfillResult{}, err
	}
	result := rest.BackfillResult{Isolated: made.backfill.Isolated, Runs: runBodies(made), Warnings: wire.OrEmpty(made.warnings)}
	if request.DryRun {
		c.Status = http.StatusOK
	} else {
		result.ID = &made.backfill.ID
	}
	return result, nil
}

func runBodies(made outcome) []rest.BackfillRun {
	bodies := make([]rest.BackfillRun, len(made.parts))
	for i, part := range made.parts {
		version := part.DAG.Version
		bodies[i] = rest.BackfillRun{
			DAGID: version.DAG.ID, Date: version.LocalDate(part.Period.Start), LogicalDate: wire.Time(part.Period.Start),
			Action: rest.BackfillAction(made.actions[i]),
		}
		if len(part.Selected) < len(version.Graph.Nodes) {
			bodies[i].Tasks = slices.Sorted(maps.Keys(part.Selected))
		}
	}
	return bodies
}
