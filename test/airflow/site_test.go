//go:build cluster

package airflow_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

const vault = "AIRFLOW__SECRETS__BACKEND=backends.Vault"

// withConfig writes an airflow.cfg, and gives the variable that names it.
func withConfig(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "airflow.cfg")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return "AIRFLOW_CONFIG=" + path
}

func TestASitesBackendsPoliciesAndSettingsTakeEffect(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		config := withConfig(t, "[team]\nname = sales\n[scheduler]\nmax_tis_per_query = 7\n")
		s := p.standalone(t, "site", vault, config, "AIRFLOW__CORE__DEFAULT_TASK_EXECUTION_TIMEOUT=5").Start()
		sleeper, run := s.Trigger("sleeper", nil), s.Trigger("extended", nil)
		run.Await("success")
		expectResults(t, run, map[string]string{"schema": "prod", "host": "db.example", "macro": "QUIET", "setting": "sales"})
		expectContains(t, run.Log("template"), "prod ***")
		// Had the scheduler rendered the template, it would have asked too.
		expectEqual(t, "the questions to the backend", s.Scratch.Read("asked"), "schema\nschema\n")
		expectEqual(t, "the log of a plain shell task", strings.SplitN(run.Log("plain"), "\n", 2)[0], "plain")
		expectEqual(t, "the owner", s.Get("/api/v2/dags/extended").At("owners").String(), `["policy"]`)

		s.AwaitValue("/api/v2/importErrors", "1", "total_entries")
		expectContains(t, s.Get("/api/v2/importErrors").String(), "that tag is not allowed here")
		expectEqual(t, "the DAG that the policy skips", s.Get("/api/v2/dags/draft").At("dag_id").String(), "")
		sleeper.Await("failed")
		expectEqual(t, "the cause", sleeper.Task("sleep").At("attempts", 0, "cause").String(), "timed_out")

		// A merged policy applies at once, and to the files that have not changed.
		config2 := harness.FolderAt(t, filepath.Join(s.DAGs.Path, "../config"))
		config2.Write("airflow_local_settings.py", strings.ReplaceAll(config2.Read("airflow_local_settings.py"), `"policy"`, `"merged"`))
		s.AwaitValue("/api/v2/dags/extended", `["merged"]`, "owners")

		for _, name := range []string{"[scheduler] max_tis_per_query", "task_instance_mutation_hook", "appbuilder_menu_items"} {
			if count := strings.Count(s.Process.Output(), name); count != 1 {
				t.Errorf("%s is reported %d times", name, count)
			}
		}
	})
}

func TestListenersAndAnXComBackendSeeEveryTask(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		env := []string{vault, "AUDIT=1", "AIRFLOW__TEAM__NAME=sales", "AIRFLOW__CORE__XCOM_BACKEND=backends.Files"}
		s := p.standalone(t, "site", env...).Start("--ignore-images")
		s.Trigger("extended", nil).Await("success")
		succeeded := strings.Fields(s.Scratch.Read("succeeded"))
		slices.Sort(succeeded)
		expectEqual(t, "what the listener heard", strings.Join(succeeded, " "), "delta host macro plain schema setting template")

		run := s.Trigger("stored", nil)
		run.Await("success")
		expectEqual(t, "the values", s.Scratch.Read("joined"), "ABcd\n")
		expectContains(t, run.XCom("listed"), "xcom-")

		report := p.run(t, env, "dags", "check", "--dags-folder", s.DAGs.Path).Stdout
		expectContains(t, report, "Airflow "+p.release, "listeners do not hear of it")
		if count := strings.Count(report, "on_dag_run_success"); count != 1 {
			t.Errorf("the hook is reported %d times in:\n%s", count, report)
		}
	})
}

func TestAVariableThatAFileSetsWhileLoadingIsStored(t *testing.T) {
	onEveryRuntime(t, func(t *testing.T, p python) {
		s := p.standalone(t, "")
		s.DAGs.Write("cached.py", `# An Airflow DAG that keeps its costly work in a Variable.
from names import *
models = Variable.get("models", None)
if models is None:
    record("computed", "once")
    models = "a b"
    Variable.set("models", models)
with manual("cached"):
    for name in models.split():
        task(lambda: "done", task_id=name)()
`)
		s.Start().Trigger("cached", nil).Await("success")
		expectEqual(t, "the Variable", s.Get("/api/v2/variables/models").At("value").String(), "a b")
		expectEqual(t, "the work", s.Scratch.Read("computed"), "once\n")
	})
}

func TestAShellTaskCannotReachTheTeamsAirflowDatabase(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		dags := copyOf(t, "")
		dags.Write("shell.py", `from airflow import DAG
from airflow.operators.bash import BashOperator
with DAG("shell", schedule=None):
    BashOperator(task_id="t", bash_command="echo $AIRFLOW__DATABASE__SQL_ALCHEMY_CONN")
`)
		env := []string{"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=mysql://airflow@127.0.0.1:1/airflow"}
		tried := decode(t, p.run(t, env, "dags", "test", "shell", "--dags-folder", dags.Path, "-o", "json"))
		want := "sqlite:////dev/null"
		if p == airflow2 {
			want = "medusa_needs_task_bash_or_pre_execute_for_a_script_that_imports_airflow://"
		}
		expectEqual(t, "the database", tried.At("task_instances", 0, "xcom", "return_value").String(), want)
	})
}
