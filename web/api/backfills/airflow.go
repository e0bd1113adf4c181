package backfills

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/backfilldb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

func airflowBody(ctx context.Context, b *backfilldb.Summary) rest.AirflowBackfill {
	// The zone and the dates were checked when they were stored.
	zone, _ := timetable.Location(b.Timezone)
	zone = cmp.Or(zone, time.UTC)
	from, _ := flow.ParseLocal(b.FromDate, zone)
	to, _ := flow.ParseLocal(b.ToDate, zone)
	lastInstant := to.End.Add(-time.Microsecond)
	return rest.AirflowBackfill{
		ID: b.ID, DAGID: b.DAGName, DAGTitle: b.DAGTitle, FromDate: wire.Time(from.Start), ToDate: wire.Time(lastInstant),
		Conf: masking.Of(ctx).Conf(b.Conf), Reprocess: b.Reprocess, MaxActiveRuns: b.MaxActiveRuns, Paused: b.Paused || b.Cancelled,
		CreatedAt: wire.Time(b.CreatedAt), CompletedAt: wire.TimeOrNull(b.CompletedAt),
		UpdatedAt: wire.Time(wire.ValueOr(b.CompletedAt, b.CreatedAt)),
	}
}

func (h *Handler) listAirflow(c *route.Call) (rest.AirflowBackfillList, error) {
	dagName := c.Text("dag_id")
	page := c.Page()
	if dagName == "" {
		c.Fail(edge.BadField("query", "dag_id", "is required"))
	}
	if err := c.Fault(); err != nil {
		return rest.AirflowBackfillList{}, err
	}
	listed, total, err := h.Store.Backfills.Summaries(c.Ctx, dagName, 0, page)
	return rest.AirflowBackfillList{Backfills: wire.ListIn(c.Ctx, listed, airflowBody), Total: total}, err
}

func (h *Handler) airflowByID(c *route.Call, id int64) (rest.AirflowBackfill, error) {
	listed, _, err := h.Store.Backfills.Summaries(c.Ctx, "", id, paging.Page{Limit: 1})
	if err := c.FaultOr(err); err != nil {
		return rest.AirflowBackfill{}, err
	}
	if len(listed) == 0 {
		return rest.AirflowBackfill{}, flow.NotFoundf("there is no backfill %d", id)
	}
	return airflowBody(c.Ctx, &listed[0]), nil
}

func (h *Handler) getAirflow(c *route.Call) (rest.AirflowBackfill, error) {
	return h.airflowByID(c, c.PathID("id"))
}

func (h *Handler) changeAirflow(change edits.BackfillChange) func(*route.Call) (rest.AirflowBackfill, error) {
	return func(c *route.Call) (rest.AirflowBackfill, error) {
		if _, err := h.apply(c, change); err != nil {
			return rest.AirflowBackfill{}, err
		}
		return h.getAirflow(c)
	}
}

// readAirflow gives Airflow's request as Medusa's own.
func readAirflow(body route.Body[rest.AirflowBackfillRequest]) (*rest.BackfillRequest, error) {
	given, err := body.ReadOver(rest.AirflowBackfillRequest{Reprocess: defaults.Reprocess})
	if err != nil {
		return nil, err
	}
	if !wire.ValueOr(given.Latest, true) {
		return nil, edge.Errorf(http.StatusNotImplemented, "run_on_latest_version cannot be false: a backfill always runs the latest code")
	}
	return &rest.BackfillRequest{
		DAGID: given.DAGID, FromDate: given.FromDate, ToDate: given.ToDate, Reprocess: given.Reprocess, Conf: given.Conf,
		MaxActiveRuns: given.MaxActiveRuns, Backwards: given.Backwards,
	}, nil
}

func (h *Handler) createAirflow(c *route.Call, body route.Body[rest.AirflowBackfillRequest]) (rest.AirflowBackfill, error) {
	request, err := readAirflow(body)
	if err != nil {
		return rest.AirflowBackfill{}, err
	}
	made, err := h.makeBackfill(c, request)
	if err != nil {
		return rest.AirflowBackfill{}, err
	}
	return h.airflowByID(c, made.backfill.ID)
}

// previewAirflow gives the periods that would run, which may be none.
func (h *Handler) previewAirflow(c *route.Call, body route.Body[rest.AirflowBackfillRequest]) (rest.AirflowBackfillPreview, error) {
	request, err := readAirflow(body)
	if err != nil {
		return rest.AirflowBackfillPreview{}, err
	}
	request.DryRun = true
	made, err := h.makeBackfill(c, request)
	if err != nil && !errors.Is(err, edits.ErrNothingToBackfill) {
		return rest.AirflowBackfillPreview{}, err
	}
	periods := []rest.BackfillPeriod{}
	for i, action := range made.actions {
		if action != edits.BackfillLeaves {
			periods = append(periods, rest.BackfillPeriod{LogicalDate: wire.Time(made.parts[i].Period.Start)})
		}
	}
	if request.Backwards {
		slices.Reverse(periods)
	}
	return rest.AirflowBackfillPreview{Periods: periods, Total: len(periods)}, nil
}
