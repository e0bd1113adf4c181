//go:build cluster

package airflow_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	interpreter "github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/test/harness"
)

const oldFile = `from datetime import datetime
from airflow import DAG
from airflow.decorators import task
with DAG("old", schedule="0 6 * * *", start_date=datetime(2024, 1, 1), catchup=False, is_paused_upon_creation=True):
    task(lambda: __import__("airflow").__file__, task_id="where")()
`

func runtimeOf(dag harness.JSON) string {
	return dag.At("runtime", "name").String() + " " + dag.At("runtime", "version").String()
}

func TestAFileOfAnotherVersionUsesTheBuiltinRuntimeAndSaysSo(t *testing.T) {
	t.Parallel()
	dags := copyOf(t, "")
	dags.Write("new.py", strings.ReplaceAll(oldFile, "old", "new"))
	dags.Write("old.py", "AIRFLOW_VERSION = 1 + 1\n"+oldFile)
	check := func(flags ...string) harness.JSON {
		return decode(t, airflow3.run(t, nil, append([]string{"dags", "check", "--dags-folder", dags.Path, "-o", "json"}, flags...)...))
	}
	report := check()
	expectEqual(t, "a file with no version", runtimeOf(report.At("dags", 0)), "airflow 3.1.8")
	expectEqual(t, "a file for Airflow 2", runtimeOf(report.At("dags", 1)), "builtin 2.10.0")
	expectContains(t, report.At("warnings").String(), "Airflow 3.1.8 is installed, and this file is for Airflow 2")

	expectContains(t, check("--runtime", "airflow").At("import_errors", 0, "message").String(), "--runtime airflow is set", "for Airflow 2")
	for _, flags := range [][]string{{"--runtime", "builtin"}, {"--defer-imports"}} {
		expectEqual(t, strings.Join(flags, " "), runtimeOf(check(flags...).At("dags", 0)), "builtin 3.1.8")
	}
	refused := builtin.run(t, nil, "dags", "check", "--dags-folder", dags.Path, "--runtime", "airflow")
	expectContains(t, refused.Stderr, "--runtime airflow is set", "has no Airflow")

	// Each Python decides for itself, so the task of a file that was loaded with placeholders runs on Airflow.
	tried := decode(t, airflow3.run(t, nil, "dags", "test", "new", "--dags-folder", dags.Path, "--defer-imports", "-o", "json"))
	expectContains(t, tried.At("task_instances", 0, "xcom", "return_value").String(), "site-packages")
}

func TestInstallingAirflowMovesNoLiveDAGsDates(t *testing.T) {
	t.Parallel()
	s := builtin.standalone(t, "")
	s.DAGs.Write("old.py", oldFile)
	s.DAGs.Write("new.py", "import airflow.sdk\n"+strings.ReplaceAll(oldFile, "old", "new"))
	s.DAGs.Write("manual.py", "from airflow.sdk import DAG\ndag = DAG('manual')\n")
	s.DAGs.Write("by_hand.py", "from airflow import DAG\nimport airflow.utils.dates\ndag = DAG('by_hand', schedule=None)\n")
	s.DAGs.Write("paths.py", "import airflow.operators.bash  # No DAG is here, and the folder now shows both versions.\n")
	s.Start().AwaitValue("/api/v2/dags", "4", "total_entries")
	due := s.Get("/api/v2/dags/new").At("next_dagrun_run_after").String()
	s.Process.Stop()

	s.Env = airflow3.env(t, withConfig(t, "[core]\ndefault_timezone = Asia/Shanghai\n"))
	s.Start().AwaitValue("/api/v2/dags/manual", "airflow", "runtime", "name")
	s.AwaitValue("/api/v2/importErrors", "2", "total_entries")
	expectContains(t, s.Get("/api/v2/importErrors").String(), "new.py", "old.py", "so that its dates do not move")
	expectEqual(t, "the next run", s.Get("/api/v2/dags/new").At("next_dagrun_run_after").String(), due)
	harness.Eventually(t, "the note", func() bool { return s.Get("/api/v2/dags/by_hand").At("runtime", "note").String() != "" })
	expectEqual(t, "a live DAG of Airflow 2", runtimeOf(s.Get("/api/v2/dags/by_hand")), "builtin 2.10.0")

	s.DAGs.Write("new.py", s.DAGs.Read("new.py")+"# Shanghai is meant.\n")
	s.AwaitValue("/api/v2/dags/new", "airflow", "runtime", "name")
}

func TestATaskOnRealAirflowRefusesADefinitionThatMissedTheSitesPolicy(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		dags, home := copyOf(t, ""), harness.NewFolder(t)
		dags.Write("old.py", oldFile)
		home.Write("config/airflow_local_settings.py", "")
		// The home's policy appears once the file is loaded, as it would in an image that only tasks have.
		s := p.standalone(t, "", "AIRFLOW_HOME="+home.Path)
		s.DAGs = dags
		s.Start("--defer-imports").AwaitDAG("old")
		home.Write("config/airflow_local_settings.py", "def task_policy(task): task.retries = 3")
		run := s.Trigger("old", nil)
		run.Await("failed")
		expectContains(t, run.Log("where"), "the policy task_policy", "the built-in runtime loaded the DAG without that")
	})
}

func TestADefinitionNamesTheExtensionsThatItsLoadingUsed(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		dags := copyOf(t, "")
		dags.Write("old.py", oldFile)
		dags.Write("../config/airflow_local_settings.py", "def task_policy(task): task.retries = 3")
		loading := flow.Loading{ImportPaths: []string{"../config"}}
		loaded, err := startInterpreter(t, p).Load(t.Context(), interpreter.LoadRequest{Folder: dags.Path, File: "old.py", Loading: loading})
		if err != nil || loaded.Error != nil {
			t.Fatal(err, loaded)
		}
		expectEqual(t, "the extensions", strings.Join(loaded.DAGs[0].Loading.Extensions, ", "), "the policy task_policy")
	})
}

// disguised gives the variable that makes Airflow 3 pass for another release, with code that runs after its import.
func disguised(t *testing.T, release, sabotage string) string {
	found, err := exec.Command(airflow3.path(t), "-c", "import importlib.util as u; print(u.find_spec('airflow').origin, end='')").Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(string(found))
	if err != nil {
		t.Fatal(err)
	}
	front := harness.NewFolder(t)
	front.Write("airflow/__init__.py", strings.NewReplacer(
		airflow3.release, release, "__version__ =", "__path__ = ['"+filepath.Dir(string(found))+"']\n__version__ =",
	).Replace(string(source))+sabotage)
	return "PYTHONPATH=" + front.Path
}

func TestAnUntestedReleaseMustPassATrialTask(t *testing.T) {
	t.Parallel()
	dags := copyOf(t, "")
	dags.Write("old.py", oldFile)
	check := func(release, sabotage string) harness.Result {
		return airflow3.run(t, []string{disguised(t, release, sabotage)}, "dags", "check", "--dags-folder", dags.Path)
	}
	expectContains(t, check("3.1.99", "").Stdout, "Airflow 3.1.99", "1 DAG loaded")

	newMessage := `
from airflow.sdk.execution_time import task_runner
class AskTheOracle: pass
task_runner._validate_task_inlets_and_outlets = lambda **_: task_runner.SUPERVISOR_COMMS.send(AskTheOracle())
`
	expectContains(t, check("3.1.99", newMessage).Stderr, "has not been tested with Airflow 3.1.99", "does not support Airflow's message AskTheOracle")
	expectContains(t, check("3.0.6", "").Stdout, "built-in runtime", "Airflow 3.0.6 is installed")
}
