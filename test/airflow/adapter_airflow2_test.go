//go:build cluster

package airflow_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/mailserver"
)

var oldest = python{"airflow-2.4", "2", "airflow", "2.4.3"}

// teamsSettings are those of a site whose Airflow has servers and a database of its own.
func teamsSettings(t *testing.T, database string) string {
	return withConfig(t, "[core]\nexecutor = CeleryExecutor\nenable_xcom_pickling = True\n[database]\n"+
		"sql_alchemy_conn = sqlite:///"+database+"\nsql_alchemy_engine_args = {\"pool_size\": 5}\n")
}

func TestAirflow2RunsOnAViewOfMedusa(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "team.db")
	s := airflow2.standalone(t, "airflow2", teamsSettings(t, database)).Start("--base-url", "http://127.0.0.1:1")
	s.Says("variables", "set", "colour", "teal")
	s.Says("connections", "add", "shop", "--conn-uri", "mysql://reader@db.example/sales")
	s.AwaitDAG("history")
	s.AwaitDAG("latest")
	s.Run("history", scheduled(4)).Await("success")
	s.Run("latest", scheduled(1)).Await("success")
	t.Run("queries", func(t *testing.T) { testQueries(t, s) })
	t.Run("refusals", func(t *testing.T) { testRefusals(t, s) })
	t.Run("rollbacks", func(t *testing.T) { testRollbacks(t, s) })
	t.Run("other DAGs", func(t *testing.T) { testOtherDAGs(t, s) })
	t.Run("mapping", func(t *testing.T) { testLazyMapping(t, s) })
	t.Run("tasks", func(t *testing.T) { testAirflow2Tasks(t, s) })
	t.Run("datasets", func(t *testing.T) { testDatasets(t, s) })
	if _, err := os.Stat(database); err == nil {
		t.Error("the team's database has been opened")
	}
}

func scheduled(day int) string { return "scheduled__2024-01-0" + strconv.Itoa(day) + "T00:00:00+00:00" }

func testQueries(t *testing.T, s *harness.Standalone) {
	expectResults(t, s.Run("history", scheduled(1)), map[string]string{"work": "2024-01-01 after None None None"})
	expectResults(t, s.Run("history", scheduled(4)), map[string]string{"work": "2024-01-04 after 2024-01-02 failed 2024-01-02"})
	// The last scheduled run is then not on the first page of runs.
	s.Call("PATCH", "/api/v2/dags/history", map[string]any{"is_paused": true})
	s.Call("POST", "/api/v2/dags/history/dagRuns", map[string]any{"logical_date": "2024-01-04T12:00:00Z", "dag_run_id": "by_hand"})

	run := s.Trigger("reads", nil)
	run.Await("success")
	answers := s.Get("/api/v2" + run.Path() + "/taskInstances/read/xcomEntries/return_value").At("value")
	for name, want := range map[string]string{
		"find": "[1,2,4]", "last": "4", "page": "[3,2]", "count": "2", "join": "[3]", "group": `[["failed",1],["success",3]]`,
		"subquery": "[4]", "raw": "2", "running": `["read"]`, "xcom": "2024-01-02", "xcoms": "3", "tags": `["sales"]`,
		"dag": `[true,true,"database.py"]`, "unknown": "", "cleared": "", "variables": `{"colour":"teal"}`,
		"hostname": "127.0.0.1",
	} {
		expectEqual(t, name, answers.At(name).String(), want)
	}
}

func testRefusals(t *testing.T, s *harness.Standalone) {
	run := s.Trigger("refusals", nil)
	run.Await("failed")
	for taskID, name := range map[string]string{
		"table": "the table slot_pool", "subquery": "the table log", "column": "task_instance.unixname",
		"attribute": "DagModel.schedule_interval", "listing": "listing DAGs", "dialect": "SELECT now()", "schema": "DROP TABLE",
		"pause": "dag.is_paused", "state": "history.work in the table task_instance", "purge": "history.work in the table xcom",
		"pickle": "enable_xcom_pickling", "conf": "dag_run.conf",
	} {
		expectStates(t, run, map[string]string{taskID: "failed"})
		expectContains(t, run.Task(taskID).At("attempts", -1, "message").String(), "Medusa does not support", name)
	}
}

func testRollbacks(t *testing.T, s *harness.Standalone) {
	run := s.Trigger("rollbacks", nil)
	run.AwaitTask("undoes", "success", "state")
	expectResults(t, run, map[string]string{"undoes": `["default_pool","before","before",null,null]`})
	run.Await("failed")
	expectStates(t, run, map[string]string{"commits": "success", "cannot_undo": "failed"})
	expectContains(t, run.Task("cannot_undo").At("attempts", -1, "message").String(), "rolling back", "the Variable colour")
}

func testOtherDAGs(t *testing.T, s *harness.Standalone) {
	run := s.Trigger("others", nil)
	run.Await("success")
	expectStates(t, run, map[string]string{"exists": "skipped", "of_run": "success", "of_group": "success"})
	expectEqual(t, "a run that was reset", s.Scratch.Read("child"), "ran\nran\n")
	for taskID, name := range map[string]string{"first": "Triggered DAG", "of_run": "External DAG"} {
		expectContains(t, instanceOf(s, run, taskID+"/links").At("extra_links", name).String(), "/dags/child")
	}
}

func testLazyMapping(t *testing.T, s *harness.Standalone) {
	run := s.Trigger("mapping", nil)
	run.Await("success")
	expectResults(t, run, map[string]string{
		"plain":   "a of 1; b of 1; c of 1",
		"zipped":  "('a', 1) of 1; ('b', 2) of 1",
		"chained": "1 of 0; 2 of 0; A of 1; B of 1; C of 1",
	})
}

func testAirflow2Tasks(t *testing.T, s *harness.Standalone) {
	mail := mailserver.Start(t, 0)
	s.Says("connections", "add", "smtp_default", "--conn-uri", mail.URI)
	run := s.Trigger("tasks", nil)
	run.Await("failed")
	expectStates(t, run, map[string]string{"ends": "success", "pokes": "success"})
	expectResults(t, run, map[string]string{"starts": "2024", "reads": "inf"})
	expectEqual(t, "another Python", run.XCom("elsewhere"), "teal own db.example Medusa does not support Airflow's database in a subprocess")
	expectContains(t, run.XCom("page"), "http://127.0.0.1:1/dags/tasks/runs/manual__", "/tasks/page")
	expectEqual(t, "the tries of a sensor that timed out", instanceOf(s, run, "expires").At("try_number").String(), "1")
	harness.Eventually(t, "the DAG's callback", func() bool { return s.Scratch.Read("summary") != "" })
	expectEqual(t, "the DAG's callback", s.Scratch.Read("summary"), "failed ['exits', 'expires', 'mails']\n")
	expectEqual(t, "the task's callback", s.Scratch.Read("exits"), "heard\n")
	harness.Eventually(t, "the mail", func() bool { return len(mail.Received()) > 0 })
	expectContains(t, mail.Received()[0], "team@example.com", "division by zero")
	expectContains(t, run.Log("shells_out"), "it is teal")
	harness.Eventually(t, "the callback of a missed SLA", func() bool { return s.Scratch.Read("missed") != "" })
	expectContains(t, s.Scratch.Read("missed"), "late work")
	expectStates(t, s.Run("latest", scheduled(1)), map[string]string{"after": "skipped"})
}

func testDatasets(t *testing.T, s *harness.Standalone) {
	const runs = "/api/v2/dags/consumer/dagRuns"
	for place := range 2 {
		s.Trigger("producer", map[string]any{"rows": place + 5}).Await("success")
		s.AwaitValue(runs, "success", "dag_runs", place, "state")
	}
	run := s.Run("consumer", s.Get(runs).At("dag_runs", 1, "dag_run_id").String())
	expectResults(t, run, map[string]string{"rows": `{"alias":6,"all":[5,6],"cause":["producer","success","daily"]}`})
}

func TestTheOldestAirflow2Works(t *testing.T) {
	t.Parallel()
	home := filepath.Join(t.TempDir(), "home")
	s := oldest.standalone(t, "airflow2.4", "AIRFLOW_HOME="+home).Start()
	s.AwaitDAG("oldest")
	if _, err := os.Stat(home); err == nil {
		t.Error("Airflow's home has been written to")
	}
	s.Says("variables", "set", "colour", "teal")
	run := s.Trigger("oldest", nil)
	run.Await("success")
	expectResults(t, run, map[string]string{
		"total": "12", "flaky": "once", "later": "resumed in try 1", "launch": "1", "elsewhere": "teal",
	})
	expectStates(t, run, map[string]string{"left": "success", "right": "skipped"})
	expectEqual(t, "the runtime", instanceOf(s, run, "total").At("runtime", "version").String(), oldest.release)
	expectEqual(t, "what the listener heard", s.Scratch.Read("flaky"), "running\nrunning\nsuccess\n")
}

func TestTheTrialTaskPassesOnAirflow2(t *testing.T) {
	const program = `import sys; sys.path.insert(0, "../../python")
from medusa_runtime.serve import choice, trial
choice.start(2).warm_up()
sys.exit(trial.run() or 0)`
	onEach(t, []python{airflow2, oldest}, func(t *testing.T, p python) {
		command := exec.Command(p.path(t), "-B", "-c", program)
		command.Env = append(os.Environ(), p.env(t)...)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
}
