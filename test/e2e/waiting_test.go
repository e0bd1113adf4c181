package e2e

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestAThousandSensorsWaitOnOneSlotThroughARestart(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from airflow.sensors.external_task import ExternalTaskSensor
with manual("child"):
    for n in range(1000):
        ExternalTaskSensor(task_id=f"wait{n}", external_dag_id="parent", external_task_id="load", mode="poke")
with manual("parent"):
    bash("load", "true")
`)
	run := s.Start("--parallelism", "1", "--paused-at-creation=false").Trigger("child", nil)
	s.AwaitValue("/api/v2"+run.Path()+"/taskInstances?state=deferred&limit=1", "1000", "total_entries")
	expectEqual(t, "slots in use", s.Get("/api/v2/pools/default_pool").At("occupied_slots").String(), "0")
	expectContains(t, run.Task("wait7").At("reason", "text").String(), "has not been triggered")

	s.Process.Kill()
	s.Start("--parallelism", "1")
	run.Mark("wait0", "skipped")
	s.Call("POST", "/api/v2/dags/parent/dagRuns", map[string]any{"logical_date": s.Get("/api/v2" + run.Path()).At("logical_date").String()})
	run.Await("success")
	expectContains(t, run.Log("wait999"), "load has succeeded")
	expectEqual(t, "attempts", len(run.Task("wait999").At("attempts").List()), 1)
}

func TestATriggerIsCheckedAgainstTheParams(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from airflow.models.param import Param
with manual("d", params={"rows": Param(5, type="integer", maximum=10), "table": Param(type="string", pattern="^(?!tmp)"), "note": None}):
    bash("a", "true")
`)
	s.Start().AwaitDAG("d")
	for want, conf := range map[string]map[string]any{`\"table\" has no default`: {}, "param rows: maximum: got 11, want 10": {"table": "t", "rows": 11}} {
		status, text := s.Try("POST", "/api/v2/dags/d/dagRuns", map[string]any{"logical_date": nil, "conf": conf})
		expectEqual(t, "the status", status, 400)
		expectContains(t, text, want)
	}
	s.Trigger("d", map[string]any{"table": "orders"}).Await("success")
}

func TestASubclassOfACronTimetableBuildsOnIt(t *testing.T) {
	t.Parallel()
	dags := harness.NewFolder(t)
	dags.WriteDAG("d.py", `
from airflow.timetables.base import DagRunInfo
from airflow.timetables.interval import CronDataIntervalTimetable
class Late(CronDataIntervalTimetable):
    def next_dagrun_info(self, **question):
        info = super().next_dagrun_info(**question)
        return DagRunInfo(run_after=info.run_after + timedelta(hours=2), data_interval=info.data_interval)
with DAG("d", schedule=Late("0 6 * * *", timezone="UTC"), start_date=datetime(2024, 3, 1)):
    bash("a", "true")
`)
	result := harness.Run(t, "dags", "next-execution", "d", "--dags-folder", dags.Path, "--after", "2024-03-05", "-o", "json")
	expectContains(t, result.Stdout+result.Stderr, "2024-03-04T06:00:00Z", "2024-03-05T08:00:00Z")
}
