//go:build cluster

package cluster

import (
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/browser"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/mailserver"
	"github.com/medusa-scheduler/medusa/test/servers"
)

const linkedDAGs = `
from airflow.datasets import Dataset
from airflow.operators.email import EmailOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
orders = Dataset("s3://lake/orders")
def tell(context): print("told of", context["exception"], context["ti"].map_index)
with manual("parent", default_args=ARGS):
    @task
    def shards(): return ["a", "b", "c"]
    @task(retries=1, retry_delay=0, on_retry_callback=tell, email=["team@example.com"], map_index_template="{{ task.op_kwargs.shard }}")
    def load(shard, ti=None):
        if (shard, ti.try_number) == ("b", 1): raise ValueError("<b>late</b>")
        return shard * 2
    @task(outlets=[orders])
    def join(parts): return "".join(parts)
    joined = join(load.expand(shard=shards()))
    joined >> ExternalTaskMarker(task_id="marker", external_dag_id="child", external_task_id="wait")
    TriggerDagRunOperator(task_id="start", trigger_dag_id="child", logical_date="{{ logical_date }}", wait_for_completion=True)
with manual("child", default_args=ARGS):
    ExternalTaskSensor(task_id="wait", external_dag_id="parent", external_task_id="join") >> bash("after", "true")
with DAG("reader", schedule=[orders], start_date=datetime(2024, 1, 1), default_args=ARGS):
    EmailOperator(task_id="mail", to=["nobody@example.com"], subject="lost", html_content="") >> EmailOperator(
        task_id="report", to="boss@example.com", subject="Orders",
        html_content="{{ triggering_dataset_events['s3://lake/orders'][0].source_task_id }} is done")
`

func TestMappingWaitsAssetsCallbacksAndMailOnEachDatabase(t *testing.T) {
	for name, database := range map[string]string{"MySQL": servers.MySQL, "MariaDB": servers.MariaDB} {
		t.Run(name, func(t *testing.T) {
			s, post := newSite(t, database), mailserver.Start(t, 1)
			s.settings = append(s.settings, "AIRFLOW_CONN_SMTP_DEFAULT="+post.URI)
			s.writeDAG("linked.py", linkedDAGs)
			s.scheduler("--base-url", "https://medusa.example.com/")
			s.processWorker()
			s.AwaitDAG("reader")
			run := s.Trigger("parent", nil)
			run.Await("success")
			expectEqual(t, "the joined parts", run.XCom("join"), "aabbcc")
			harness.Eventually(t, "the outbox to empty", func() bool { return len(post.Received()) >= 2 && s.count("SELECT COUNT(*) FROM outbox") == 0 })
			mails := slices.Sorted(slices.Values(post.Received()))
			expectEqual(t, "mails", len(mails), 2)
			expectContains(t, mails[0], "boss@example.com\n", "join is done")
			expectContains(t, mails[1], "team@example.com\n", "parent.load[1] failed and will be retried", "&lt;b&gt;late", "https://medusa.example.com/dags/parent?")

			load := run.Path() + "/taskInstances/load"
			expectEqual(t, "the label", s.Get("/api/v2"+load+"/listMapped").At("task_instances", 1, "rendered_map_index").String(), "b")
			expectEqual(t, "the first try", s.Get("/api/v2"+load+"/1/tries/1").At("state").String(), "failed")
			_, log := s.Try("GET", "/api/medusa/v1"+load+"/log?map_index=1&try_number=1", nil)
			expectContains(t, log, "told of <b>late</b> 1")

			cleared := s.Call("POST", "/api/v2/dags/parent/clearTaskInstances", map[string]any{
				"dry_run": false, "only_failed": false, "dag_run_id": run.Name, "task_ids": []any{[]any{"load", 2}}, "include_downstream": true,
			})
			var titles []string
			for _, instance := range cleared.At("task_instances").List() {
				titles = append(titles, instance.At("task_id").String()+instance.At("rendered_map_index").String())
			}
			slices.Sort(titles)
			expectEqual(t, "what the marker reaches", strings.Join(titles, " "), "after join loadc marker wait")
			child := s.Run("child", run.XComOf("start", "trigger_run_id"))
			child.AwaitTask("after", "success", "attempts", 1, "state")
			s.AwaitValue("/api/v2/dags/reader/dagRuns", "2", "total_entries")
		})
	}
}

func TestAMappedInstanceInAPodIsRetriedFromABrowser(t *testing.T) {
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", `
def tell(context): print("the callback saw", context["ti"].state)
with manual("d", default_args=ARGS, on_failure_callback=tell):
    @task.sensor(mode="reschedule", poke_interval=1)
    def ready(ti=None): return ti.pokes > 0
    @task(on_failure_callback=tell)
    def each(n, ti=None):
        if (n, ti.try_number) == (1, 1): raise ValueError("no rows")
    ready() >> each.expand(n=[0, 1])
`)
	s.scheduler()
	s.podWorker(s.queue, namespace, pythonImage)
	run := s.Trigger("d", nil)
	run.Await("failed")
	expectEqual(t, "the sensor's tries", run.Task("ready").At("try_number").String(), "1")

	b := browser.Open(t, s.URL+"/dags/d", harness.Password)
	b.Click(`tr[data-task="each"] td[data-state="failed"]`)
	b.Sees("#mapped-panel", "each[1] ValueError: no rows")
	b.Click("#instances li:nth-child(2) a")
	b.Sees("#log-text", "no rows")
	b.Sees("#log-text", "the callback saw")
	b.Click("#rerun")
	b.Sees("#dialog-body", "each[1]")
	b.Click("#confirm")
	b.Sees(`#task-panel[data-status="success"]`, "each[1]")
	run.Await("success")
	s.AwaitValue("/api/medusa/v1"+run.Path(), "success", "callbacks", 0, "state")
	expectEqual(t, "the other instance's tries", s.Get("/api/v2"+run.Path()+"/taskInstances/each/0").At("try_number").String(), "1")
	awaitNoJobs(t, namespace)
}
