package e2e

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestDeferringRunsTheTriggerAndResumes(t *testing.T) {
	t.Parallel()
	folder := harness.NewFolder(t)
	folder.WriteDAG("d.py", `
import asyncio
from airflow.sensors.base import BaseSensorOperator
from airflow.triggers.base import *
from airflow.triggers.temporal import TimeDeltaTrigger
class Gives(BaseTrigger):
    def __init__(self, *events): self.events = events
    async def run(self):
        for event in self.events:
            yield await event() if callable(event) else event
class Defers(BaseSensorOperator):
    def __init__(self, trigger, limit=None, **arguments):
        super().__init__(**arguments)
        self.trigger, self.limit = trigger, limit
    def execute(self, context): self.defer(trigger=self.trigger, method_name="again", kwargs={"n": 1}, timeout=self.limit)
    def again(self, context, event, n): self.defer(trigger=TimeDeltaTrigger(timedelta()), method_name="done", kwargs={"got": [event, n]})
    def done(self, context, event, got): return got
class Starts(Defers):
    start_from_trigger = True
    start_trigger_args = StartTriggerArgs("airflow.triggers.temporal.TimeDeltaTrigger", "done", {"delta": timedelta()}, {"got": "it"})
with manual("d"):
    Defers(task_id="twice", trigger=Gives(TriggerEvent("x")))
    Defers(task_id="ends", trigger=Gives(TaskSuccessEvent(xcoms={"return_value": 5})))
    Defers(task_id="skips", trigger=Gives(TaskSkippedEvent()))
    Defers(task_id="silent", trigger=Gives())
    Defers(task_id="late", trigger=Gives(lambda: asyncio.Event().wait()), limit=timedelta(milliseconds=1), soft_fail=True)
    Starts(task_id="starts", trigger=None)
`)
	expectEqual(t, "outcomes", outcomes(t, folder.Path, "d"), `ends -1 success 5
late -1 skipped null
silent -1 failed null
skips -1 skipped null
starts -1 success "it"
twice -1 success ["x",1]
`)
}

func TestASensorKeepsItsProcessUnlessLeavingIsSafe(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from airflow.sensors.base import BaseSensorOperator, PokeReturnValue
from airflow.sensors.filesystem import FileSensor
from airflow.sensors.python import PythonSensor
class Memory:
    pokes = 0
class Counts(BaseSensorOperator):
    memory = Memory()
    def poke(self, context):
        self.memory.pokes += 1
        return PokeReturnValue(self.memory.pokes == 3, self.memory.pokes)
starts = []
def remembers(ti):
    starts.append(ti.start_date)
    return PokeReturnValue(len(starts) == 3, len(set(starts)))
def third(ti):
    with open(os.environ["SCRATCH"] + "/pids", "a+") as pids:
        print(os.getpid(), ti.start_date, file=pids)
        pids.seek(0)
        pokes = set(pids)
    print("this is poke", len(pokes))
    return PokeReturnValue(len(pokes) == 3, ti.try_number)
late = iter([False, True])
with manual("d"):
    soon = dict(poke_interval=60, exponential_backoff=True, max_wait=0.01)
    Counts(task_id="counts", **soon)
    PythonSensor(task_id="remembers", python_callable=remembers, **soon)
    PythonSensor(task_id="leaves", python_callable=third, mode="reschedule", **soon)
    PythonSensor(task_id="late", python_callable=lambda: next(late), poke_interval=1, timeout=0.9)
    FileSensor(task_id="rests", filepath="/no/such/file")
`)
	s.Env = append(s.Env, "AIRFLOW_CONN_FS_DEFAULT=fs://")
	run := s.Start().Trigger("d", nil)
	for _, taskID := range []string{"counts", "remembers", "leaves", "late"} {
		run.AwaitTask(taskID, "success", "state")
	}
	expectEqual(t, "pokes in one process", run.XCom("counts"), "3")
	expectEqual(t, "start dates", run.XCom("remembers"), "1")
	expectEqual(t, "the try after two reschedules", run.XCom("leaves"), "1")
	everyPoke := []string{"this is poke 1", "this is poke 2", "this is poke 3"}
	expectContains(t, s.Says("tasks", "logs", "d", "leaves", run.Name), everyPoke...)
	expectContains(t, s.Get("/api/v2"+run.Path()+"/taskInstances/leaves/logs/1").String(), everyPoke...)
	run.AwaitTask("rests", "up_for_reschedule", "state")
}

func TestOneDAGTriggersAndAwaitsAnother(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
from airflow.utils.task_group import TaskGroup
with manual("child"), TaskGroup("g"):
    bash("t", "echo {{ dag_run.conf.word }}")
with manual("parent"):
    for day, (name, hook) in enumerate({"watched": None, "python": lambda context: None}.items(), 1):
        date = datetime(2024, 1, day, tzinfo=timezone.utc)
        start = dict(trigger_dag_id="child", trigger_run_id=name, execution_date=date, pre_execute=hook, poke_interval=0.05)
        wait = dict(external_dag_id="child", execution_date_fn=(lambda date: lambda _, ds: [date])(date), pre_execute=hook, poke_interval=0.05)
        (
            TriggerDagRunOperator(task_id=name, conf={"word": "{{ task.task_id }}"}, wait_for_completion=True, **start)
            >> [
                TriggerDagRunOperator(task_id=name + "_again", skip_when_already_exists=True, **start),
                ExternalTaskSensor(task_id=name + "_group", external_task_group_id="g", **wait),
                ExternalTaskSensor(task_id=name + "_run", **wait),
                ExternalTaskSensor(task_id=name + "_skip", external_task_id="g.t", allowed_states=["failed"], skipped_states=["success"], **wait),
                ExternalTaskSensor(task_id=name + "_typo", external_task_id="nope", check_existence=True, **wait),
            ]
        )
    ExternalTaskMarker(task_id="marker", external_dag_id="child", external_task_id="g.t")
`)
	s.Start("--paused-at-creation=false").AwaitDAG("child")
	run := s.Trigger("parent", nil)
	run.Await("failed")
	for _, name := range []string{"watched", "python"} {
		expectEqual(t, "the conf", s.Run("child", name).XCom("g.t"), name)
		for suffix, state := range map[string]string{"": "success", "_again": "skipped", "_group": "success", "_run": "success", "_skip": "skipped", "_typo": "failed"} {
			expectEqual(t, name+suffix, run.Task(name+suffix).At("state").String(), state)
		}
		expectEqual(t, "the run's id", s.Get("/api/v2"+run.Path()+"/taskInstances/"+name+"/xcomEntries/trigger_run_id").At("value").String(), name)
	}
	expectEqual(t, "the marker", run.Task("marker").At("state").String(), "success")
}
