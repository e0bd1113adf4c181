package python_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
)

func TestAMissingProvidersOperatorsAreTasks(t *testing.T) {
	root := folder(t, header+`
from airflow.contrib.operators.gcs_to_bq import GoogleCloudStorageToBigQueryOperator as Copy
from airflow.hooks.S3_hook import S3Hook
from airflow.providers.amazon.aws.sensors import s3
from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer
from airflow.providers.slack.notifications.slack import send_slack_notification
class Mine(GenericTransfer):
    template_fields = ("day",)
    def __init__(self, day, **arguments):
        super().__init__(sql="x", **arguments)
        self.day = day
hook = S3Hook("aws")
with DAG("d", schedule=None, default_args={"retries": 2, "gcp_conn_id": "g"}, on_failure_callback=send_slack_notification(text="x")):
    first = task(lambda: "no provider needed", task_id="first")()
    task(lambda: hook.list_keys("b"), task_id="hook")()
    copy = Copy(task_id="copy", source_objects={"deep": [first]}, pool="p")
    copy >> s3.S3KeySensor(task_id="wait", bucket_key="k", mode="reschedule")
    Mine(task_id="mine", day=copy.output)
    GenericTransfer.partial(task_id="many", destination_table="t").expand(sql=["a", "b"])
    BashOperator(task_id="shell", bash_command="echo {{ ds }}")
`)
	var tasks []string
	for _, task := range loadSound(t, python.LoadRequest{Folder: root}).DAGs[0].Tasks {
		tasks = append(tasks, fmt.Sprint(task.ID, " ", task.Kind, " ", task.Retries, task.Downstream, " ", task.Pool[:1], " ", task.IsSensor, task.Mapping != nil))
	}
	equal(t, "the tasks", tasks, []string{
		"copy python 2 [mine wait] p false false", "first python 2 [copy] d false false", "hook python 2 [] d false false",
		"many python 2 [] d false true", "mine python 2 [] d false false", "shell shell 2 [] d false false", "wait python 2 [] d true false",
	})

	h := &host{}
	rendered, err := shared.Render(t.Context(), python.TaskRequest{Folder: root, Context: taskContext("shell"), Host: h})
	must(t, err)
	equal(t, "the command", rendered.Command.Script, "echo 2024-03-01")
	h.run(t, root, "first", flow.Success)
	for task, provider := range map[string]string{"copy": "google", "wait": "amazon", "hook": "amazon", "mine": "common-sql"} {
		report, _ := h.run(t, root, task, flow.Failed)
		contains(t, report.Message, "apache-airflow-providers-"+provider, "the task's image")
	}
}

func TestAProviderRunsOnOurPackageBesideAnotherAirflow(t *testing.T) {
	site := folder(t, "", "airflow/__init__.py", "raise SystemExit('the other Airflow was imported')",
		"airflow/providers/http/__init__.py", "from airflow import __version__ as seen",
		"airflow/providers/http/get_provider_info.py", `def get_provider_info(): return {"package-name": "apache-airflow-providers-http",
    "connection-types": [{"connection-type": "http", "hook-class-name": "airflow.providers.http.hooks.http.HttpHook"}]}`,
		"airflow/providers/http/hooks/http.py", `
from airflow.sdk import BaseHook
from airflow.providers.http import seen
try: import airflow.providers.openlineage
except ImportError: seen += " alone"
class HttpHook(BaseHook):
    conn_name_attr, hook_name = "http_conn_id", "HTTP"
    def __init__(self, http_conn_id): self.says = f"{self.get_connection(http_conn_id).host} {seen}"
`)
	root := folder(t, header+fmt.Sprintf("; sys.path.append(%q)", site)+`
import airflow
from airflow.hooks.http_hook import HttpHook
with DAG("d", schedule=None):
    task(lambda: HttpHook.get_hook("web").says + " " + airflow.__version__[0], task_id="t")()
`)
	equal(t, "the file's Airflow", loadSound(t, python.LoadRequest{Folder: root}).DAGs[0].AirflowVersion, 2)
	h := &host{connections: map[string]string{"web": "http://shop"}}
	h.run(t, root, "t", flow.Success)
	equal(t, "the result", h.result(), `"shop 3.1.8 alone 2"`)
}

func TestDeferredLibrariesStandInWhileLoadingAndRendering(t *testing.T) {
	root := folder(t, header+`
import dataclasses, importlib.util, logging, typing, warnings
import frames as fr, clouds.storage.client
from retrying_lib import *
from models_lib import Base, Warehouse, WarehouseOperator, StaleWarning
try:
    import speedups
except ImportError:
    speedups = None
try:
    import required_lib
except ImportError:
    raise SystemExit("install it")
assert speedups is None and importlib.util.find_spec("other_lib") is None
warnings.simplefilter("ignore", StaleWarning)
logging.info("using %s", fr.__version__)
TYPES = {fr.int64: "INT"}
client = clouds.storage.client.Client(url=fr.HOME + "/x")["bucket"]
class Row(Base, frozen=True): day: str
@dataclasses.dataclass
class Job: rows: typing.Optional[fr.Frame] = None
with DAG("d", schedule=None, user_defined_macros={"size": fr.size}):
    @task
    @retry(stop=after(3))
    def clean(rows: fr.Frame | None = None) -> typing.List[Row]: ...
    clean() >> WarehouseOperator(task_id="store", table=Warehouse.TABLE)
    BashOperator(task_id="shell", bash_command="echo {{ ds }}")
    BashOperator(task_id="macro", bash_command="echo {{ size() }}")
`, "frames/data.csv", "A folder of data is not the library.")
	contains(t, load(t, python.LoadRequest{Folder: root}).Error.Message, "No module named 'frames'")
	dag := loadSound(t, python.LoadRequest{Folder: root, DeferImports: true}).DAGs[0]
	equal(t, "the deferred modules", dag.Loading.Deferred, []string{"clouds", "frames", "models_lib", "required_lib", "retrying_lib"})
	equal(t, "the edge", dag.Tasks[0].ID+">"+dag.Tasks[0].Downstream[0], "clean>store")

	request := python.TaskRequest{Folder: root, Context: taskContext("shell"), Host: &host{}}
	request.Context.Loading = dag.Loading
	_, err := shared.Render(t.Context(), request)
	must(t, err)
	request.Context.TaskID = "macro"
	_, err = shared.Render(t.Context(), request)
	if fault, ok := errors.AsType[*python.UserError](err); !ok || !strings.Contains(fault.Message, "needs the module frames") {
		t.Errorf("a template used a placeholder, and got %v", err)
	}
}

func TestAPlaceholderDecidesNothing(t *testing.T) {
	for _, use := range []string{
		"if lib.ENABLED: pass", "for x in lib.tables(): pass", "lib.ENV == 'prod'", "lib.ENV in ('a', 'b')", "lib.ENV in {'a', 'b'}",
		"{'a': 1}.get(lib.ENV)", "lib.count() > 1", "range(lib.COUNT)", "isinstance(1, lib.Number)", "os.path.join(lib.HOME, 'x')",
		"try: os.makedirs(lib.HOME)\n  except Exception: pass",
		"n = len(lib.tables()); EmptyOperator(task_id='a', retries=n)", "url = f'{lib.HOST}/x'.upper(); BashOperator(task_id='a', bash_command=url)",
		"steps = [EmptyOperator(task_id=name) for name in lib.NAMES]", "steps = [lib.make_task(name) for name in lib.NAMES]",
		"names = []; _ = [names.append(name) for name in lib.NAMES]", "_ = os.environ.setdefault('STAGE', str(lib.STAGE))",
		"build = lib.traced(lambda _: EmptyOperator(task_id='a')); step = build(str(lib.NAME))", "step = lib.make(task_id='a')",
		"EmptyOperator(task_id=lib.Table.__name__)",
		"EmptyOperator(task_id=lib.NAME)", "EmptyOperator(task_id=f'a_{lib.NAME}')", "EmptyOperator(task_id='a', retries=lib.N)",
		"EmptyOperator(task_id='a', depends_on_past=lib.FLAG)", "EmptyOperator(task_id='a', **lib.ARGS)",
		"BashOperator(task_id='a', bash_command='echo ' + lib.WORD)", "BashOperator(task_id='a', bash_command='echo %s' % lib.WORD)",
		"BashOperator(task_id='a', bash_command=f'echo {[lib.WORD]}')", "BashOperator(task_id='a', bash_command='x', append_env=lib.FLAG)",
		"e = DAG('e', catchup=lib.FLAG)", "e = DAG('e', tags=[lib.TEAM])", "e = DAG('e', schedule=lib.CRON)",
		"e = DAG('e', params={'a': lib.A})", "lib.step() >> EmptyOperator(task_id='a')", "EmptyOperator(task_id='a') >> lib.step()",
		"lib.extend(dag)", "lib.generate(globals())", "lib.DbtTaskGroup(group_id='g')", "lib.make(task_id='a')",
		"lib.traced(lambda: EmptyOperator(task_id='a'))()",
		"lib.wire([EmptyOperator(task_id='a')])", "lib.wire(steps={'a': (EmptyOperator(task_id='a'),)})",
		"import types; types.new_class('Mine', (lib.Base,), {}, lambda body: body.update(build=lambda _: EmptyOperator(task_id='a')))().build()",
		"if isinstance(lib.tables(), list): pass", "import collections.abc as c; assert isinstance(lib.tables(), c.Mapping)",
		"if hasattr(lib, 'v2'): pass", "if hasattr(lib.Client(), 'v2'): pass", "getattr(lib, 'v2', None)",
		"from airflow.utils.task_group import TaskGroup; TaskGroup('g', prefix_group_id=lib.P)",
		"with DAG('e', auto_register=lib.FLAG): pass",
	} {
		t.Run(use, func(t *testing.T) {
			t.Parallel()
			root := folder(t, header+"\nimport no_such_lib as lib\nwith DAG('d', schedule=None) as dag:\n  "+use+"\n")
			problem := load(t, python.LoadRequest{Folder: root, DeferImports: true}).Error
			if problem == nil || problem.Line != 4 {
				t.Fatalf("got %+v", problem)
			}
			contains(t, problem.Message, "no_such_lib")
		})
	}
}

func TestWhatAPlaceholderMayHaveDecidedGetsAWarning(t *testing.T) {
	for use, want := range map[string]string{
		"import acme; acme.add_tables(['a'])":                                        "the call of acme.add_tables does nothing",
		"from acme import load_env; load_env()":                                      "the call of acme.load_env does nothing",
		"import acme; {acme.PROD: 'prod'}.get('prod', 'dev')":                        "no lookup finds the key acme.PROD",
		"try: import acme\nexcept Exception: pass":                                   "is skipped, as acme is not installed",
		"try: import acme\nexcept: pass":                                             "is skipped, as acme is not installed",
		"import acme\nclass Mine(acme.Base):\n def go(self): ...\nx = Mine().go()":   "the method go of a subclass of acme.Base",
		"try: import airflow.providers.slack.hooks.slack\nexcept ImportError: pass":  "apache-airflow-providers-slack is not installed, so this import's fallback",
		"import acme; client = acme.Client([1]); method = getattr(client, 'method')": "",
	} {
		warnings := loadSound(t, python.LoadRequest{Folder: folder(t, use), DeferImports: true}).Warnings
		if len(warnings) != min(len(want), 1) || want != "" && !strings.Contains(warnings[0].Message, want) {
			t.Errorf("%s: got %+v, want %q", use, warnings, want)
		}
	}
}

func TestWhatIsWorkedOutFromAPlaceholderIsOneToo(t *testing.T) {
	root := folder(t, header+`
import logging, geo_lib
from site_settings import URL, Limits
SHAPES = [geo_lib.shape(region["outline"]) for region in geo_lib.load("fr")]
HOME: str = os.path.join(geo_lib.HOME, "maps")
logging.info(f"using {geo_lib.__version__}")
with DAG("d", schedule=None):
    task(lambda *_: None, task_id="python")(URL, SHAPES, HOME, Limits.rows)
    BashOperator(task_id="shell", bash_command="echo {{ ds }}")
`, "site_settings.py", "import geo_lib\nURL = f'{geo_lib.Client().base}/api'\nclass Limits:\n  rows = int(geo_lib.ROWS)\n")
	request := python.TaskRequest{Folder: root, Context: taskContext("shell"), Host: &host{}}
	request.Context.Loading = loadSound(t, python.LoadRequest{Folder: root, DeferImports: true}).DAGs[0].Loading
	rendered, err := shared.Render(t.Context(), request)
	must(t, err)
	equal(t, "the command", rendered.Command.Script, "echo 2024-03-01")
}

func TestTheRepositorysOwnMistakesAreNotDeferred(t *testing.T) {
	for code, want := range map[string]string{
		"from helpers import absent":                     "cannot import name 'absent'",
		"import helpers.absent":                          "No module named 'helpers.absent'",
		"from queries import TOTAL":                      "--import-path team/lib",
		"import queries as q; q.TOTAL":                   "--import-path team/lib",
		"import queries":                                 "--import-path team/lib",
		"from lib.queries import TOTAL":                  "--import-path team",
		"import json.absent":                             "No module named 'json.absent'",
		"import airflow.operators.bsh":                   "no Airflow that has it",
		"from airflow.operators.bash import BashOperatr": "cannot import name 'BashOperatr'",
	} {
		root := folder(t, code, "helpers/dates.py", "", "team/lib/queries.py", "TOTAL = 1")
		if problem := load(t, python.LoadRequest{Folder: root, DeferImports: true}).Error; problem == nil {
			t.Errorf("%s loaded", code)
		} else {
			contains(t, problem.Message, want)
		}
	}
	namesake := folder(t, "import queries; client = queries.Session()", "team/lib/queries.py", "TOTAL = 1")
	loadSound(t, python.LoadRequest{Folder: namesake, DeferImports: true})
	wrapped := folder(t, "from minio import Minio", "team/minio.py", "from minio import Minio")
	loadSound(t, python.LoadRequest{Folder: wrapped, DeferImports: true})
}

func TestALibraryDoesNotAdoptAPlaceholder(t *testing.T) {
	site := folder(t, "", "picky.py", "try: import optional_lib\nexcept ImportError: optional_lib = None")
	root := folder(t, fmt.Sprintf("import sys, optional_lib; sys.path.append(%q); import picky; assert picky.optional_lib is None", site))
	loadSound(t, python.LoadRequest{Folder: root, DeferImports: true})
}

func TestAirflowsInternalsImportAndFailByName(t *testing.T) {
	root := folder(t, header+`
from airflow import settings
from airflow.jobs.job import Job
from airflow.models import DagModel
session = settings.Session()
with DAG("d", schedule=None): task(lambda: session.query(DagModel, Job.id), task_id="t")()
`)
	loaded := loadSound(t, python.LoadRequest{Folder: root, Survey: true})
	equal(t, "the report", loaded.Needs.Unsupported, []string{"airflow.jobs.job.Job", "airflow.models.DagModel", "airflow.settings.Session"})
	contains(t, loaded.Warnings[0].Message, "airflow.settings.Session is called while the file loads")
	report, _ := new(host).run(t, root, "t", flow.Failed)
	contains(t, report.Message, "does not support airflow.settings.Session", "use the REST API")
}

func TestColumnsAndQueriesOfModelsLoadAndFailByName(t *testing.T) {
	root := folder(t, header+`
from airflow.models import DagRun, Log, TaskInstance
assert Log.__name__ == "Log"
OLD = [DagRun.execution_date, TaskInstance.start_date]
assert not hasattr(DagRun, "exection_date")
with DAG("d", schedule=None) as d:
    assert not hasattr(d, "get_lost_dagrun")
    task(lambda: d.get_last_dagrun(), task_id="query")()
    task(lambda: DagRun.execution_date < 1, task_id="column")()
`)
	equal(t, "the report", loadSound(t, python.LoadRequest{Folder: root, Survey: true}).Needs.Unsupported,
		[]string{"airflow.models.DagRun.execution_date", "airflow.models.Log", "airflow.models.TaskInstance.start_date"})
	for task, name := range map[string]string{"query": "DAG.get_last_dagrun", "column": "DagRun.execution_date"} {
		report, _ := new(host).run(t, root, task, flow.Failed)
		contains(t, report.Message, name, "use the REST API")
	}
}

func TestSubmodulesThatAirflowHasImportedNeedNoImport(t *testing.T) {
	root := folder(t, "import concurrent, logging, urllib\nurllib.request.Request, logging.config.dictConfig, concurrent.futures.wait")
	loadSound(t, python.LoadRequest{Folder: root})
}

func TestAssumedValuesPassForWhatTheFileWants(t *testing.T) {
	code := header + `
import json
from airflow.hooks.base import BaseHook
limits = Variable.get("limits", deserialize_json=True)
assert Variable.get("set") == "real" and Variable.get("unset", "default") == "default" and "ABSENT" not in os.environ
with DAG("d_" + os.environ.copy()["STAGE"], schedule=Variable.get("schedule"), catchup=False, description=open("/opt/airflow/dags/docs/d.md").read()):
    for table in json.loads(Variable.get("tables")):
        BashOperator(task_id=table["name"], bash_command="ping " + BaseHook.get_connection("db").host,
            retries=int(Variable.get("n")), execution_timeout=datetime.timedelta(seconds=limits["timeout"]))
`
	request := python.LoadRequest{Survey: true, AssumeVariables: true, Settings: &host{variables: map[string]string{"set": "real"}}}
	request.Folder = folder(t, code+"assert not os.getenv('DEBUG')", "docs/d.md", "Sales")
	needs := loadSound(t, request).Needs
	equal(t, "what was assumed", fmt.Sprint(needs.AssumedVariables, needs.AssumedConnections, needs.AssumedEnvironment, needs.AssumedPaths),
		"[limits n schedule tables] [db] [STAGE] [/opt/airflow/dags/docs/d.md]")

	request.Folder = folder(t, code+"os.getenv('REGION').lower()", "docs/d.md", "Sales")
	equal(t, "with one that may be None", loadSound(t, request).Needs.AssumedEnvironment, []string{"REGION", "STAGE"})
}

func TestAssumedValuesTakeTheShapeThatIsAskedFor(t *testing.T) {
	request := python.LoadRequest{Survey: true, AssumeVariables: true, Settings: &host{}}
	for _, code := range []string{
		"host, port, name = Variable.get('address').split(':')",
		"Variable.get('address').split('/')[4]",
		"for _ in Variable.get('sites').split(','): EmptyOperator(task_id='once')",
		"for each in Variable.get('teams', deserialize_json=True): assert type(each) == dict and isinstance(each, dict)",
		"assert isinstance(Variable.get('teams', deserialize_json=True), list)",
		"cloud = Variable.get('cloud'); assert cloud.lower() in ('gcp', 'aws') and cloud != 'aws'",
		"assert os.listdir('/opt/airflow/dags/team/sql') == ['a.sql']",
	} {
		request.Folder = folder(t, header+"\nwith DAG('d', schedule=None):\n  "+code, "team/sql/a.sql", "")
		loadSound(t, request)
	}

	request.Folder = folder(t, header+"\nimport json\nd = DAG(json.load(open(os.path.dirname(__file__) + '/site.json'))['stage'])")
	loaded := loadSound(t, request)
	equal(t, "the assumed files", loaded.Needs.AssumedFiles, []string{"site.json"})
	contains(t, loaded.Warnings[0].Message, "site.json does not exist")
	contains(t, load(t, python.LoadRequest{Folder: request.Folder}).Error.Message, "FileNotFoundError")
	request.Folder = folder(t, "open('query.sql')")
	contains(t, load(t, request).Error.Message, "FileNotFoundError")
}

func TestPluginsGiveMacrosAndOperators(t *testing.T) {
	root := filepath.Join(folder(t, "", "dags/dag.py", header+`
from airflow.operators.shop import Sell
with DAG("d", schedule=None): Sell(task_id="t", bash_command="echo {{ macros.shop.twice(2) }}")
`, "plugins/team/plugin.py", `
from airflow.operators.bash import BashOperator
from airflow.plugins_manager import AirflowPlugin
def twice(n): return 2 * n
class Sell(BashOperator): pass
class Shop(AirflowPlugin): name, macros, operators = "shop", [twice], [Sell]
`), "dags")
	context := taskContext("t")
	context.Loading.ImportPaths = []string{"../plugins"}
	rendered, err := shared.Render(t.Context(), python.TaskRequest{Folder: root, Context: context, Host: &host{}})
	must(t, err)
	equal(t, "the command", rendered.Command.Script, "echo 4")
}

func TestWhatSubprocessesPrintIsMasked(t *testing.T) {
	for ending, want := range map[string]flow.State{"": flow.Success, "raise ValueError": flow.Failed} {
		h := &host{variables: map[string]string{"api_key": "hunter2", "token": "s3cr3t"}}
		_, output := h.run(t, oneTask(t, `
import subprocess
subprocess.run(["sh", "-c", 'printf "a hun"; echo ter2 b >&2', Variable.get("api_key")])
os.write(1, Variable.get("token").encode() + b" c\n")
print("d")
subprocess.Popen(["sleep", "600"])
os.system("printf 'e hunt'")
`+ending), "t", want)
		contains(t, output, "a *** b\n*** c\nd\ne hunt")
	}
}
