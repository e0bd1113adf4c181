package e2e

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestAssetEventsReachTheirConsumers(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.Write("three.py", `
from airflow.sdk import DAG, Asset, AssetAlias, Metadata, asset, task
alias = AssetAlias("latest")
@asset(schedule=None, uri="s3://sales/orders/")
def orders(self):
    yield Metadata(self, {"rows": 12})
    return "done"
@asset.multi(schedule=orders, outlets=[alias])
def summary(orders, context):
    event = context["inlet_events"][orders][-1]
    extra = {"of": orders.uri, **event.extra, "result": event.source_task_instance.xcom_pull()}
    context["outlet_events"][alias].add(Asset("file:///summary"), extra)
with DAG("three", schedule=alias & Asset.ref(name="orders")):
    @task
    def read(triggering_asset_events, dag_run):
        return f"{dag_run.run_type.value} {sorted(triggering_asset_events[alias][0].extra.items())}"
    read()
`)
	s.DAGs.WriteDAG("two.py", `
from airflow import Dataset
with DAG("two", schedule=[Dataset("s3://sales/orders")], start_date=datetime(2024, 1, 1)):
    bash("read", "echo {{ dag_run.run_type }} {{ triggering_dataset_events | first }} {{ (triggering_dataset_events.values() | first | first).source_dag_run.dag_id }}")
`)
	s.Start("--paused-at-creation=false").AwaitDAG("two")
	s.Trigger("orders", nil).Await("success")
	for dagID, want := range map[string]string{
		"three": "asset_triggered [('of', 's3://sales/orders'), ('result', 'done'), ('rows', 12)]",
		"two":   "dataset_triggered s3://sales/orders orders",
	} {
		runs := "/api/v2/dags/" + dagID + "/dagRuns"
		s.AwaitValue(runs, "1", "total_entries")
		run := s.Run(dagID, s.Get(runs).At("dag_runs", 0, "dag_run_id").String())
		run.Await("success")
		expectEqual(t, dagID, run.XCom("read"), want)
	}
}

func TestACustomTimetableMakesRuns(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
class Workdays(Timetable):
    def infer_manual_data_interval(self, run_after): return DataInterval(run_after.subtract(days=1), run_after)
    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        start = last_automated_data_interval.end if last_automated_data_interval else restriction.earliest
        while start.weekday() > 4: start = start.add(days=1)
        return DagRunInfo.interval(start, start.add(days=1)) if start <= restriction.latest else None
with DAG("d", timetable=Workdays(), start_date=datetime(2024, 3, 1), end_date=datetime(2024, 3, 4)):
    bash("t", "echo {{ ds }} {{ data_interval_end | ds }} {{ dag.timetable.summary }}")
with DAG("cron", schedule="0 6 * * 1-5", start_date=datetime(2024, 3, 4), end_date=datetime(2024, 3, 5)):
    bash("t", "echo {{ dag.previous_schedule(logical_date) | ts }} {{ dag.following_schedule(logical_date) | ts }}")
`)
	s.Start("--paused-at-creation=false")
	monday := s.Run("d", "scheduled__2024-03-04T00:00:00+00:00")
	cron := s.Run("cron", "scheduled__2024-03-04T06:00:00+00:00")
	monday.Await("success")
	expectEqual(t, "Monday", monday.XCom("t"), "2024-03-04 2024-03-05 Workdays")
	expectEqual(t, "runs", s.Get("/api/v2/dags/d/dagRuns").At("total_entries").String(), "2")
	cron.Await("success")
	expectEqual(t, "the neighbours of a date", cron.XCom("t"), "2024-03-01T06:00:00+00:00 2024-03-05T06:00:00+00:00")
}
