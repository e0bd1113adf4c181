package python_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
)

// oneTask makes a DAG whose task t has this body.
func oneTask(t testing.TB, body string) string {
	t.Helper()
	return folder(t, header+"\nfrom airflow.exceptions import *\nwith DAG('d', schedule=None):\n  @task\n  def t(**context):\n    "+
		strings.ReplaceAll(strings.TrimSpace(body), "\n", "\n    ")+"\n  t()\n")
}

func TestATaskThatWasLoadedWithASitesExtensionsNeedsAirflow(t *testing.T) {
	h, output := &host{}, newLog()
	facts := taskContext("t")
	facts.Loading.Extensions = []string{"the secrets backend vault.Backend"}
	process, err := shared.StartTask(t.Context(), python.TaskRequest{Folder: oneTask(t, "return 1"), Context: facts, Host: h, Output: output})
	must(t, err)
	_, err = process.Wait()
	must(t, err)
	equal(t, "the result", h.result(), "")
	equal(t, "the state", h.reports[0].State, flow.Failed)
	contains(t, h.reports[0].Message, "cannot honour the secrets backend vault.Backend; install Airflow 2 in this task's image")
}

func TestOutcomes(t *testing.T) {
	for body, want := range map[string]flow.Report{
		"pass":                                {State: flow.Success},
		"sys.exit(0)":                         {State: flow.Success},
		"sys.exit(3)":                         {State: flow.Failed, Message: "SystemExit: sys.exit(3) was called"},
		"raise ValueError('a\\nb')":           {State: flow.Failed, Message: "ValueError: a b"},
		"raise AirflowSkipException('quiet')": {State: flow.Skipped, Message: "quiet"},
		"raise AirflowFailException('no')":    {State: flow.Failed, Message: "AirflowFailException: no", NoRetry: true},
		"return object()":                     {State: flow.Failed, Message: "TypeError: a value of type object cannot be an XCom, as it is not JSON serializable"},
	} {
		report, _ := new(host).run(t, oneTask(t, body), "t", want.State)
		equal(t, body, report.Message, want.Message)
		equal(t, body, report.NoRetry, want.NoRetry)
	}
	_, output := new(host).run(t, oneTask(t, "return 'x' * (5 << 20)"), "t", flow.Failed)
	contains(t, output, "the limit is 4194304")
}

func TestXComRoundTrip(t *testing.T) {
	root := folder(t, header+`
import dataclasses, decimal, pendulum
@dataclasses.dataclass
class Point: x: int
VALUES = {"tuple": (1, (2,)), "set": {3}, "decimal": decimal.Decimal("1.10"), "day": datetime.date(2024, 1, 1), "big": 2**70,
    "naive": datetime.datetime(2024, 1, 1), "zoned": pendulum.datetime(2024, 1, 1, tz="Asia/Tokyo"), "inf": float("inf"),
    "span": datetime.timedelta(hours=1), "point": Point(1)}
with DAG("d", schedule=None):
    @task
    def give() -> "dict[str, object]": return VALUES
    @task
    def take(whole, part):
        assert part == (1, (2,)), part
        assert whole == {**VALUES, "tuple": [1, [2]]} and whole["zoned"].timezone_name == "Asia/Tokyo", whole
        return part
    output = give()
    take(output, part=output["tuple"])
`)
	h := &host{}
	h.run(t, root, "give", flow.Success)
	h.run(t, root, "take", flow.Success)
	equal(t, "result", h.result(), "[1,[2]]")
}

func TestBranchesReportWhatToSkip(t *testing.T) {
	root := folder(t, header+`
from airflow.operators.latest_only import LatestOnlyOperator
from airflow.utils.task_group import TaskGroup
with DAG("d", schedule="@daily", start_date=datetime.datetime(2024, 1, 1)):
    with TaskGroup("group") as group: EmptyOperator(task_id="first")
    other, join, last = (EmptyOperator(task_id=name) for name in ("other", "join", "last"))
    group >> join >> last >> EmptyOperator(task_id="clean").as_teardown()
    task.branch(task_id="branch")(lambda: "group")() >> [group, other, join]
    task.branch(task_id="lost")(lambda: "nowhere")()
    task.short_circuit(task_id="stop")(lambda: 0)() >> join
    LatestOnlyOperator(task_id="latest") >> other
`)
	for taskID, want := range map[string][]string{"branch": {"other"}, "stop": {"join", "last"}, "latest": {"other"}} {
		report, _ := new(host).run(t, root, taskID, flow.Success)
		equal(t, taskID, report.Skips, want)
	}
	report, _ := new(host).run(t, root, "lost", flow.Failed)
	contains(t, report.Message, "'nowhere'")
}

func TestSensorsAndShellFromPython(t *testing.T) {
	root := folder(t, header+`
from airflow.sensors.base import PokeReturnValue
pokes = iter([False, False, PokeReturnValue(True, "found")])
with DAG("d", schedule=None, default_args={"poke_interval": 0.01}):
    task.sensor(task_id="found")(lambda: next(pokes))()
    task.sensor(task_id="late", timeout=0)(lambda: False)()
    task.sensor(task_id="soft", timeout=0, soft_fail=True)(lambda: False)()
    task.bash(task_id="shell")(lambda ds: "echo first; echo $AIRFLOW_CTX_TASK_ID {{ ds_nodash }} " + ds)()
    task.bash(task_id="skips")(lambda: "exit 99")()
`)
	h := &host{}
	h.run(t, root, "found", flow.Success)
	equal(t, "sensor's result", h.result(), `"found"`)
	report, _ := h.run(t, root, "late", flow.Failed)
	equal(t, "no retry", report.NoRetry, true)
	h.run(t, root, "soft", flow.Skipped)
	h.run(t, root, "shell", flow.Success)
	equal(t, "last line", h.result(), `"shell 20240301 2024-03-01"`)
	h.run(t, root, "skips", flow.Skipped)
}

func TestSecretsAreMaskedInTheLogAndTheReport(t *testing.T) {
	h := &host{variables: map[string]string{"token": "top\nsecret"}}
	report, output := h.run(t, oneTask(t, `
import logging
secret = Variable.get("token")
print("a", secret)
logging.getLogger("mine").info("b %s", secret)
for letter in secret: print(letter, end="", flush=True)
print(" c to", file=sys.stderr, end="")
raise ValueError(secret)`), "t", flow.Failed)
	contains(t, output, "a ***\n", "INFO - b ***\n*** c to", "Traceback", "ValueError: ***")
	equal(t, "message", report.Message, "ValueError: ***")
}

func TestVariablesAreWrittenAndAnOutageIsWaitedOut(t *testing.T) {
	h := &host{variables: map[string]string{"old": "1"}, failures: []error{errors.New("down"), errors.New("down")}}
	h.run(t, oneTask(t, `Variable.set("new", Variable.get("old", "missing")); Variable.delete("old")`), "t", flow.Success)
	equal(t, "variables", h.variables, map[string]string{"new": "1"})
}

func TestThreadsAndForksShareTheChannel(t *testing.T) {
	h := &host{variables: map[string]string{"a": "a", "b": "b"}}
	h.run(t, oneTask(t, `
from concurrent.futures import ThreadPoolExecutor
child = os.fork()
keys = ["a", "b"] * 50 if child else ["b", "a", "a"] * 30
right = list(ThreadPoolExecutor(4).map(Variable.get, keys)) == keys
if not child: os._exit(not right)
assert right and os.waitpid(child, 0)[1] == 0`), "t", flow.Success)
}

func TestATaskCanUseAProcessPoolAndCopyItself(t *testing.T) {
	h := &host{}
	h.run(t, oneTask(t, `
import copy, multiprocessing
with multiprocessing.get_context("fork").Pool(2) as pool:
    return copy.deepcopy(context["task"]).task_id, pool.map(abs, [-1, -2])`), "t", flow.Success)
	equal(t, "result", h.result(), `["t",[1,2]]`)
}

// A process pool ends its workers in this way, and then waits for them.
func TestATasksForkEndsAtSIGTERMWheneverItComes(t *testing.T) {
	h := &host{}
	h.run(t, oneTask(t, `
endings = set()
for pause in [0] * 20 + [0.05]:
    child = os.fork()
    if not child:
        signal.alarm(5)
        sum(range(10**15))
    time.sleep(pause)
    os.kill(child, signal.SIGTERM)
    endings.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    assert endings == {-signal.SIGTERM}, endings
return signal.SIGTERM in signal.pthread_sigmask(signal.SIG_BLOCK, [])`), "t", flow.Success)
	equal(t, "the task has SIGTERM blocked", h.result(), "false")
}

func TestSIGTERMCallsOnKillAndNeverSucceeds(t *testing.T) {
	root := folder(t, header+`
from airflow.models import BaseOperator
class Stubborn(BaseOperator):
    def execute(self, context):
        try:
            print("started")
            while True: time.sleep(0.05)  # Python misses a signal that comes just as a sleep begins.
        except BaseException:
            return "done"
    def on_kill(self): print("on_kill", Variable.get("job"))
with DAG("d", schedule=None): Stubborn(task_id="t")
`)
	h := &host{variables: map[string]string{"job": "7"}}
	process, output := h.start(t, shared, root, "t")
	output.await(t, "started")
	process.Signal(syscall.SIGTERM)
	exit, err := process.Wait()
	must(t, err)
	equal(t, "exit", exit, python.Exit{Code: 143})
	equal(t, "reports and XComs", len(h.reports)+len(h.xcoms), 0)
	contains(t, output.String(), "on_kill 7")
}

func TestATaskStoppedAtItsExecutionTimeoutSeesWhy(t *testing.T) {
	root := folder(t, header+`
from airflow.exceptions import AirflowTaskTimeout
def wait():
    try:
        print("started")
        while True: time.sleep(0.05)
    except AirflowTaskTimeout as error:
        print("caught:", error)
        raise
with DAG("d", schedule=None): task(wait, task_id="t", execution_timeout=datetime.timedelta(seconds=1))()
`)
	report, output := new(host).run(t, root, "t", flow.Failed)
	equal(t, "timed out", report.TimedOut, true)
	contains(t, output, "caught: the task ran longer than its execution_timeout of 0:00:01")
}

func TestHoldReachesSubprocessesWhichEndWithTheTask(t *testing.T) {
	released, lock, err := os.Pipe()
	must(t, err)
	defer func() { _ = released.Close() }()
	root := oneTask(t, `
import subprocess
subprocess.run([sys.executable, "-c", "import os\nfor fd in range(3, 64):\n try: os.write(fd, b'held')\n except OSError: pass"])
subprocess.Popen(["sleep", "600"])`)
	process, err := shared.StartTask(t.Context(), python.TaskRequest{Folder: root, Context: taskContext("t"), Host: &host{}, Lock: lock})
	must(t, errors.Join(err, lock.Close()))
	written, err := io.ReadAll(released)
	must(t, err)
	equal(t, "what the subprocess wrote", string(written), "held")
	exit, err := process.Wait()
	must(t, err)
	equal(t, "exit", exit, python.Exit{})
}

func BenchmarkTask(b *testing.B) {
	root := oneTask(b, "return context['ds']")
	for b.Loop() {
		process, err := shared.StartTask(b.Context(), python.TaskRequest{Folder: root, Context: taskContext("t"), Host: &host{}})
		must(b, err)
		_, err = process.Wait()
		must(b, err)
	}
}
