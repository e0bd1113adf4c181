package e2e

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestTheMigrationReport(t *testing.T) {
	t.Parallel()
	dags := harness.NewFolder(t)
	dags.Write("../plugins/menu.py",
		"from airflow.plugins_manager import AirflowPlugin\nclass P(AirflowPlugin): name, appbuilder_views = 'menu', [1]")
	dags.Write("query.sql", "SELECT '{{ var.json.in_file.x }}'")
	dags.WriteDAG("broken.py", "import airflow.sdk\n1 / 0")
	dags.WriteDAG("sales.py", `
import json, no_such_frames
from airflow.decorators import task_group
from airflow.models import DagBag
from airflow.operators.postgres_operator import PostgresOperator
with manual("sales", default_args={"postgres_conn_id": "by_default"}, tags=[Variable.get("at_load")]):
    @task(pool="small", run_as_user="etl")
    def work(n):
        import no_such_client
        return Variable.get("in_task")
    task_group(lambda n: work(n), group_id="each").expand(n=[1, 2])
    PostgresOperator(task_id="read", sql="query.sql")
    bash("say", "echo {{ conn.in_template.host }} {{ var.value.get('with space') }}")
`)
	check := []string{"dags", "check", "--dags-folder", dags.Path, "--defer-imports", "--assume-variables"}
	expectContains(t, harness.Run(t, check...).Stdout, `sales.py loads, as Airflow 2
    modules: no_such_client, no_such_frames
    providers: apache-airflow-providers-postgres
    not installed here: apache-airflow-providers-postgres, no_such_client, no_such_frames
    Variables: at_load, in_file, in_task, with space
    Connections: by_default, in_template
    pools: small
    tasks that need Airflow: sales.read
    arguments with no effect: run_as_user
    unsupported: airflow.models.DagBag
    assumed Variables: at_load
`, "menu.py is a plug-in\n    unsupported: appbuilder_views of the plug-in menu", "In all, 1 of 2 files load", "ZeroDivisionError")

	report := checkAsJSON(t, check...)
	expectEqual(t, "the broken file's Airflow", report.At("files", 0, "airflow_version").String(), "3")
	expectEqual(t, "the total", report.At("total", "files_loaded").String()+" "+report.At("total", "pools", 0).String(), "1 small")
	tasks := report.At("dags", 0, "tasks")
	expectEqual(t, "is_mapped", tasks.At(0, "is_mapped").String()+" "+tasks.At(1, "is_mapped").String(), "true false")
}

func TestTheMigrationReportSaysWhatTheFirstRunWouldMeet(t *testing.T) {
	t.Parallel()
	dags := harness.NewFolder(t)
	dags.Write("../airflow.cfg", "[core]\n")
	dags.WriteDAG("sales.py", `
import psycopg2
from airflow.providers.postgres.operators.postgres import PostgresOperator
with DAG("sales", schedule="@daily", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False, tags=[os.environ["STAGE"]]):
    PostgresOperator(task_id="read", postgres_conn_id="db", sql="{{ var.value.given }} {{ var.value.absent }}", pool="small", queue="large")
`)
	result := harness.Run(t, "AIRFLOW_VAR_GIVEN=1", "AIRFLOW__SECRETS__BACKEND=site.Vault",
		"dags", "check", "--dags-folder", dags.Path, "--defer-imports", "--assume-variables")
	expectContains(t, result.Stdout, `On the first real run
    no DAG runs until Airflow is installed, because the site has: the secrets backend Vault ([secrets] backend)
    these Variables are read, and are not set here: absent
    these Connections are used, and are not set here: db
    files do not load without these environment variables: STAGE
    tasks fail unless their images have: apache-airflow-providers-postgres, psycopg2
    these tasks need an image with Airflow and their providers: sales.read
    tasks wait until these pools exist: small
    in a cluster, tasks wait until workers serve these queues: large
    these DAGs start as soon as they are loaded: sales
    once unpaused, these DAGs run every period since their start dates: sales
`, "../airflow.cfg is not read", "it can miss things", "1 DAG loaded, 0 files refused")
}

func TestTheMigrationReportLoadsWhatAirflowWould(t *testing.T) {
	t.Parallel()
	sound := map[string]string{
		"base_class": "from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperatorCallback as B\nclass C(B): pass",
		"notifier":   "from airflow.providers.slack.notifications.slack import send_slack_notification as tell\nassert tell(text='x')",
		"hook":       "from airflow.providers.http.hooks.http import HttpHook\nassert HttpHook()",
		"presets":    "from airflow.utils.dates import cron_presets\nassert cron_presets['@daily'] == '0 0 * * *'",
		"reexported": "from airflow.operators.python import BaseOperator\nassert issubclass(BashOperator, BaseOperator)",
		"opened":     "with open(os.environ['PIPELINES_FILE']) as file: file.read()",
		"as_path":    "import pathlib\npathlib.Path(os.environ['ONE_FILE']).read_text()",
		"joined":     "assert open(os.path.join(os.environ['TOP'], 'query.sql')).read() == 'SELECT 1'",
		"driver":     "import psycopg2, pyodbc",
	}
	guarded := map[string]string{
		"answer":  "from airflow.providers.http.hooks.http import HttpHook\nif HttpHook().run(): pass",
		"library": "from no_such_library import SomeHook\nif SomeHook(): pass",
	}
	dags := harness.NewFolder(t)
	dags.Write("query.sql", "SELECT 1")
	for _, files := range []map[string]string{sound, guarded} {
		for name, code := range files {
			dags.WriteDAG(name+".py", code+"\ndag = manual('"+name+"')")
		}
	}
	report := checkAsJSON(t, "dags", "check", "--dags-folder", dags.Path, "--defer-imports", "--assume-variables")
	expectEqual(t, "the DAGs", len(report.At("dags").List()), len(sound))
	for _, problem := range report.At("import_errors").List() {
		if guarded[strings.TrimSuffix(problem.At("filename").String(), ".py")] == "" {
			t.Error(problem)
		}
		expectContains(t, problem.At("message").String(), "is tested while the file loads")
	}
}

func TestAPackageThatHoldsTheDAGFolderOffersItsPlugins(t *testing.T) {
	t.Parallel()
	top := harness.NewFolder(t)
	top.Write("shop/plugins/tools.py", "WORD = 'found'")
	top.WriteDAG("shop/dags/shop_dag.py", "from shop.plugins.tools import WORD\nwith manual('d'): task(lambda: WORD, task_id='say')()")
	tried := checkAsJSON(t, "PYTHONPATH="+top.Path, "dags", "test", "d", "--dags-folder", top.Path+"/shop/dags")
	expectEqual(t, tried.String(), tried.At("task_instances", 0, "xcom", "return_value").String(), "found")
}

const importingDAG = `
with manual("words"):
    @task
    def wait():
        while not os.path.exists(os.environ["SCRATCH"] + "/go"): time.sleep(0.01)
    @task
    def say():
        import include.third, first, second
        return " ".join([first.WORD, second.WORD, include.third.WORD])
    wait() >> say()
`

func TestImportPathsArePinnedAndWatched(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	write := func(word string) {
		for _, name := range []string{"../plugins/first.py", "../my lib/second.py", "../include/third.py", "../plugins/name.py"} {
			s.DAGs.Write(name, "WORD = '"+word+"'")
		}
	}
	write("old")
	s.DAGs.WriteDAG("words.py", importingDAG+"import name\nmarker = manual(name.WORD)")
	s.Start("--import-path", "../my lib")
	pinned := s.Trigger("words", nil)
	pinned.AwaitTask("wait", "running", "state")
	write("new")
	s.AwaitDAG("new")
	s.Scratch.Write("go", "")
	pinned.Await("success")
	expectEqual(t, "the pinned run", pinned.XCom("say"), "old old old")
	expectEqual(t, "a later run", says(s, "words"), "new new new")
}

func TestImportPathsComeFromGitWithASubfolder(t *testing.T) {
	t.Parallel()
	git := gitserver.New(t)
	s := harness.NewStandalone(t)
	git.Commit("First", gitserver.Files{
		"etl/dags/words.py": harness.Prelude + importingDAG + "import etl.dags.constants", "etl/dags/constants.py": "",
		"etl/plugins/first.py": "WORD = 'a'", "second.py": "WORD = 'b'", "etl/include/third.py": "WORD = 'c'",
	})
	s.Scratch.Write("go", "")
	s.Start("--git", git.Bare, "--branch", gitserver.Branch, "--git-subfolder", "etl/dags", "--import-path", "../..")
	expectEqual(t, "the words", says(s, "words"), "a b c")

	git.Write(gitserver.Files{"etl/plugins/first.py": "WORD = 'z'"})
	result := harness.Run(t, "PYTHONPATH="+git.Work, "dags", "check", "--dags-folder", git.Work+"/etl/dags", "--against", "HEAD")
	expectContains(t, result.Stdout, "0 DAGs added, 0 removed")
}

func TestAZippedDAGRunsWithItsHelpers(t *testing.T) {
	t.Parallel()
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for name, content := range map[string]string{
		"one.py":          harness.Prelude + "from pkg import WORD\nwith manual('one'): task(lambda: WORD, task_id='say')()",
		"two.py":          harness.Prelude + "import no_such_library\ndag = manual('two')",
		"pkg/__init__.py": "WORD = 'zipped'",
	} {
		file, _ := files.Create(name)
		_, _ = file.Write([]byte(content))
	}
	_ = files.Close()
	dags := harness.NewFolder(t)
	dags.Write("team.zip", archive.String())
	expectContains(t, harness.Run(t, "dags", "check", "--dags-folder", dags.Path, "--defer-imports").Stdout, "2 DAGs loaded")
	// A task imports the whole archive again, and has no placeholders.
	result := harness.Run(t, "dags", "test", "one", "--dags-folder", dags.Path, "--defer-imports")
	expectContains(t, result.Stderr, "No module named 'no_such_library'")
	libraries := harness.NewFolder(t)
	libraries.Write("no_such_library.py", "")
	expectContains(t, harness.Run(t, "PYTHONPATH="+libraries.Path, "dags", "test", "one", "--dags-folder", dags.Path).Stderr, "Returned zipped")
}
