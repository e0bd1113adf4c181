package api

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
)

// datedBody is a task instance as the commands for a warehouse name it.
type datedBody struct {
	DAGID   string `json:"dag_id"`
	RunName string `json:"dag_run_id"`
	// Date is the logical date in the DAG's zone.
	Date  string `json:"date"`
	Owner string `json:"owner"`
	standingBody
}

func (a *API) dated(c *call, instances []instancedb.Listed) ([]datedBody, error) {
	bodies := make([]datedBody, len(instances))
	var version *flow.Version
	for i := range instances {
		instance, run := &instances[i], instances[i].Run
		if version == nil || version.ID != run.VersionID {
			var err error
			version, err = a.Store.Versions.Get(c.ctx, run.VersionID)
			if err != nil {
				return nil, err
			}
		}
		bodies[i] = datedBody{DAGID: run.DAGName, RunName: run.Name, standingBody: newStandingBody(instance)}
		if run.LogicalDate != nil {
			bodies[i].Date = version.LocalDate(*run.LogicalDate)
		}
		if instance.Task != nil {
			bodies[i].Owner = instance.Task.Owner
		}
	}
	return bodies, nil
}

func (a *API) datedEdit(c *call, instances []flow.Instance) (any, error) {
	listed, err := a.Store.Instances.Relist(c.ctx, instances)
	if err != nil {
		return nil, err
	}
	bodies, err := a.dated(c, listed)
	return collection("task_instances", bodies, len(bodies)), err
}

// clearAcross is Airflow's clearTaskInstances with local dates, which can follow edges into other DAGs.
func (a *API) clearAcross(c *call) (any, error) {
	body := struct {
		clearBody
		Date       string `json:"date"`
		AcrossDAGs bool   `json:"across_dags"`
	}{clearBody: clearBody{clearOptions: clearOptions{DryRun: true, Latest: true}, ResetRuns: true}}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	if body.Date != "" && (body.RunName != nil || body.StartDate != nil || body.EndDate != nil) {
		return nil, flow.Invalidf("give a date, a run id or a span of dates, and not several")
	}
	body.Downstream = body.Downstream || body.AcrossDAGs
	dag, err := a.Store.Snapshots.DAG(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	if body.Date != "" {
		named, err := oncall.Name(c.ctx, a.Store, dag, body.Date)
		if err != nil {
			return nil, err
		}
		body.StartDate = stamp(&named[0].Date)
		body.EndDate = stamp(&named[len(named)-1].Date)
	}
	cleared, err := a.clear(c, &body.clearBody, body.AcrossDAGs)
	if err != nil {
		return nil, err
	}
	return a.datedEdit(c, cleared)
}
