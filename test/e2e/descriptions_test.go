package e2e

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestRenderedTasksKeepTheirFieldsAndLinks(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.Env = append(s.Env, "AIRFLOW_VAR_API_TOKEN=not-a-real-token")
	s.DAGs.WriteDAG("d.py", `
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sensors.external_task import ExternalTaskSensor
with manual("other"):
    BashOperator(task_id="t", bash_command="true")
with manual("d"):
    BashOperator(task_id="shell", bash_command="echo {{ 1 + 1 }} {{ var.value.api_token }}", env={"DB_PASSWORD": "not-a-real-password", "N": "{{ 3 }}"})
    TriggerDagRunOperator(task_id="trigger", trigger_dag_id="{{ 'other' }}", trigger_run_id="made")
    ExternalTaskSensor(task_id="wait", external_dag_id="{{ 'other' }}")
`)
	api := s.Start().API
	api.AwaitDAG("other")
	run := api.Trigger("d", nil)
	run.AwaitTask("shell", "success", "state")
	run.AwaitTask("trigger", "success", "state")
	run.AwaitTask("wait", "deferred", "state")

	tasks := "/api/v2/dags/d/dagRuns/" + run.Name + "/taskInstances/"
	shell := api.Get(tasks + "shell")
	expectEqual(t, "the command", shell.At("rendered_fields", "bash_command").String(), "echo 2 ***")
	expectEqual(t, "a plain variable", shell.At("rendered_fields", "env", "N").String(), "3")
	expectEqual(t, "a variable with a sensitive name", shell.At("rendered_fields", "env", "DB_PASSWORD").String(), "***")
	expectEqual(t, "the runtime", shell.At("runtime", "name").String(), "builtin")
	expectEqual(t, "the sensor's field", api.Get(tasks+"wait").At("rendered_fields", "external_dag_id").String(), "other")
	expectEqual(t, "the sensor's link", api.Get(tasks+"wait/links").At("extra_links", "External DAG").String(), "/dags/other")
	expectEqual(t, "the trigger's link", api.Get(tasks+"trigger/links").At("extra_links", "Triggered DAG").String(), "/dags/other/runs/made")
}
