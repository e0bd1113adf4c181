package e2e

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestCallbacksComeBeforeRetriesAndDownstreamTasks(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from airflow.operators.empty import EmptyOperator
from airflow.sensors.time_delta import TimeDeltaSensor
class MyError(Exception): pass
def note(context, text):
    with open(os.environ["SCRATCH"] + "/" + context["ti"].task_id, "a") as file:
        print(text, end=";", file=file)
def count_rows(context):
    while not os.path.exists(os.environ["SCRATCH"] + "/go"):
        time.sleep(0.01)
    context["ti"].xcom_push("rows", 12)
def slowly(context):
    time.sleep(0.3)
    note(context, f"callback {isinstance(context['exception'], MyError)} {getattr(context['task'], 'handle', None)}")
def flaky(**context):
    note(context, "try")
    context["task"].handle = 7
    if context["ti"].try_number == 1:
        raise MyError()
with manual("d"):
    counted = dict(on_success_callback=count_rows)
    parents = [
        task(task_id="python", **counted)(lambda: None)().operator,
        bash("shell", "true", **counted),
        EmptyOperator(task_id="empty", **counted),
        TimeDeltaSensor(task_id="sensor", delta=timedelta(0), **counted),
    ]
    for parent in parents:
        parent >> bash("after_" + parent.task_id, "echo rows={{ ti.xcom_pull(task_ids='%s', key='rows') }}" % parent.task_id)
    retried = dict(retries=1, retry_delay=0, on_retry_callback=slowly)
    task(task_id="flaky_python", **retried)(flaky)()
    bash("flaky_shell", 'printf "try;" >>"$SCRATCH/flaky_shell"; test {{ ti.try_number }} = 2', **retried)
`)
	run := s.Start().Trigger("d", nil)
	for _, taskID := range []string{"shell", "sensor"} {
		run.AwaitTask(taskID, "callback", "reason", "code")
	}
	s.AwaitSaying([]string{"why", "d"}, "on_success_callback")
	s.Scratch.Write("go", "")
	run.Await("success")
	for _, parent := range []string{"python", "shell", "empty", "sensor"} {
		expectEqual(t, "after "+parent, run.XCom("after_"+parent), "rows=12")
	}
	expectEqual(t, "the Python task", s.Scratch.Read("flaky_python"), "try;callback True 7;try;")
	expectEqual(t, "the shell task", s.Scratch.Read("flaky_shell"), "try;callback False None;try;")
}

func TestAClearDoesNotWaitForAHungCallback(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
def hang(context):
    while not os.path.exists(os.environ["SCRATCH"] + "/go"):
        time.sleep(0.01)
with manual("d"):
    bash("a", "test {{ ti.try_number }} = 2", on_failure_callback=hang)
`)
	run := s.Start().Trigger("d", nil)
	run.AwaitTask("a", "callback", "reason", "code")
	run.Clear("a")
	run.Await("success")
	s.Scratch.Write("go", "")
}

func TestTeardownsRunAfterARunIsMarked(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
with manual("d"):
    create, later = bash("create", "true"), bash("later", "true")
    delete = bash("delete", 'until [ -e "$SCRATCH/{{ dag_run.conf.state }}" ]; do sleep 0.01; done; echo deleted')
    work = bash("work", 'trap "sleep 1; touch \\"$SCRATCH/stopped-{{ dag_run.conf.state }}\\"; exit 1" TERM; echo working; sleep 120 & wait')
    create >> work >> delete.as_teardown(setups=create)
    work >> later >> bash("undo_later", "echo undone").as_teardown(setups=later)
`)
	s.Start()
	for state, undoLater := range map[string]string{"failed": "skipped", "success": "success"} {
		run := s.Trigger("d", map[string]any{"state": state})
		run.AwaitLog("work", "working")
		s.Call("PATCH", "/api/v2"+run.Path(), map[string]any{"state": state})
		run.AwaitTask("delete", "running", "state")
		expectEqual(t, "the work has stopped", s.Scratch.Has("stopped-"+state), true)
		expectEqual(t, "the run", s.Get("/api/v2"+run.Path()).At("state").String(), "running")
		s.Scratch.Write(state, "")
		run.Await(state)
		expectEqual(t, "the teardown's output", run.XCom("delete"), "deleted")
		expectEqual(t, "the teardown of a setup that never ran", run.Task("undo_later").At("state").String(), undoLater)
	}
}
