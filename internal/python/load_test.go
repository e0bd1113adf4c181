package python_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

func TestLoadGivesTheDefinition(t *testing.T) {
	source := header + `
print("loading")
zone = datetime.timezone(datetime.timedelta(hours=-3))
with DAG("d", schedule="0 6 * * *", start_date=datetime.datetime(2024, 1, 1, tzinfo=zone), tags={"b", "a"},
         default_args={"retries": "2", "run_as_user": "etl"}, params={"n": 1}):
    BashOperator(task_id="z", bash_command="true\n", env={"A": "1"}) >> EmptyOperator(task_id="a")
`
	var first []byte
	for _, source := range []string{source, "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")} {
		output := newLog()
		loaded := loadSound(t, python.LoadRequest{Folder: folder(t, source), Output: output})
		dag := loaded.DAGs[0]
		must(t, (&flow.Version{DAG: dag}).Compile())
		equal(t, "output", output.String(), "loading\n")
		equal(t, "lines", loaded.Lines, map[string]int{"d": 4})
		equal(t, "tags", dag.Tags, []string{"a", "b"})
		equal(t, "schedule", dag.Schedule, timetable.Spec{Kind: timetable.KindCron, Intervals: true, Crons: []string{"0 6 * * *"}, Timezone: "-03:00"})
		equal(t, "start", dag.StartDate.UTC(), time.Date(2024, 1, 1, 3, 0, 0, 0, time.UTC))
		equal(t, "retries", dag.Tasks[0].Retries, 2)
		equal(t, "downstream", dag.Tasks[1].Downstream, []string{"a"})
		equal(t, "command", *dag.Tasks[1].Command,
			flow.Command{Script: "true", Env: map[string]string{"A": "1"}, ReplaceEnv: true, SkipExitCodes: []int{99}, PushOutput: true})
		equal(t, "warnings", loaded.Warnings,
			[]flow.Problem{{File: "dag.py", Line: 6, Message: "run_as_user is accepted, but has no effect in Medusa"}})
		encoded, err := json.Marshal(loaded)
		must(t, err)
		if first != nil {
			equal(t, "the result in another folder, with a BOM and CRLF", string(encoded), string(first))
		}
		first = encoded
	}
}

func TestKindsAndCommands(t *testing.T) {
	loaded := loadSound(t, python.LoadRequest{Folder: folder(t, header+`
from medusa import KJobOperator
class Preset(BashOperator):
    def __init__(self, **kwargs): super().__init__(bash_command="true", **kwargs)
class Wrapped(BashOperator):
    def execute(self, context): return super().execute(context)
with DAG("d", schedule=None):
    plain = Preset(task_id="shell.static", executor_config={"KubernetesExecutor": {"image": "tools"}})
    BashOperator(task_id="shell.template", bash_command="true", env={"A": "{{ ds | upper }}"})
    BashOperator(task_id="shell.file", bash_command="run.sh")
    BashOperator(task_id="shell.xcom", bash_command=plain.output)
    BashOperator(task_id="shell.own_path", bash_command=f"cat {__file__}")
    BashOperator(task_id="shell.static-neighbour", bash_command="cat " + __file__.replace("/dag.py", "-old/x"), executor_config={"image": "tools"})
    KJobOperator(task_id="container.static", image="tools", script="run.sh")
    KJobOperator(task_id="container.template", image="tools:{{ ds }}", script="true")
    EmptyOperator(task_id="empty.plain")
    EmptyOperator(task_id="python.hook", pre_execute=print)
    Wrapped(task_id="python.subclass", bash_command="true")
    task.bash(task_id="python.decorated")(lambda: "true")()
`)})
	equal(t, "tasks", len(loaded.DAGs[0].Tasks), 12)
	for _, task := range loaded.DAGs[0].Tasks {
		kind, variant, _ := strings.Cut(task.ID, ".")
		equal(t, task.ID, task.Kind, flow.TaskKind(kind))
		equal(t, task.ID+" has a command", task.Command != nil, strings.HasPrefix(variant, "static"))
		if task.Command != nil {
			equal(t, task.ID+" image", task.Command.Image, "tools")
		}
	}
}

func TestBadFilesNameTheirLine(t *testing.T) {
	const slow = "TimeoutError"
	for name, c := range map[string]struct {
		source  string
		line    int
		message string
	}{
		"raises":         {"x = 1\nraise ValueError('two\\nlines')", 3, "ValueError: two lines"},
		"helper raises":  {"import helper\nhelper.fail()", 3, "ZeroDivisionError"},
		"syntax":         {"x = 1\nif x\n  pass", 3, "SyntaxError"},
		"helper syntax":  {"import broken", 2, "SyntaxError"},
		"sys.exit":       {"sys.exit(0)", 2, "sys.exit(0)"},
		"os._exit":       {"x = 1\nos._exit(0)", 3, "exit status 0"},
		"crashes":        {"x = 1\nos.kill(os.getpid(), signal.SIGSEGV)", 3, "segmentation fault"},
		"eats memory":    {"kept = []\nwhile True: kept.append(b'x' * (1 << 20))", 3, "more than 128 MiB"},
		"recurses":       {"def f(): f()\nf()", 2, "RecursionError"},
		"loops":          {"x = 1\nwhile x: x = 1 + abs(0)", 3, slow},
		"swallows":       {"while True:\n  try: time.sleep(60)\n  except BaseException: pass", 3, slow},
		"sits in C":      {"x = 1\nsum(range(10**15))", 3, slow},
		"blocks signals": {"signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\ntime.sleep(600)", 0, slow},
		"cycle":          {"with DAG('d'):\n  a, b, c = (EmptyOperator(task_id=n) for n in 'abc')\n  a >> b\n  c >> a\n  b >> c\n  a >> b", 6, "cycle"},
		"self edge":      {"with DAG('d'):\n  a = EmptyOperator(task_id='a')\n  a >> a", 4, "cycle: a >> a"},
		"duplicate task": {"with DAG('d'):\n  EmptyOperator(task_id='a')\n  EmptyOperator(task_id='a')", 4, "'a'"},
		"duplicate DAG":  {"a = DAG('d')\nb = DAG('d')", 3, "already used on line 2"},
		"invalid id":     {"dag = DAG('a b')", 2, "'a b'"},
		"bad value":      {"with DAG('d'):\n  EmptyOperator(task_id='a', trigger_rule='al_done')\nx = 1", 3, "'al_done' (in the task a)"},
		"no start date":  {"dag = DAG('d', schedule='@daily')", 2, "start_date"},
		"mapping":        {"with DAG('d'):\n  task(task_id='t')(lambda x: x).expand(x='ab')", 3, "unexpected type 'str'"},
		"provider":       {"from airflow.providers.slack.hooks import x\nlist(x)", 3, "apache-airflow-providers-slack"},
		"database":       {"from airflow.models import DagBag\nlist(DagBag().dags)", 3, "support airflow.models.DagBag"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			limits := python.Limits{MemoryBytes: 128 << 20}
			if c.message == slow {
				limits.Timeout = 2 * time.Second
			}
			root := filepath.Join(t.TempDir(), "数据é")
			must(t, os.Symlink(folder(t, header+"\n"+c.source, "helper.py", "def fail(): 1 / 0", "broken.py", "\n\n\n\n)"), root))
			loaded := load(t, python.LoadRequest{Folder: root, Limits: limits})
			if loaded.Error == nil || len(loaded.DAGs) > 0 {
				t.Fatalf("loaded: %+v", loaded)
			}
			equal(t, "file", loaded.Error.File, "dag.py")
			equal(t, "line", loaded.Error.Line, c.line)
			contains(t, loaded.Error.Message, c.message)
			if trace := loaded.Error.Traceback; !strings.HasSuffix(trace, loaded.Error.Message) || strings.Contains(trace, `"/`) {
				t.Errorf("the traceback must hold relative paths and end with the message:\n%s", trace)
			}
		})
	}
}

func TestWhichAirflow(t *testing.T) {
	const two, three = "from airflow import DAG\ndag = DAG('d')\n", "from airflow.sdk import DAG\ndag = DAG('d')\n"
	for name, c := range map[string]struct {
		source                       string
		folder, live, want, warnings int
	}{
		"classic":           {source: two, want: 2},
		"sdk":               {source: three, want: 3},
		"sdk in a function": {source: two + "def f():\n  from airflow.sdk import Variable", want: 2},
		"sdk in a helper":   {source: two + "import helper", want: 3},
		"live":              {source: three, live: 2, want: 2, warnings: 1},
		"folder":            {source: two, folder: 3, live: 2, want: 3},
		"file":              {source: two + "AIRFLOW_VERSION = 3", folder: 2, live: 2, want: 3},
		"another meaning":   {source: two + "AIRFLOW_VERSION = '3.0.1'", want: 2},
	} {
		root := folder(t, c.source, "helper.py", "from airflow import sdk")
		loaded := loadSound(t, python.LoadRequest{Folder: root, AirflowVersion: c.folder, LiveVersion: c.live})
		dag := loaded.DAGs[0]
		equal(t, name, dag.AirflowVersion, c.want)
		equal(t, name+" catchup", dag.Catchup, c.want == 2)
		equal(t, name+" has a default schedule", dag.Schedule.Kind == timetable.KindDelta, c.want == 2)
		equal(t, name+" warnings", len(loaded.Warnings), c.warnings)
	}
}

func TestInputsAndSecretsSurviveACrash(t *testing.T) {
	settings := &host{
		variables:   map[string]string{"db_password": "hunter2", "plain": `{"api_key": "k-123", "n": "visible"}`},
		connections: map[string]string{"db": "postgres://u:p%40ss@h/s?token=t-456&mode=fast"},
	}
	root := folder(t, header+`
import glob, pathlib, lib.helper
from airflow.hooks.base import BaseHook
here = pathlib.Path(__file__).resolve().parent
(here / "lib/steps.txt").read_text(), (here / "flag").exists(), glob.glob(f"{here}/conf/*.yml")
Variable.get("db_password"), Variable.get("plain"), Variable.get("absent", None), BaseHook.get_connection("db")
try: import optional
except ImportError: os._exit(3)
`, "lib/helper.py", "", "lib/steps.txt", "", "conf/a.yml", "", "unrelated.py", "")
	loaded := load(t, python.LoadRequest{Folder: root, Settings: settings})
	equal(t, "line", loaded.Error.Line, 8)
	for _, file := range []string{"dag.py", "lib/helper.py", "lib/steps.txt", "flag", "optional.py", "optional/__init__.py"} {
		equal(t, file+" is an input", slices.Contains(loaded.Inputs.Files, file), true)
	}
	equal(t, "unrelated.py is an input", slices.Contains(loaded.Inputs.Files, "unrelated.py"), false)
	equal(t, "conf was listed", slices.Contains(loaded.Inputs.Folders, "conf"), true)
	equal(t, "the top was listed", slices.Contains(loaded.Inputs.Folders, "."), false)
	equal(t, "variables", loaded.Inputs.Variables,
		map[string]*string{"db_password": new("hunter2"), "plain": new(settings.variables["plain"]), "absent": nil})
	equal(t, "connections", loaded.Inputs.Connections, []string{"db"})
	equal(t, "volatile", loaded.Inputs.Volatile, false)
	equal(t, "secrets", loaded.Secrets, []string{"hunter2", "k-123", "p%40ss", "p@ss", "t-456"})
	if bytecode, _ := filepath.Glob(root + "/*/__pycache__"); len(bytecode) > 0 {
		t.Errorf("bytecode was written: %v", bytecode)
	}
}

func TestVolatileInputs(t *testing.T) {
	outside := filepath.Join(folder(t, ""), "dag.py")
	for source, want := range map[string]bool{
		"import subprocess; subprocess.run('true')":                   true,
		"open('" + outside + "').read()":                              true,
		"import socket; socket.getaddrinfo('127.0.0.1', 1)":           true,
		"import csv, ssl, zoneinfo; zoneinfo.ZoneInfo('Europe/Oslo')": false,
	} {
		equal(t, source, loadSound(t, python.LoadRequest{Folder: folder(t, source)}).Inputs.Volatile, want)
	}
}

func TestOnlyTheModulesOnPythonPathCountAsInstalled(t *testing.T) {
	site := folder(t, "", "company.py", "", "tables.txt", "orders")
	t.Setenv("PYTHONPATH", site)
	interpreter := start(t, options())
	for source, want := range map[string]bool{
		"import company":                                 false,
		"open('" + site + "/tables.txt').read()":         true,
		"import os; os.listdir('" + site + "')":          true,
		"import os; os.path.exists('" + site + "/flag')": true,
	} {
		loaded, err := interpreter.Load(t.Context(), python.LoadRequest{Folder: folder(t, source), File: "dag.py"})
		must(t, err)
		equal(t, "error of "+source, loaded.Error, nil)
		equal(t, source, loaded.Inputs.Volatile, want)
	}
}

func TestAFailureOfSettingsIsNotAMissingVariable(t *testing.T) {
	down := errors.New("the database is down")
	root := folder(t, header+"\ntry: Variable.get('x', 'default')\nexcept BaseException: pass")
	_, err := shared.Load(t.Context(), python.LoadRequest{Folder: root, File: "dag.py", Settings: &host{failures: []error{down}}})
	if !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
}

func TestLoadEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	output, ended := newLog(), make(chan error)
	request := python.LoadRequest{Folder: folder(t, header+"\nprint('busy')\ntime.sleep(600)"), File: "dag.py", Output: output}
	go func() {
		_, err := shared.Load(ctx, request)
		ended <- err
	}()
	output.await(t, "busy")
	cancel()
	equal(t, "error", <-ended, context.Canceled)
}

func BenchmarkLoad(b *testing.B) {
	request := python.LoadRequest{File: "dag.py", Folder: folder(b, header+`
with DAG("d", schedule=None):
    for n in range(10): BashOperator(task_id=f"t{n}", bash_command="true")
`)}
	for b.Loop() {
		_, err := shared.Load(b.Context(), request)
		must(b, err)
	}
}
