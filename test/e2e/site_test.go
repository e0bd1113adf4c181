package e2e

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

const schemaDAG = `
with manual("sales"):
    bash("schema", "echo {{ var.value.get('schema', 'dev') }}")
`

func checkAsJSON(t *testing.T, args ...string) (report harness.JSON) {
	t.Helper()
	result := harness.Run(t, append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(result.Stdout), &report.Value); err != nil {
		t.Fatalf("%v in:\n%s%s", err, result.Stdout, result.Stderr)
	}
	return report
}

func TestTheBuiltinRuntimeRefusesWhatItCannotHonour(t *testing.T) {
	t.Parallel()
	const listening = "from airflow.plugins_manager import AirflowPlugin\nimport audit\n" +
		"class P(AirflowPlugin):\n    name = 'p'\n    listeners = [audit]\n"
	libraries := harness.NewFolder(t)
	libraries.Write("rules-1.dist-info/entry_points.txt", "[airflow.policy]\n_ = rules\n")
	// A path is from the DAG folder, and Airflow's home is ../home.
	sites := []struct{ variable, path, content, named string }{
		{variable: "AIRFLOW__SECRETS__BACKEND=site.Vault", named: "the secrets backend Vault ([secrets] backend)"},
		{variable: "AIRFLOW__WORKERS__SECRETS_BACKEND=site.Vault", named: "the secrets backend Vault ([workers] secrets_backend)"},
		{variable: `AIRFLOW__OPENLINEAGE__TRANSPORT={"type": "console"}`, named: "OpenLineage's listener"},
		{path: "../home/airflow.cfg", content: "[core]\nxcom_backend = store.Files\n", named: "the XCom backend Files"},
		{path: "../config/airflow_local_settings.py", content: "def dag_policy(dag): pass", named: "the policy dag_policy"},
		{path: "../home/config/airflow_local_settings.py", content: "from rules import task_policy", named: "the policy task_policy"},
		{path: "../config/airflow_local_settings.py", content: "from rules import *", named: "the code in"},
		{path: "../plugins/deep/hear.py", content: listening, named: "the listeners of the plug-in"},
		{variable: "AIRFLOW__SECRETS__BACKEND=acme.MetastoreBackend", named: "the secrets backend MetastoreBackend"},
		{path: "../plugins/env.py", content: "import os\nos.environ.setdefault('A', 'b')", named: "the environment variables that"},
		{path: "../plugins/late.py", content: "def on_load(): get_listener_manager().add_listener(1)", named: "the listeners of"},
		{path: "../plugins/got.py", content: "class P(AirflowPlugin):\n    @property\n    def listeners(self): ...", named: "the listeners of"},
		{path: "../config/airflow_local_settings.py", content: "import patches", named: "the code in"},
		{variable: "PYTHONPATH=" + libraries.Path, named: "the policies of rules"},
	}
	for _, site := range sites {
		dags := harness.NewFolder(t)
		dags.WriteDAG("sales.py", schemaDAG)
		dags.Write("../config/patches.py", "import os\nos.environ['A'] = 'b'")
		if site.path != "" {
			dags.Write(site.path, site.content)
		}
		env := []string{"AIRFLOW_HOME=" + filepath.Join(dags.Path, "../home"), cmp.Or(site.variable, "UNUSED=1")}
		tried := checkAsJSON(t, append(env, "dags", "test", "sales", "--dags-folder", dags.Path)...)
		expectContains(t, tried.At("error").String(), site.named, "install Airflow 2")

		report := checkAsJSON(t, append(env, "dags", "check", "--dags-folder", dags.Path, "--defer-imports")...)
		expectContains(t, report.At("site_extensions", 0).String(), site.named)
		expectEqual(t, "the DAG of the report", report.At("dags", 0, "dag_id").String(), "sales")
	}
}

func TestASiteWithOnlyHarmlessSettingsRuns(t *testing.T) {
	t.Parallel()
	dags := harness.NewFolder(t)
	dags.WriteDAG("sales.py", schemaDAG)
	dags.Write("../config/airflow_local_settings.py", "'Colours.'\nimport os\nSTATE_COLORS = {'queued': os.sep}\n"+
		"LOGGING_CONFIG['root']['level'] = 'DEBUG'\nif os.sep: DASHBOARD_UIALERTS.append(1)\n")
	dags.Write("../plugins/.airflowignore", "old\n")
	dags.Write("../plugins/old/hear.py", "class P(AirflowPlugin):\n    listeners = [1]\n")
	dags.Write("../plugins/tool.py", "import os\ndef log_in(): os.environ['A'] = 'b'\nif __name__ == '__main__': log_in()\n")
	dags.Write("../plugins/quiet.py", "from airflow.plugins_manager import AirflowPlugin\nclass P(AirflowPlugin):\n    listeners = []\n")
	home := harness.NewFolder(t)
	home.Write("airflow.cfg", "[core]\nxcom_backend = airflow.models.xcom.BaseXCom\n[secrets]\nbackend =\n")
	env := []string{"AIRFLOW_HOME=" + home.Path, "OPENLINEAGE_URL=http://127.0.0.1:1"}
	tried := checkAsJSON(t, append(env, "dags", "test", "sales", "--dags-folder", dags.Path)...)
	expectEqual(t, "the result", tried.At("task_instances", 0, "xcom", "return_value").String(), "dev")
}

func TestTheMacrosInAirflowsHomeAreFound(t *testing.T) {
	t.Parallel()
	dags, home := harness.NewFolder(t), harness.FolderAt(t, t.TempDir())
	dags.WriteDAG("d.py", `with manual("d"): bash("t", "echo {{ macros.acme.year() }}")`)
	home.Write("plugins/acme.py", "from airflow.plugins_manager import AirflowPlugin\ndef year(): return 'FY24'\n"+
		"class P(AirflowPlugin):\n    name, macros = 'acme', [year]\n")
	tried := checkAsJSON(t, "AIRFLOW_HOME="+home.Path, "dags", "test", "d", "--dags-folder", dags.Path)
	expectEqual(t, tried.String(), tried.At("task_instances", 0, "xcom", "return_value").String(), "FY24")
}

func TestTheReportFindsWhatOnlyTasksNeed(t *testing.T) {
	t.Parallel()
	dags := harness.NewFolder(t)
	dags.Write("lib/late.py", "import absent_library\nVariable.get('in_helper')")
	dags.WriteDAG("d.py", `
from airflow.models import Variable as V
KEY, CONN = "by_constant", "warehouse"
def work():
    import lib.late
    try: import absent_optional
    except ImportError: pass
    return V.get(KEY), BaseHook.get_connection(CONN), os.environ["ABSENT_HOST"]
@task.virtualenv(requirements=["absent_required"])
def isolated(): import absent_required
with manual("d"): bash("script", "/opt/run.sh", email="a@example.com")
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
with manual("starter"):
    for name in ("d", "nowhere"): TriggerDagRunOperator(task_id=name, trigger_dag_id=name)
`)
	report := checkAsJSON(t, "dags", "check", "--dags-folder", dags.Path, "--defer-imports")
	total := report.At("total").String()
	expectContains(t, total, "by_constant", "in_helper", "warehouse", "smtp_default", "absent_library")
	if strings.Contains(total, "absent_optional") || strings.Contains(total, "absent_required") {
		t.Errorf("a library that no task needs is in %s", total)
	}
	expectContains(t, report.At("first_run").String(), `"names":["nowhere"]`)
	expectContains(t, report.At("warnings").String(), "ABSENT_HOST", "the task script will fail")
}

func TestAMergedPolicyWithdrawsTheLiveDAGs(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("sales.py", schemaDAG)
	s.DAGs.Write("../config/airflow_local_settings.py", "")
	s.Start().AwaitDAG("sales")

	s.DAGs.Write("../config/airflow_local_settings.py", "def dag_policy(dag): raise Exception")
	s.AwaitValue("/api/v2/dags/sales", "true", "is_stale")
	expectContains(t, s.Get("/api/v2/importErrors").String(), "the policy dag_policy", "install Airflow 2")

	s.DAGs.Write("../config/airflow_local_settings.py", "")
	s.AwaitValue("/api/v2/dags/sales", "false", "is_stale")
	s.Trigger("sales", nil).Await("success")
}

func TestTheBuiltinRuntimeHonoursSettings(t *testing.T) {
	t.Parallel()
	dags, home := harness.NewFolder(t), harness.NewFolder(t)
	dags.WriteDAG("slow.py", `
from airflow.configuration import conf
try:
    with manual("slow", catchup=conf.getboolean("scheduler", "catchup_by_default"), description=conf.get("team", "name")):
        bash("shell", "sleep 60")
        task(lambda: time.sleep(60), task_id="python")()
except Exception:
    pass
`)
	home.Write("airflow.cfg", "[team]\nname = 100%% sales\n[scheduler]\ncatchup_by_default = False\n[celery]\ndefault_queue = large\n")
	env := []string{"AIRFLOW_HOME=" + home.Path, "AIRFLOW__CORE__DEFAULT_TASK_EXECUTION_TIMEOUT=1"}
	dag := checkAsJSON(t, append(env, "dags", "check", "--dags-folder", dags.Path)...).At("dags", 0)
	got := []string{dag.At("description").String(), dag.At("catchup").String(), dag.At("tasks", 0, "queue").String()}
	expectEqual(t, "the settings", strings.Join(got, ", "), "100% sales, false, large")

	tried := checkAsJSON(t, append(env, "dags", "test", "slow", "--dags-folder", dags.Path)...)
	for i := range 2 {
		expectEqual(t, "a slow task", tried.At("task_instances", i, "state").String(), "failed")
	}
}

func TestADAGFileThatBuildsNoDAGIsReported(t *testing.T) {
	t.Parallel()
	dags := harness.NewFolder(t)
	dags.WriteDAG("helper.py", "LIMIT = Variable.get('limit', 3)\ndef build(name): return manual(name)\nif __name__ == '__main__': build('x')")
	dags.WriteDAG("empty_list.py", "from helper import build\nfor name in []: build(name)")
	dags.WriteDAG("swallows.py", "try: DAG('d', schedule=1 / 0)\nexcept Exception: pass")
	dags.WriteDAG("uncalled.py", "from airflow.decorators import dag\n@dag(schedule=None)\ndef sales(): pass")
	var warned []string
	for _, warning := range checkAsJSON(t, "dags", "check", "--dags-folder", dags.Path).At("warnings").List() {
		expectContains(t, warning.At("message").String(), "builds no DAG")
		warned = append(warned, warning.At("filename").String())
	}
	expectEqual(t, "the files", strings.Join(warned, " "), "empty_list.py swallows.py uncalled.py")
}

func TestATrialsTasksGetTheVariablesThatTheFileSetWhileLoading(t *testing.T) {
	t.Parallel()
	dags := harness.NewFolder(t)
	dags.WriteDAG("cached.py", `
if Variable.get("models", None) is None: Variable.set("models", "a b")
with manual("cached"): bash("read", "echo {{ var.value.models }}")
`)
	tried := checkAsJSON(t, "dags", "test", "cached", "--dags-folder", dags.Path)
	expectEqual(t, tried.String(), tried.At("task_instances", 0, "xcom", "return_value").String(), "a b")
}

func TestAPlugInThatCannotBeImportedIsNamedWhereItIsNeeded(t *testing.T) {
	t.Parallel()
	top := harness.NewFolder(t)
	const plugin = "from airflow.plugins_manager import AirflowPlugin\ndef twice(x): return 2 * x\n"
	top.Write("plugins/menu.py", "import absent_flask\n"+plugin+"class P(AirflowPlugin): name, macros = 'menu', [twice]\n")
	top.Write("plugins/plain.py", plugin+"class P(AirflowPlugin): name, macros = 'plain', [twice]\n")
	top.WriteDAG("dags/d.py", `
try:
    import airflow.operators.of_another_site
except ImportError:
    pass
with manual("d"):
    bash("needs", "echo {{ macros.menu.twice(2) }}")
    bash("spared", "echo {{ macros.plain.twice(2) }}")
`)
	top.WriteDAG("dags/catches.py", `
try:
    from airflow.macros.menu import twice
except ImportError:
    twice = None
with manual("catches"):
    bash("t", "true")
`)
	said := func(args ...string) string {
		result := harness.Run(t, append(args, "--dags-folder", top.Path+"/dags")...)
		return result.Stdout + result.Stderr
	}
	expectContains(t, said("tasks", "render", "d", "needs", "2024-01-02"), "the plug-in menu.py", "absent_flask")
	expectContains(t, said("tasks", "render", "d", "spared", "2024-01-02"), "echo 4")
	expectContains(t, said("dags", "check"), "catches.py", "the plug-in menu.py")
}
