//go:build cluster

package airflow_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestAllThatDAGsUseWorksOnRealAirflow(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		s := p.standalone(t, "features").Start("--ignore-images")
		s.AwaitDAG("data")
		t.Run("XCom, mapping and branching", func(t *testing.T) { testData(t, s) })
		t.Run("settings, fields, links and scripts", func(t *testing.T) { testSettings(t, s, p) })
		t.Run("sensors and deferring", func(t *testing.T) { testWaits(t, s) })
		t.Run("failures and callbacks", func(t *testing.T) { testEndings(t, s) })
		t.Run("stopping", func(t *testing.T) { testStopping(t, s) })
		t.Run("assets and other runs", func(t *testing.T) { testOtherRuns(t, s) })
		t.Run("timetables and Upstream", func(t *testing.T) { testSchedules(t, s, p) })
	})
}

func testData(t *testing.T, s *harness.Standalone) {
	run := s.Trigger("data", nil)
	run.Await("success")
	expectResults(t, run, map[string]string{"total": "12", "group_total": "12", "types": `["tuple","date","set"]`, "typed": `["2024-03-05",["a"]]`})
	expectStates(t, run, map[string]string{"gated": "skipped", "left": "success", "right": "skipped"})
	var kept []string
	for _, instance := range s.Get("/api/v2" + run.Path() + "/taskInstances/each.kept/listMapped").At("task_instances").List() {
		kept = append(kept, instance.At("state").String())
	}
	expectEqual(t, "the instances after a mapped branch", strings.Join(kept, " "), "success skipped success")
	expectEqual(t, "a sibling's value", s.Get("/api/v2"+run.Path()+"/taskInstances/each.kept/xcomEntries/return_value?map_index=2").At("value").String(), "7")
	expectEqual(t, "the label", instanceOf(s, run, "double/1").At("rendered_map_index").String(), "n1")
	expectEqual(t, "a mapped command", instanceOf(s, run, "shells/2").At("rendered_fields", "bash_command").String(), "echo shell 3")
}

func testSettings(t *testing.T, s *harness.Standalone, p python) {
	s.Says("connections", "add", "shop", "--conn-uri", "mysql://reader:top-s3cret@db.example/sales?region=eu")
	s.Says("variables", "set", "colour", "teal")
	run := s.Trigger("settings", nil)
	run.Await("success")
	expectResults(t, run, map[string]string{
		"region": "eu", "get": "by a task", "elsewhere": "teal", "job": "settings",
		"beside": "script of file", "usual": "script of image", "decorated": "script of python",
	})
	submit := instanceOf(s, run, "submit")
	expectEqual(t, "the fields", submit.At("rendered_fields").String(), `{"job":"job-True","options":{"login":"***"}}`)
	expectEqual(t, "the link", instanceOf(s, run, "submit/links").At("extra_links", "Console").String(), "https://console.example/job-True/submit")
	expectContains(t, run.Log("submit"), "from a child ***", "printed ***")
	expectContains(t, s.Says("dags", "details", run.DAGID), "airflow "+p.release)
	expectContains(t, s.Says("tasks", "show", run.DAGID, "submit", run.Name), "runtime: airflow "+p.release)
	for _, taskID := range []string{"submit", "get", "usual"} {
		expectEqual(t, "the runtime of "+taskID, instanceOf(s, run, taskID).At("runtime").String(), `{"name":"airflow","version":"`+p.release+`"}`)
	}
}

func testWaits(t *testing.T, s *harness.Standalone) {
	run := s.Trigger("waits", nil)
	run.Await("failed")
	expectStates(t, run, map[string]string{"later": "success", "never": "failed", "poke": "success", "soft": "skipped", "delta": "success"})
	expectResults(t, run, map[string]string{"later": "resumed anew=True"})
	expectEqual(t, "the tries of a sensor", instanceOf(s, run, "poke").At("try_number").String(), "1")
	if log := run.Log("delta"); strings.Contains(log, "Checking") {
		t.Errorf("a time sensor has run in Python:\n%s", log)
	}
}

func heard(s *harness.Standalone) string {
	lines := strings.Split(strings.TrimSpace(s.Scratch.Read("heard")), "\n")
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func testEndings(t *testing.T, s *harness.Standalone) {
	run := s.Trigger("endings", nil)
	run.Await("failed")
	harness.Eventually(t, "every callback", func() bool { return strings.Count(heard(s), ";") >= 4 })
	expectEqual(t, "the callbacks", heard(s),
		"dag task_failure; failure dies AirflowException; failure raises NoRows; failure shell AirflowException; retry raises NoRows")
	expectResults(t, run, map[string]string{"reads": "rows=12"})
	expectEqual(t, "the cause", run.Task("slow").At("attempts", -1, "cause").String(), "timed_out")
	expectEqual(t, "on_kill", s.Scratch.Read("killed"), "slow\n")
	expectStates(t, run, map[string]string{"swallows": "failed"})
	expectContains(t, run.Task("swallows").At("attempts", -1, "message").String(), "the limit is")
}

func testStopping(t *testing.T, s *harness.Standalone) {
	s.Scratch.Write("heard", "")
	run := s.Trigger("stopped", nil)
	run.AwaitLog("work", "working")
	run.Mark("work", "failed")
	harness.Eventually(t, "on_kill", func() bool { return strings.Contains(s.Scratch.Read("killed"), "work") })
	run.AwaitTask("work", "stopped", "attempts", 0, "cause")
	expectEqual(t, "the exit status", run.Task("work").At("attempts", 0, "exit_code").String(), "143")
}

func testOtherRuns(t *testing.T, s *harness.Standalone) {
	s.Trigger("producer", nil).Await("success")
	s.AwaitValue("/api/v2/dags/consumer/dagRuns", "success", "dag_runs", 0, "state")
	first := func(dagID string) harness.DAGRun {
		return s.Run(dagID, s.Get("/api/v2/dags/"+dagID+"/dagRuns").At("dag_runs", 0, "dag_run_id").String())
	}
	expectResults(t, first("consumer"), map[string]string{"rows": `[{"rows":12}]`})
	expectResults(t, first("child"), map[string]string{"day": "producer"})

	run := s.Trigger("reader", nil)
	run.Await("success")
	expectResults(t, run, map[string]string{"states": `{"day":"success"}`})
}

func testSchedules(t *testing.T, s *harness.Standalone, p python) {
	next := decode(t, p.run(t, nil, "dags", "next-execution", "fridays", "-n", "2", "--dags-folder", s.DAGs.Path, "-o", "json"))
	expectEqual(t, "the second Friday", next.At("runs", 1, "logical_date").String(), "2024-01-12T00:00:00Z")
	run := s.Trigger("linked", nil)
	for _, taskID := range []string{"first", "group.inner"} {
		harness.Eventually(t, taskID+" to wait for its Upstream", func() bool { return strings.Contains(run.Task(taskID).String(), "fridays") })
	}
}

func TestTheAPISaysWhetherADAGRendersNativeObjects(t *testing.T) {
	onEveryRuntime(t, func(t *testing.T, p python) {
		s := p.standalone(t, "")
		s.DAGs.Write("d.py", `
# Airflow DAGs.
from names import *
with manual("native", render_template_as_native_obj=True):
    EmptyOperator(task_id="t")
with manual("plain"):
    EmptyOperator(task_id="t")
`)
		s.Start()
		for dagID, want := range map[string]string{"native": "true", "plain": "false"} {
			s.AwaitDAG(dagID)
			expectEqual(t, dagID, s.Get("/api/v2/dags/"+dagID+"/details").At("render_template_as_native_obj").String(), want)
		}
	})
}
