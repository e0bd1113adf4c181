package api

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

func (c *call) runStates(name string) []flow.State {
	return convert(c.choices(name, "queued", "running", "success", "failed"), func(state *string) flow.State { return flow.State(*state) })
}

var runOrigins = map[flow.RunType]string{flow.RunScheduled: "timetable", flow.RunBackfill: "backfill", flow.RunAssetTriggered: "asset"}

type runBody struct {
	Name          string          `json:"dag_run_id"`
	DAGID         string          `json:"dag_id"`
	DAGTitle      string          `json:"dag_display_name"`
	State         flow.State      `json:"state"`
	Type          flow.RunType    `json:"run_type"`
	LogicalDate   *string         `json:"logical_date"`
	IntervalStart *string         `json:"data_interval_start"`
	IntervalEnd   *string         `json:"data_interval_end"`
	RunAfter      *string         `json:"run_after"`
	QueuedAt      *string         `json:"queued_at"`
	StartedAt     *string         `json:"start_date"`
	EndedAt       *string         `json:"end_date"`
	Duration      *float64        `json:"duration"`
	LastDecision  null            `json:"last_scheduling_decision"`
	Origin        string          `json:"triggered_by"`
	User          *string         `json:"triggering_user_name"`
	Conf          json.RawMessage `json:"conf"`
	Note          *string         `json:"note"`
	Versions      []*versionBody  `json:"dag_versions"`
	BundleVersion *string         `json:"bundle_version"`
}

func newRunBody(run *rundb.Listed) runBody {
	return runBody{
		Name: run.Name, DAGID: run.DAGName, DAGTitle: run.DAGTitle, State: run.State, Type: run.Type,
		LogicalDate: stamp(run.LogicalDate), IntervalStart: stamp(run.IntervalStart), IntervalEnd: stamp(run.IntervalEnd),
		RunAfter: stamp(&run.RunAfter), QueuedAt: stamp(&run.QueuedAt), StartedAt: stamp(run.StartedAt), EndedAt: stamp(run.EndedAt),
		Duration: secondsBetween(run.StartedAt, run.EndedAt), Origin: cmp.Or(runOrigins[run.Type], "rest_api"), User: orNull(run.TriggeredBy),
		Conf: json.RawMessage(run.Conf), Note: orNull(run.Note), Versions: []*versionBody{versionOf(run)}, BundleVersion: orNull(run.Version.CommitHash),
	}
}

func versionOf(run *rundb.Listed) *versionBody {
	return newVersionBody(run.VersionID, &run.Version, run.DAGName, run.DAGTitle)
}

// run gives the run that the path names.
func (a *API) run(c *call) (*rundb.Listed, error) {
	return a.Store.Runs.Listed(c.ctx, c.r.PathValue("dag"), c.r.PathValue("run"))
}

func (a *API) getRun(c *call) (any, error) {
	run, err := a.run(c)
	if err != nil {
		return nil, err
	}
	return newRunBody(run), nil
}

func (a *API) listRuns(c *call) (any, error) {
	filter, err := a.runsOfPath(c)
	filter.NamePattern = c.pattern("run_id_pattern")
	filter.UserPattern = c.pattern("triggering_user_name_pattern")
	filter.States = c.runStates("state")
	filter.DAGNames = c.texts("dag_ids")
	filter.Updated = c.span("updated_at")
	filter.Types = c.choices("run_type", "scheduled", "manual", "backfill", "asset_triggered")
	filter.VersionNumbers = c.numbers("dag_version", 0)
	filter.RunAfter = c.span("run_after")
	filter.LogicalDate = c.span("logical_date")
	filter.Started = c.span("start_date")
	filter.Ended = c.span("end_date")
	page := c.page()
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	runs, total, err := a.Store.Runs.List(c.ctx, filter, page)
	return collection("dag_runs", convert(runs, newRunBody), total), err
}

func (a *API) triggerRun(c *call) (any, error) {
	var body struct {
		Name          string          `json:"dag_run_id"`
		LogicalDate   *string         `json:"logical_date"`
		IntervalStart *string         `json:"data_interval_start"`
		IntervalEnd   *string         `json:"data_interval_end"`
		RunAfter      *string         `json:"run_after"`
		Conf          json.RawMessage `json:"conf"`
		Note          string          `json:"note"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	if slices.Contains([]string{".", "..", every}, body.Name) {
		return nil, edge.BadField("body", "dag_run_id", "cannot be %q, which has another meaning in a URL", body.Name)
	}
	c.fail(checkObject("conf", body.Conf))
	trigger := flow.Trigger{
		Name: body.Name, LogicalDate: c.bodyTime("logical_date", body.LogicalDate), RunAfter: c.bodyTime("run_after", body.RunAfter),
		IntervalStart: c.bodyTime("data_interval_start", body.IntervalStart), IntervalEnd: c.bodyTime("data_interval_end", body.IntervalEnd),
		Conf: body.Conf, Note: body.Note, By: c.user,
	}
	if c.fault != nil {
		return nil, c.fault
	}
	made, err := ops.New(a.Store).Trigger(c.ctx, c.r.PathValue("dag"), trigger)
	if err != nil {
		return nil, err
	}
	c.r.SetPathValue("run", made.Name)
	return a.getRun(c)
}

func (a *API) patchRun(c *call) (any, error) {
	run, err := a.run(c)
	if err != nil {
		return nil, err
	}
	patch := struct {
		State flow.State `json:"state"`
		Note  *string    `json:"note"`
	}{Note: new(run.Note)}
	if err := c.decodePatch(&patch); err != nil {
		return nil, err
	}
	if !slices.Contains([]flow.State{flow.None, flow.Queued, flow.Success, flow.Failed}, patch.State) {
		return nil, edge.BadField("body", "state", "must be queued, success or failed, not %q", patch.State)
	}
	if note := valueOr(patch.Note, ""); note != run.Note {
		if err := a.Store.Runs.SetNote(c.ctx, run.ID, note); err != nil {
			return nil, err
		}
	}
	if patch.State != flow.None {
		if err := ops.New(a.Store).MarkRun(c.ctx, run.ID, patch.State, c.user); err != nil {
			return nil, err
		}
	}
	return a.getRun(c)
}

func (a *API) deleteRun(c *call) (any, error) {
	run, err := a.run(c)
	if err != nil {
		return nil, err
	}
	return noContent{}, a.Store.Retention.DeleteRun(c.ctx, run)
}

// runsOfPath selects the runs that the path names, in which ~ is every DAG or every run.
func (a *API) runsOfPath(c *call) (rundb.Filter, error) {
	dagName := unlessEvery(c.r.PathValue("dag"))
	runName := unlessEvery(c.r.PathValue("run"))
	switch {
	case dagName == "":
		return rundb.Filter{Name: runName}, nil
	case runName == "":
		dag, err := a.Store.DAGs.Get(c.ctx, dagName)
		if err != nil {
			return rundb.Filter{}, err
		}
		return rundb.Filter{DAGID: dag.ID}, nil
	}
	run, err := a.run(c)
	if err != nil {
		return rundb.Filter{}, err
	}
	return rundb.Filter{DAGID: run.DAGID, Name: run.Name}, nil
}
