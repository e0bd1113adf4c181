//go:build cluster

package airflow_test

import (
	"testing"
)

const assetPrelude = `
from names import *
if IS_3:
    from airflow.sdk import AssetAlias
else:
    from airflow.datasets import DatasetAlias as AssetAlias
ORDERS = Asset("test://sales/orders")
`

func TestATaskGetsEveryEventOfALongHistory(t *testing.T) {
	onEveryRuntime(t, func(t *testing.T, p python) {
		s := p.standalone(t, "")
		s.DAGs.Write("d.py", assetPrelude+`
# In Airflow 2.10.0 an alias takes only one event from a task.
ALIASES = [AssetAlias("daily" if IS_3 else f"daily{number}") for number in range(10_001)]
with manual("d"):
    @task(outlets=ALIASES[:1] if IS_3 else ALIASES)
    def write(outlet_events):
        for number, alias in enumerate(ALIASES):
            outlet_events[alias].add(ORDERS, extra={"n": number})

    @task(inlets=[ORDERS])
    def read(inlet_events):
        numbers = [event.extra["n"] for event in inlet_events[ORDERS]]
        return [len(numbers), sum(numbers), numbers[0], inlet_events[ORDERS][-1].extra["n"]]

    write() >> read()
`)
		run := s.Start().Trigger("d", nil)
		run.Await("success")
		expectResults(t, run, map[string]string{"read": "[10001,50005000,0,10000]"})
	})
}

func TestAnEventNamesTheRunsThatItMade(t *testing.T) {
	onEveryRuntime(t, func(t *testing.T, p python) {
		s := p.standalone(t, "")
		s.DAGs.Write("d.py", assetPrelude+`
with manual("producer"):
    task(lambda: None, task_id="write", outlets=[ORDERS])()

with manual("consumer", schedule=[ORDERS]):
    EmptyOperator(task_id="use")

with manual("reader"):
    @task(inlets=[ORDERS])
    def read(inlet_events):
        runs = inlet_events[ORDERS][-1].created_dagruns
        return " ".join(f"{run.dag_id} {run.run_id} {run.state} {run.start_date <= run.end_date}" for run in runs)

    read()
`)
		const runs = "/api/v2/dags/consumer/dagRuns"
		s.Start().Trigger("producer", nil).Await("success")
		s.AwaitValue(runs, "success", "dag_runs", 0, "state")
		run := s.Trigger("reader", nil)
		if p == airflow2 {
			run.Await("failed")
			expectContains(t, run.Log("read"), "Medusa does not support", "created_dagruns")
			return
		}
		run.Await("success")
		made := s.Get(runs).At("dag_runs", 0, "dag_run_id").String()
		expectResults(t, run, map[string]string{"read": "consumer " + made + " success True"})
	})
}
