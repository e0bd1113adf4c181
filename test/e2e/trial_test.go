package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

// localShell runs commands that need no server, on a folder of DAG files. The files' note() leaves a word in a file.
type localShell struct {
	t                 *testing.T
	dags, notes, temp harness.Folder
}

func newLocalShell(t *testing.T, dags string) localShell {
	t.Parallel()
	d := localShell{t: t, dags: harness.NewFolder(t), notes: harness.NewFolder(t), temp: harness.FolderAt(t, t.TempDir())}
	d.notes.Write("notes", "")
	d.dags.WriteDAG("d.py", `
import os, subprocess
from datetime import datetime, timedelta
from airflow.decorators import task
from airflow.models.param import Param
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
def note(word):
    with open(os.environ["NOTES"] + "/notes", "a") as file: file.write(word + " ")
`+dags)
	return d
}

func (d localShell) run(words string, more ...string) harness.Result {
	d.t.Helper()
	settings := []string{"NOTES=" + d.notes.Path, "TMPDIR=" + d.temp.Path, "MEDUSA_DAGS_FOLDER=" + d.dags.Path}
	return harness.Run(d.t, slices.Concat(settings, strings.Fields(words), more)...)
}

// try expects a report as the only thing on stdout, and gives "task index state tries result" for each instance.
func (d localShell) try(status int, words string, more ...string) (string, harness.Result) {
	d.t.Helper()
	result := d.run(words, append(more, "-o", "json")...)
	var report harness.JSON
	err := json.Unmarshal([]byte(result.Stdout), &report.Value)
	if err != nil || result.Status != status || report.At("error").Value != nil {
		d.t.Fatalf("medusa %s: %v: %+v", words, err, result)
	}
	var lines []string
	for _, instance := range report.At("task_instances").List() {
		value, _ := json.Marshal(instance.At("xcom", "return_value").Value)
		lines = append(lines, fmt.Sprintf("%s %s %s %s %s", instance.At("task_id"), instance.At("map_index"), instance.At("state"),
			instance.At("try_number"), value))
	}
	return strings.Join(lines, "\n"), result
}

func (d localShell) refuses(want, words string, more ...string) {
	d.t.Helper()
	result := d.run(words, more...)
	if !failsWith(result, want) || result.Stdout != "" {
		d.t.Errorf("medusa %s %s gives %+v, want an error with %q", words, more, result, want)
	}
}

func TestTasksTestRunsOneTaskWhateverItDependsOn(t *testing.T) {
	d := newLocalShell(t, `
with DAG("d", schedule="@daily", start_date=datetime(2020, 1, 1), catchup=True, max_active_runs=0, max_active_tasks=0,
         is_paused_upon_creation=True, on_success_callback=lambda context: note("dag")):
    @task
    def parent(): note("parent"); return 1
    @task(depends_on_past=True, pool="absent", pool_slots=9, start_date=datetime(2025, 1, 1), max_active_tis_per_dag=0,
          on_success_callback=lambda context: note("callback"))
    def middle(given, ds=None): note("middle"); print("said by the task"); return [given, ds]
    @task
    def child(): note("child")
    middle(parent()) >> child()
`)
	got, result := d.try(0, "tasks test d middle 2024-03-01")
	expectEqual(t, "instances", got, `middle -1 success 1 [null,"2024-03-01"]`)
	expectEqual(t, "what ran", d.notes.Read("notes"), "middle callback ")
	expectContains(t, result.Stderr, "said by the task")
	if left, err := os.ReadDir(d.temp.Path); err != nil || len(left) > 0 {
		t.Errorf("it left %v behind (%v)", left, err)
	}
}

func TestTasksTestFailsWithoutRetrying(t *testing.T) {
	d := newLocalShell(t, `
with manual("d", on_failure_callback=lambda context: note("dag")):
    bash("a", "exit 3", retries=5, retry_delay=timedelta(0), on_failure_callback=lambda context: note("failed"),
         on_retry_callback=lambda context: note("retry")) >> bash("b", "true", trigger_rule="all_done")
    bash("skips", "exit 99")
`)
	got, _ := d.try(1, "tasks test d a")
	expectEqual(t, "instances", got, "a -1 failed 1 null")
	expectEqual(t, "callbacks", d.notes.Read("notes"), "failed ")

	skipped := d.run("tasks test d skips")
	expectEqual(t, "a skipped task's exit status", skipped.Status, 0)
	expectContains(t, skipped.Stdout, "d skips: skipped")
}

func TestTasksTestTakesParamsAndEnvironment(t *testing.T) {
	d := newLocalShell(t, `
with manual("d", params={"rows": Param(1, type="integer"), "day": "sunday"}):
    bash("a", "echo " + os.environ.get("WORD", "") + " $WORD $AIRFLOW_TEST_MODE {{ var.value.get('zone', '') }} {{ params.rows }} {{ params.day }} {{ params.own }}",
         params={"own": "old"})
    bash("b", 'echo ran {{ params.rows }} >> "$NOTES/notes"')
`)
	got, _ := d.try(0, "AIRFLOW__CORE__DAG_RUN_CONF_OVERRIDES_PARAMS=False tasks test d a", "-c", `{"rows": 2, "day": "monday"}`,
		"-t", `{"rows": 3, "own": "new"}`, "--env-vars", `{"WORD": "hi", "AIRFLOW_VAR_ZONE": "eu"}`)
	expectEqual(t, "instances", got, `a -1 success 1 "hi hi True eu 3 monday new"`)

	expectContains(t, d.run("tasks test d b -n -t", `{"rows": 7}`).Stdout, "echo ran 7")
	expectEqual(t, "what a dry run ran", d.notes.Read("notes"), "")

	d.refuses("param rows", "tasks test d a -t", `{"rows": "many"}`)
	d.refuses("--task-params must be a JSON object", "tasks test d a -t hunter2")
	d.refuses("--env-vars must be a JSON object", "tasks test d a --env-vars", `["hunter2"]`)
	d.refuses(`"PORT": its value must be a string`, "tasks test d a --env-vars", `{"PORT": 80}`)
	d.refuses("never reach a task", "tasks test d a --env-vars", `{"MEDUSA_X": "hunter2"}`)
	d.refuses(`no task "c"`, "tasks test d c")
}

func TestTasksTestRunsTheChosenInstanceOfAMappedTask(t *testing.T) {
	d := newLocalShell(t, `
with manual("d"):
    @task
    def source(): note("source"); return ["x"]
    @task
    def each(word): note(word); return word
    each.expand(word=["a", "b", "c"])
    each.override(task_id="later").expand(word=source())
`)
	got, _ := d.try(0, "tasks test d each --map-index 1")
	expectEqual(t, "one instance", got, `each 1 success 1 "b"`)
	d.refuses(`"each" has 3 instances`, "tasks test d each --map-index 3")
	d.refuses("is not mapped", "tasks test d source --map-index 0")
	d.refuses("mapped over the output of source", "tasks test d later --map-index 0")
	expectEqual(t, "what ran", d.notes.Read("notes"), "b ")

	got, _ = d.try(0, "tasks test d each")
	expectEqual(t, "all instances", got, "each 0 success 1 \"a\"\neach 1 success 1 \"b\"\neach 2 success 1 \"c\"")
}

func TestTasksTestStartsNoRunThatItsTaskTriggers(t *testing.T) {
	d := newLocalShell(t, `
with manual("other"):
    task(lambda: note("other"), task_id="a")()
with manual("d"):
    TriggerDagRunOperator(task_id="other", trigger_dag_id="other")
    TriggerDagRunOperator(task_id="again", trigger_dag_id="d")
    TriggerDagRunOperator(task_id="waits", trigger_dag_id="other", wait_for_completion=True)
`)
	for _, taskID := range []string{"other", "again"} {
		got, _ := d.try(0, "tasks test d "+taskID)
		expectContains(t, got, taskID+" -1 success 1")
	}
	d.refuses("use `medusa dags test d`", "tasks test d waits")
	expectEqual(t, "what ran", d.notes.Read("notes"), "")
}

func TestATrialKeepsVariablesForItsLengthAndStdoutForItsReport(t *testing.T) {
	d := newLocalShell(t, `
def shout(*_):
    print("noise", flush=True); os.write(1, b"noise\n"); subprocess.run(["echo", "noise"])
shout()
Variable.get("colour", default_var="none")  # The answer at load must not stand in for the later ones.
with manual("d", on_success_callback=shout):
    @task(on_success_callback=shout)
    def sets():
        shout()
        before = Variable.get("colour", default_var="none")
        Variable.set("colour", "red")
        return before + " " + Variable.get("colour")
    @task
    def reads(): return Variable.get("colour", default_var="none")
    bash("before", "echo {{ var.value.get('colour', 'none') }}") >> sets() >> reads() >> bash("renders", "echo {{ var.value.colour }}")
`)
	got, result := d.try(0, "dags test d")
	expectContains(t, got, `before -1 success 1 "none"`, `sets -1 success 1 "none red"`, `reads -1 success 1 "red"`, `renders -1 success 1 "red"`)
	expectContains(t, result.Stderr, "noise")
	got, _ = d.try(0, "tasks test d sets --log-level debug --log-format json")
	expectEqual(t, "the task alone", got, `sets -1 success 1 "none red"`)
	got, _ = d.try(0, "tasks test d reads")
	expectEqual(t, "the next command", got, `reads -1 success 1 "none"`)
}

func TestDagsTestSaysThatATaskWaitsForAnUpstream(t *testing.T) {
	t.Parallel()
	dags := harness.NewFolder(t)
	dags.WriteDAG("d.py", "from medusa import Upstream\nwith DAG('d', schedule='@daily', start_date=datetime(2024, 1, 1)): Upstream('other') >> bash('a', 'true')")
	harness.Start(t, "dags", "test", "d", "2024-03-01", "--dags-folder", dags.Path).Await("a: .*other.*medusa tasks test d a")
}
