package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/backfilldb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// airflowBackfillFields are those of a request that come back in the answer.
type airflowBackfillFields struct {
	DAGID         string          `json:"dag_id"`
	FromDate      string          `json:"from_date"`
	ToDate        string          `json:"to_date"`
	Conf          json.RawMessage `json:"dag_run_conf"`
	Reprocess     flow.Reprocess  `json:"reprocess_behavior"`
	MaxActiveRuns int             `json:"max_active_runs"`
}

type airflowBackfillBody struct {
	ID int64 `json:"id"`
	airflowBackfillFields
	DAGTitle    string  `json:"dag_display_name"`
	Paused      bool    `json:"is_paused"`
	CreatedAt   *string `json:"created_at"`
	CompletedAt *string `json:"completed_at"`
	UpdatedAt   *string `json:"updated_at"`
}

func newAirflowBackfillBody(b *backfilldb.Summary) airflowBackfillBody {
	// The zone and the dates were checked when they were stored.
	zone, _ := timetable.Location(b.Timezone)
	from, _ := flow.ParseLocal(b.FromDate, cmp.Or(zone, time.UTC))
	to, _ := flow.ParseLocal(b.ToDate, cmp.Or(zone, time.UTC))
	return airflowBackfillBody{
		b.ID, airflowBackfillFields{b.DAGName, *stamp(&from.Start), *stamp(new(to.End.Add(-time.Microsecond))), json.RawMessage(b.Conf), b.Reprocess, b.MaxActiveRuns},
		b.DAGTitle, b.Paused || b.Cancelled, stamp(&b.CreatedAt), stamp(b.CompletedAt), stamp(cmp.Or(b.CompletedAt, &b.CreatedAt)),
	}
}

func (a *API) listAirflowBackfills(c *call) (any, error) {
	dagName, page := c.text("dag_id"), c.page()
	if c.fault != nil || dagName == "" {
		return nil, cmp.Or(c.fault, edge.BadField("query", "dag_id", "is required"))
	}
	backfills, total, err := a.Store.Backfills.Summaries(c.ctx, dagName, 0, page)
	return collection("backfills", convert(backfills, newAirflowBackfillBody), total), err
}

func (a *API) airflowBackfill(c *call, id int) (any, error) {
	backfills, _, err := a.Store.Backfills.Summaries(c.ctx, "", int64(id), paging.Page{Limit: 1})
	return only(convert(backfills, newAirflowBackfillBody), cmp.Or(c.fault, err), "backfill", id)
}

func (a *API) getAirflowBackfill(c *call) (any, error) { return a.airflowBackfill(c, c.pathID("id")) }

func (a *API) changeAirflowBackfill(change edits.BackfillChange) func(*call) (any, error) {
	return func(c *call) (any, error) {
		if _, err := a.changeBackfill(change)(c); err != nil {
			return nil, err
		}
		return a.getAirflowBackfill(c)
	}
}

func (c *call) airflowBackfillSettings() (*backfillSettings, error) {
	body := struct {
		airflowBackfillFields
		Backwards bool `json:"run_backwards"`
		Latest    bool `json:"run_on_latest_version"`
	}{airflowBackfillFields{Reprocess: flow.ReprocessNone, MaxActiveRuns: defaultBackfillRuns}, false, true}
	if err := c.decode(&body); err != nil || !body.Latest {
		return nil, cmp.Or(err, edge.Errorf(http.StatusNotImplemented, "run_on_latest_version cannot be false: a backfill always runs the latest code"))
	}
	return &backfillSettings{
		DAGID: body.DAGID, FromDate: body.FromDate, ToDate: body.ToDate, Reprocess: body.Reprocess, Conf: body.Conf,
		MaxActiveRuns: body.MaxActiveRuns, Backwards: body.Backwards,
	}, nil
}

func (a *API) createAirflowBackfill(c *call) (any, error) {
	settings, err := c.airflowBackfillSettings()
	if err != nil {
		return nil, err
	}
	backfill, _, _, err := a.makeBackfill(c, settings, false)
	if err != nil {
		return nil, err
	}
	return a.airflowBackfill(c, int(backfill.ID))
}

// tryAirflowBackfill gives the periods that would run, which may be none.
func (a *API) tryAirflowBackfill(c *call) (any, error) {
	settings, err := c.airflowBackfillSettings()
	if err != nil {
		return nil, err
	}
	_, plan, actions, err := a.makeBackfill(c, settings, true)
	if err != nil && !errors.Is(err, edits.ErrNothingToBackfill) {
		return nil, err
	}
	periods := []map[string]any{}
	for i, action := range actions {
		if action != edits.BackfillLeaves {
			periods = append(periods, map[string]any{"logical_date": stamp(&plan.Parts[i].Period.Start)})
		}
	}
	if settings.Backwards {
		slices.Reverse(periods)
	}
	return collection("backfills", periods, len(periods)), nil
}
