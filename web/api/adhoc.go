package api

import (
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/ops"
)

type adHocRequest struct {
	Conf json.RawMessage `json:"conf"`
}

func adHocBody(c *call, run *flow.Run) map[string]any {
	return map[string]any{"dag_id": c.r.PathValue("dag"), "task_id": run.AdHocTask, "dag_run_id": run.Name, "logical_date": stamp(run.LogicalDate)}
}

// runAdHoc takes the period that the date names, or else the latest that is due.
func (a *API) runAdHoc(c *call) (any, error) {
	var body struct {
		adHocRequest
		Date string `json:"date"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	dag, err := a.Store.Snapshots.DAG(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	period, err := oncall.PeriodFor(dag, body.Date)
	if err != nil {
		return nil, err
	}
	trigger := flow.Trigger{LogicalDate: &period.Start, IntervalStart: &period.Start, IntervalEnd: &period.End, Conf: body.Conf, By: c.user}
	run, err := ops.New(a.Store).RunAdHoc(c.ctx, dag.Version.DAG.ID, c.r.PathValue("task"), trigger)
	if err != nil {
		return nil, err
	}
	return created{adHocBody(c, run)}, nil
}

func (a *API) startStream(c *call) (any, error) {
	var body adHocRequest
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	run, err := ops.New(a.Store).StartStream(c.ctx, c.r.PathValue("dag"), c.r.PathValue("task"), flow.Trigger{Conf: body.Conf, By: c.user})
	if err != nil {
		return nil, err
	}
	return created{adHocBody(c, run)}, nil
}

func (a *API) stopStream(c *call) (any, error) {
	dag, err := a.Store.DAGs.Get(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	run, err := ops.New(a.Store).StopStream(c.ctx, dag, c.r.PathValue("task"), c.user)
	if err != nil {
		return nil, err
	}
	return adHocBody(c, run), nil
}

func (a *API) listStreams(c *call) (any, error) {
	streams, err := a.Store.Instances.Streams(c.ctx)
	if err != nil {
		return nil, err
	}
	bodies, err := a.dated(c, streams)
	return collection("streams", bodies, len(bodies)), err
}
