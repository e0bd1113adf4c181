package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/backfilldb"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// defaultBackfillRuns is Airflow's.
const defaultBackfillRuns = 10

type backfillSettings struct {
	DAGID         string          `json:"dag_id"`
	FromDate      string          `json:"from_date"`
	ToDate        string          `json:"to_date"`
	Tasks         []string        `json:"tasks"`
	Isolated      bool            `json:"isolated"`
	Downstream    bool            `json:"downstream"`
	Reprocess     flow.Reprocess  `json:"reprocess_behavior"`
	Conf          json.RawMessage `json:"dag_run_conf"`
	MaxActiveRuns int             `json:"max_active_runs"`
	Backwards     bool            `json:"run_backwards"`
}

type backfillBody struct {
	ID int64 `json:"id"`
	backfillSettings
	// State is running, paused, cancelled, failed or success.
	State     string             `json:"state"`
	Runs      map[flow.State]int `json:"runs"`
	CreatedBy string             `json:"created_by"`
	CreatedAt *string            `json:"created_at"`
}

func newBackfillBody(b *backfilldb.Listed) backfillBody {
	state := "success"
	switch unfinished := b.Runs[flow.Queued]+b.Runs[flow.Running] > 0; {
	case unfinished && b.Paused:
		state = "paused"
	case unfinished:
		state = "running"
	case b.Cancelled:
		state = "cancelled"
	case b.Runs[flow.Failed] > 0:
		state = "failed"
	}
	return backfillBody{b.ID, backfillSettings{
		b.DAGName, b.FromDate, b.ToDate, orEmpty(b.Tasks), b.Isolated, b.Downstream, b.Reprocess, json.RawMessage(b.Conf), b.MaxActiveRuns, b.Backwards,
	}, state, b.Runs, b.CreatedBy, stamp(&b.CreatedAt)}
}

type partBody struct {
	DAGID       string               `json:"dag_id"`
	Date        string               `json:"date"`
	LogicalDate *string              `json:"logical_date"`
	Action      edits.BackfillAction `json:"action"`
	// Tasks is null when all are selected.
	Tasks []string `json:"tasks"`
}

func (s *backfillSettings) request(by string) (*flow.Backfill, error) {
	switch {
	case s.DAGID == "":
		return nil, missingField("dag_id")
	case s.FromDate == "":
		return nil, missingField("from_date")
	case s.ToDate == "":
		return nil, missingField("to_date")
	case s.Tasks != nil && len(s.Tasks) == 0:
		return nil, edge.BadField("body", "tasks", "names no task; leave it out to take them all")
	case s.MaxActiveRuns < 1 || s.MaxActiveRuns > flow.MaxBackfillRuns:
		return nil, edge.BadField("body", "max_active_runs", "must be from 1 to %d", flow.MaxBackfillRuns)
	case !slices.Contains([]flow.Reprocess{flow.ReprocessNone, flow.ReprocessFailed, flow.ReprocessCompleted}, s.Reprocess):
		return nil, edge.BadField("body", "reprocess_behavior", "must be none, failed or completed")
	}
	for field, date := range map[string]string{"from_date": s.FromDate, "to_date": s.ToDate} {
		if _, err := flow.ParseLocal(date, time.UTC); err != nil {
			return nil, edge.BadField("body", field, "is wrong: %v", err)
		}
	}
	if err := checkObject("dag_run_conf", s.Conf); err != nil {
		return nil, err
	}
	conf := string(s.Conf)
	if conf == "" || conf == "null" {
		conf = "{}"
	}
	return &flow.Backfill{
		FromDate: strings.TrimSpace(s.FromDate), ToDate: strings.TrimSpace(s.ToDate), Tasks: s.Tasks, Isolated: s.Isolated, Downstream: s.Downstream, Reprocess: s.Reprocess,
		Conf: conf, MaxActiveRuns: s.MaxActiveRuns, Backwards: s.Backwards, CreatedBy: by, CreatedAt: flow.Now(),
	}, nil
}

func (a *API) makeBackfill(c *call, settings *backfillSettings, dryRun bool) (*flow.Backfill, *oncall.BackfillPlan, []edits.BackfillAction, error) {
	request, err := settings.request(c.user)
	if err != nil {
		return nil, nil, nil, err
	}
	dag, err := a.Store.Snapshots.DAG(c.ctx, settings.DAGID)
	var all map[string]*flow.DAGSnapshot
	if err == nil && request.Downstream {
		all, err = a.liveDAGs(c.ctx)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	plan, err := oncall.PlanBackfill(c.ctx, a.Store, dag, all, request)
	if err != nil {
		return nil, nil, nil, err
	}
	actions, err := ops.New(a.Store).CreateBackfill(c.ctx, request, plan.Parts, dryRun)
	return request, plan, actions, err
}

func (a *API) createBackfill(c *call) (any, error) {
	body := struct {
		backfillSettings
		DryRun bool `json:"dry_run"`
	}{backfillSettings: backfillSettings{Reprocess: flow.ReprocessNone, MaxActiveRuns: defaultBackfillRuns}}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	request, plan, actions, err := a.makeBackfill(c, &body.backfillSettings, body.DryRun)
	if err != nil {
		return nil, err
	}
	if request.Isolated && request.Reprocess != flow.ReprocessNone {
		plan.Warnings = append(plan.Warnings, "an isolated backfill makes runs of its own, so reprocess_behavior has no effect")
	}
	parts := make([]partBody, len(plan.Parts))
	for i, part := range plan.Parts {
		version := part.DAG.Version
		parts[i] = partBody{version.DAG.ID, version.LocalDate(part.Period.Start), stamp(&part.Period.Start), actions[i], nil}
		if len(part.Selected) < len(version.Graph.Nodes) {
			parts[i].Tasks = slices.Sorted(maps.Keys(part.Selected))
		}
	}
	answer := map[string]any{"id": nil, "isolated": request.Isolated, "runs": parts, "warnings": orEmpty(plan.Warnings)}
	if body.DryRun {
		return answer, nil
	}
	answer["id"] = request.ID
	return created{answer}, nil
}

func (a *API) listBackfills(c *call) (any, error) {
	page := c.page()
	backfills, total, err := a.Store.Backfills.List(c.ctx, 0, page)
	return collection("backfills", convert(backfills, newBackfillBody), total), cmp.Or(c.fault, err)
}

func (a *API) backfill(c *call) (*backfilldb.Listed, error) {
	id := c.pathID("id")
	backfills, _, err := a.Store.Backfills.List(c.ctx, int64(id), paging.Page{Limit: 1})
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	return &backfills[0], nil
}

// getBackfill gives the instances too, unless they are not wanted.
func (a *API) getBackfill(c *call) (any, error) {
	wanted := valueOr(c.flag("task_instances"), true)
	backfill, err := a.backfill(c)
	if err != nil {
		return nil, err
	}
	var instances []instancedb.Listed
	if wanted {
		filter := instancedb.Filter{Runs: rundb.Filter{BackfillID: backfill.ID}}
		instances, _, err = a.Store.Instances.List(c.ctx, filter, paging.Page{Limit: flow.MaxBackfillInstances})
		if err != nil {
			return nil, err
		}
	}
	bodies, err := a.dated(c, instances)
	return struct {
		backfillBody
		Instances []datedBody `json:"task_instances"`
	}{newBackfillBody(backfill), bodies}, err
}

func (a *API) changeBackfill(change edits.BackfillChange) func(*call) (any, error) {
	return func(c *call) (any, error) {
		backfill, err := a.backfill(c)
		if err != nil {
			return nil, err
		}
		cleared, err := ops.New(a.Store).ChangeBackfill(c.ctx, backfill.ID, change, c.user)
		if err != nil {
			return nil, err
		}
		return a.datedEdit(c, cleared)
	}
}
