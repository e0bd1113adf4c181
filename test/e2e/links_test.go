package e2e

import (
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func linkedFile(id, parent, match string) string {
	return `
from medusa import Upstream
with DAG("` + id + `", schedule="@daily", start_date=datetime(2024, 3, 1), catchup=False):
    work = bash("work", "true")
    if "` + parent + `": Upstream("` + parent + `", "work", match="` + match + `") >> work
`
}

func TestAMergeThatClosesACycleIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("a.py", linkedFile("a", "", ""))
	s.DAGs.WriteDAG("b.py", linkedFile("b", "a", "latest"))
	s.Start("--paused-at-creation=false").AwaitValue("/api/v2/dags/~/dagRuns?state=success", "2", "total_entries")

	s.DAGs.WriteDAG("a.py", linkedFile("a", "b", "window"))
	s.AwaitValue("/api/v2/importErrors", "a.py", "import_errors", 0, "filename")
	checked := harness.Run(t, "dags", "check", "--dags-folder", s.DAGs.Path)
	expectEqual(t, "the check's status", checked.Status, 1)
	for _, text := range []string{s.Get("/api/v2/importErrors").At("import_errors", 0, "stack_trace").String(), checked.Stdout} {
		expectContains(t, text, "a cycle across DAGs", "a.work >> b.work")
	}
	s.Trigger("a", nil).Await("success")

	s.DAGs.WriteDAG("b.py", linkedFile("b", "a", "previous"))
	s.AwaitValue("/api/v2/importErrors", "0", "total_entries")
	expectContains(t, s.Says("plan", "--dag-id", "a"), "after b.work")
}

func TestAParentThatCannotComeIsSaidSo(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.Env = []string{"TEST_CLOCK=2024-03-06T12:00:00Z"}
	s.DAGs.WriteDAG("d.py", `
from medusa import Upstream
def daily(id, **more): return DAG(id, **{"schedule": "@daily", "start_date": datetime(2024, 3, 1), "catchup": False, **more})
with daily("asleep", is_paused_upon_creation=True): bash("t", "true")
with daily("weekly", schedule="@weekly", start_date=datetime(2024, 1, 1)): bash("t", "true")
with daily("late"): bash("t", "true")
with daily("child", catchup=True, start_date=datetime(2024, 3, 3), end_date=datetime(2024, 3, 3)):
    Upstream("nowhere", "t") >> bash("unknown", "true")
    Upstream("late", "t") >> bash("passed", "true")
    Upstream("late", "t", match="previous") >> bash("first", "true")
with daily("today"):
    Upstream("asleep", "t") >> bash("paused", "true")
    Upstream("weekly", "t", match="window") >> bash("empty", "true")
    bash("hog", 'until [ -e "$SCRATCH/go" ]; do sleep 0.05; done', pool="one", priority_weight=9)
    bash("pooled", "true", pool="one")
`)
	s.Start("--paused-at-creation=false").Call("POST", "/api/v2/pools", map[string]any{"name": "one", "slots": 1})
	why := s.AwaitSaying(words("why child"), `there is no DAG "nowhere"`, "└ late.t 03-03: its run was never scheduled")
	s.AwaitSucceeded(words("why child --task first"))
	s.AwaitSaying(words("why today"), "asleep.t 03-05: its run has not been made, and that DAG is paused", "empty: the window is empty",
		"is full (1 slots), held by:\n└ today.hog 03-05")
	expectContains(t, harness.Run(t, "dags", "check", "--dags-folder", s.DAGs.Path).Stdout, "unknown would never run")
	s.Says(words("backfill create late --from-date 2024-03-03 --to-date 2024-03-03 --wait")...)
	s.AwaitSucceeded(words("why child --task passed"))
	expectEqual(t, "trees", strings.Count(why, "due 03-04 00:00") >= 2, true)
	s.Scratch.Write("go", "")
}

func TestARerunKeepsItsParentsAndPassesOnStaleness(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.Env = []string{"TEST_CLOCK=2024-03-02T12:00:00Z"}
	const file = `
from medusa import Upstream
def daily(id, hour): return DAG(id, schedule=f"0 {hour} * * *", start_date=datetime(2024, 3, 1), is_paused_upon_creation=False)
with daily("a", HOUR): bash("t", 'until [ ! -e "$SCRATCH/slow" ]; do sleep 0.05; done')
with daily("b", 5): Upstream("a", "t") >> bash("t", "true")
with daily("c", 6): Upstream("b", "t") >> bash("t", "true", pool="later")
`
	s.DAGs.WriteDAG("d.py", "HOUR = 1"+file)
	s.Start().AwaitDAG("c")
	s.AwaitSaying(words("why c"), `no pool "later"`)
	s.DAGs.WriteDAG("d.py", "HOUR = 2"+file)
	s.AwaitValue("/api/v2/dags/a", "0 2 * * *", "timetable_summary")
	s.Scratch.Write("slow", "")
	s.Says(words("tasks clear a 2024-03-01 --yes")...)
	s.Says(words("pools set later 1 x")...)
	s.AwaitSaying(words("why c 2024-03-01"), "stale")
	s.Says(words("tasks clear a 2024-03-01 --across-dags --yes")...)
	s.AwaitSaying(words("why c 2024-03-01"), "a.t 03-01: running")
	s.Scratch.Remove("slow")
	expectEqual(t, "in the end", s.AwaitSucceeded(words("why c 2024-03-01")), "c 03-01: succeeded\n")
}

func TestADeadlockAndAStuckRunAreNamed(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.Env = []string{"TEST_CLOCK=2024-03-02T03:10:00Z"}
	s.DAGs.WriteDAG("d.py", `
from medusa import Upstream
def dag(id, schedule, **more): return DAG(id, schedule=schedule, start_date=datetime(2024, 3, 1), **more)
with dag("daily", "30 2 * * *"): Upstream("hourly", "t") >> bash("t", "true")
with dag("hourly", "@hourly"): Upstream("daily", "t", match="previous") >> bash("t", "true")
with dag("stuck", "@daily", max_active_runs=1): bash("t", "true")
`)
	s.Start().AwaitDAG("stuck")
	s.Says(words("tasks hold stuck t 2024-03-01")...)
	for _, id := range []string{"daily", "hourly", "stuck"} {
		s.Says("dags", "unpause", id)
	}
	s.AwaitSaying(words("why daily"), "DEADLOCK")
	s.AwaitSaying(words("plan --dag-id daily,stuck"), "waits for itself", "stuck is at its max_active_runs")
}

func TestWhyFollowsAPastAndARunLimit(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
with DAG("d", schedule="@daily", start_date=datetime(2024, 3, 1), max_active_runs=2):
    bash("sum", "echo no input; exit 4", depends_on_past=True, retries=1, retry_delay=timedelta(hours=1))
`)
	s.Start("--paused-at-creation=false").AwaitDAG("d")
	s.AwaitSaying(words("why d 2024-03-02"),
		"waiting for its previous period\n└ d.sum 03-01: try 1 failed, exit 4; it will be tried again at", "\n  no input\n")
	s.AwaitSaying(words("why d 2024-03-03"), "its run is due, but the DAG is at its limit of 2 active runs", "├ d.sum 03-01")
}

func TestAnIsolatedBackfillKeepsItsEffectsToItself(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from airflow.datasets import Dataset
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sensors.external_task import ExternalTaskSensor
with DAG("d", schedule="@daily", start_date=datetime(2024, 3, 1), end_date=datetime(2024, 3, 1)):
    @task
    def shards(): return ["a", "b"]
    @task(outlets=[Dataset("x://y")])
    def load(shard): print(shard, file=open(os.environ["SCRATCH"] + "/ledger", "a"))
    load.expand(shard=shards()) >> TriggerDagRunOperator(
        task_id="start", trigger_dag_id="other", trigger_run_id="for_{{ ds }}", reset_dag_run=True, wait_for_completion=True)
    class Own(ExternalTaskSensor):
        def poke(self, context): return super().poke(context) or "scheduled" in context["run_id"]
    Own(task_id="own", external_dag_id="other", poke_interval=0.1)
with manual("other"): bash("t", 'until [ ! -e "$SCRATCH/hold" ]; do sleep 0.05; done')
with DAG("reader", schedule=[Dataset("x://y")], start_date=datetime(2024, 1, 1)): bash("t", "true")
`)
	s.Start("--paused-at-creation=false").Run("d", "scheduled__2024-03-01T00:00:00+00:00").Await("success")
	s.AwaitValue("/api/v2/dags/~/dagRuns?state=queued&state=running", "0", "total_entries")
	const everything = "/api/v2/dags/~/dagRuns/~/taskInstances?order_by=id"
	before := s.Get(everything).String()
	takeCalls(s)

	s.Scratch.Write("hold", "")
	s.Says(words("backfill create d --from-date 2024-03-01 --to-date 2024-03-01 --tasks load,start,own")...)
	s.AwaitSaying(words("backfill show 1"), " t running")
	s.Says(words("backfill cancel 1")...)
	s.AwaitSaying(words("backfill list"), "cancelled")
	s.Scratch.Remove("hold")
	s.Says(words("backfill retry 1")...)
	s.AwaitSaying(words("backfill list"), "success 2 of 2")
	expectEqual(t, "shards that it read from history", len(words(takeCalls(s))), 2)
	expectEqual(t, "history", s.Get(everything).String(), before)
}

func TestAStreamIsRestartedUntilItIsStopped(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from medusa import streaming
with manual("d"):
    streaming(bash("tail", 'echo up; [ -e "$SCRATCH/steady" ] && exec sleep 600; touch "$SCRATCH/steady"'))
    bash("batch", "true")
`)
	run := s.Start().Trigger("d", nil)
	run.Await("success")
	expectEqual(t, "instances of a run", s.Get("/api/v2"+run.Path()+"/taskInstances").At("total_entries").String(), "1")
	s.Says(words("streams start d tail")...)
	s.AwaitSaying(words("streams list"), "running 2")
	expectContains(t, s.Medusa(words("streams start d tail")...).Stderr, "running already")
	s.Process.Stop()
	s.Start().AwaitSaying(words("streams list"), "running 3")
	s.Says(words("streams stop d tail")...)
	expectEqual(t, "streams", s.Get("/api/medusa/v1/streams").At("total_entries").String(), "0")
	harness.Eventually(t, "a new start", func() bool { return s.Medusa(words("streams start d tail")...).Status == 0 })
}

func TestAFileThatIsRenamedAndBrokenKeepsItsDAG(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("one.py", linkedFile("one", "", ""))
	s.Start().AwaitDAG("one")
	s.DAGs.WriteDAG("uno.py", linkedFile("one", "", "")+"oops(")
	s.DAGs.Remove("one.py")
	s.AwaitValue("/api/v2/importErrors", "2", "total_entries")
	s.Trigger("one", nil).Await("success")
	s.DAGs.WriteDAG("uno.py", linkedFile("one", "", ""))
	s.AwaitValue("/api/v2/importErrors", "0", "total_entries")
	s.AwaitValue("/api/v2/dags/one", "uno.py", "fileloc")
}
