package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestAScheduledRunsTemplates(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	const dates = `start_date=pendulum.datetime(2024, 3, 9, tz="America/New_York"), end_date=pendulum.datetime(2024, 3, 10, 12)`
	s.DAGs.WriteDAG("two.py", `
import pendulum
with DAG("two", schedule="0 6 * * *", `+dates+`):
    bash("shell", "echo {{ ds }} {{ data_interval_start | ts }} {{ data_interval_end | ts }} {{ prev_ds }} {{ next_ds }} {{ dag_run.run_type }}")
    @task(depends_on_past=True)
    def python(ti=None, execution_date=None):
        return [execution_date.isoformat(), ti.xcom_pull(key="return_value", task_ids="python", include_prior_dates=True) is not None]
    python()
`)
	s.DAGs.Write("three.py", `
import pendulum
from airflow.sdk import DAG
from airflow.providers.standard.operators.bash import BashOperator
with DAG("three", schedule="0 6 * * *", catchup=True, `+dates+`):
    BashOperator(task_id="shell", bash_command="echo {{ ds }} {{ data_interval_start | ts }} {{ data_interval_end | ts }} $AIRFLOW_CTX_DAG_RUN_ID")
`)
	s.Start("--paused-at-creation=false")

	first := s.Run("two", "scheduled__2024-03-09T11:00:00+00:00")
	second := s.Run("two", "scheduled__2024-03-10T10:00:00+00:00")
	first.Await("success")
	second.Await("success")
	expectEqual(t, "the day the clocks change", first.XCom("shell"),
		"2024-03-09 2024-03-09T11:00:00+00:00 2024-03-10T10:00:00+00:00 2024-03-08 2024-03-10 scheduled")
	expectContains(t, first.XCom("python"), "2024-03-09T11:00:00+00:00", "alse]")
	expectContains(t, second.XCom("python"), "2024-03-10T10:00:00+00:00", "rue]")

	run := s.Run("three", second.Name)
	run.Await("success")
	expectEqual(t, "Airflow 3", run.XCom("shell"), "2024-03-10 2024-03-10T10:00:00+00:00 2024-03-10T10:00:00+00:00 "+run.Name)
	expectEqual(t, "runs up to the end date", s.Get("/api/v2/dags/~/dagRuns").At("total_entries").String(), "4")
}

const awaitGo = `echo started; until [ -e "$SCRATCH/go" ]; do sleep 0.05; done`

func TestEachWaitSaysWhy(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
with manual("d", max_active_runs=1):
    bash("slow", '`+awaitGo+`') >> bash("after", "true")
    bash("pooled", "true", pool="reports")
    bash("flaky", "false", retries=1, retry_delay=timedelta(hours=1))
`)
	run := s.Start().Trigger("d", nil)
	run.AwaitLog("slow", "started")
	for taskID, code := range map[string]string{"after": "upstream", "pooled": "pool", "flaky": "retry"} {
		run.AwaitTask(taskID, code, "reason", "code")
	}
	s.Trigger("d", nil).AwaitTask("slow", "run_limit", "reason", "code")

	s.Call("POST", "/api/v2/pools", map[string]any{"name": "reports", "slots": 1})
	run.AwaitTask("pooled", "success", "state")
	s.Call("PATCH", "/api/v2/dags/d", map[string]any{"is_paused": true})
	run.AwaitTask("after", "paused", "reason", "code")
	s.Scratch.Write("go", "")
	s.Call("PATCH", "/api/v2/dags/d", map[string]any{"is_paused": false})
	run.Mark("flaky", "success")
	run.Await("success")
}

func TestStoppingAndClearingARunningTask(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
with manual("d"):
    bash("work", """
        trap 'sleep 0.3; echo end {{ ti.try_number }} >> "$SCRATCH/events"; exit 0' TERM
        echo start {{ ti.try_number }} >> "$SCRATCH/events"; echo try {{ ti.try_number }} {{ dag_run.conf.who }}
        sleep 600 & wait""", retries=3) >> bash("after", "true")
`)
	run := s.Start().Trigger("d", map[string]any{"who": "ada"})
	run.AwaitLog("work", "try 1 ada")
	run.Clear("work")
	run.AwaitLog("work", "try 2 ada")
	run.Mark("work", "failed")
	run.Await("failed")
	run.AwaitTask("work", "stopped", "attempts", -1, "cause")
	expectEqual(t, "tries never overlap", s.Scratch.Read("events"), "start 1\nend 1\nstart 2\nend 2\n")
	expectEqual(t, "exit 0 on SIGTERM is no success", run.Task("after").At("state").String(), "upstream_failed")
}

func TestFailuresRecordTheirCause(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
with manual("d"):
    bash("exits", "seq 300000; echo no such table; exit 3")
    bash("hangs", "trap '' TERM; sleep 600", execution_timeout=timedelta(seconds=0.2))
    bash("template", "echo {{ nonsense }}")
    bash("image", "kjob --image etl:1 --script 'echo hi'")
    bash("secret", "echo {{ var.value.api_key }}; echo $MEDUSA_ADMIN_PASSWORD; exit 1")
    task(lambda: 1 / 0, task_id="raises")()
    task(lambda: os._exit(0), task_id="vanishes")()
`)
	s.Start().Call("POST", "/api/v2/variables", map[string]any{"key": "api_key", "value": "hunter2"})
	run := s.Trigger("d", nil)
	run.Await("failed")
	for taskID, want := range map[string][]string{
		"exits":    {`"cause":"exit_code"`, `"exit_code":3`, `300000\nno such table"`},
		"hangs":    {`"cause":"timed_out"`},
		"template": {`"cause":"template"`, "nonsense"},
		"image":    {`"cause":"could_not_start"`, "--runner kubernetes", "--ignore-images"},
		"secret":   {`"last_lines":"***"`},
		"raises":   {`"cause":"exception"`, "ZeroDivisionError"},
		"vanishes": {`"state":"failed"`, "before the task had finished"},
	} {
		expectContains(t, run.Task(taskID).At("attempts", 0).String(), want...)
	}
	expectContains(t, run.Log("template"), "nonsense")
	if lines := strings.Split(run.Log("exits"), "\n"); len(lines) != 300_003 || lines[199_999] != "200000" {
		t.Errorf("a log of several pieces came back as %d lines", len(lines))
	}
}

func TestTheExamplesRun(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	examples, err := filepath.Abs("../../dags")
	if err != nil {
		t.Fatal(err)
	}
	s.Start("--dags-folder", examples, "--ignore-images")
	for _, dagID := range []string{"hello", "in_its_own_image", "regions"} {
		s.Trigger(dagID, nil).Await("success")
	}
	s.AwaitValue("/api/v2/dags/orders/dagRuns?state=success", "7", "total_entries")
	run := s.Run("retry_me", "scheduled__2024-01-01T00:00:00+00:00")
	run.Await("failed")
	run.Clear("load")
	run.Await("success")
	expectEqual(t, "the XCom of the retry", run.XCom("publish"), "Published: Loaded 1200 rows")
	expectEqual(t, "examples that this test runs", s.Get("/api/v2/dags").At("total_entries").String(), "6")
	s.AwaitValue("/api/v2/dags/regions_report/dagRuns", "success", "dag_runs", 0, "state")
	report := s.Run("regions_report", s.Get("/api/v2/dags/regions_report/dagRuns").At("dag_runs", 0, "dag_run_id").String())
	expectEqual(t, "what the asset's event carried", report.XCom("announce"), "1800 sales")
	s.Trigger("regions_report", nil).Await("success")
	expectEqual(t, "errors", s.Get("/api/v2/importErrors").At("total_entries").String(), "0")
}
