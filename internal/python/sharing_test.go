package python_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
)

const plainFile = `from datetime import datetime, timedelta
from %s import DAG, Param
from airflow.operators.bash import BashOperator
with DAG("%s", schedule="@daily", start_date=datetime(2024, 1, 1), default_args={"retries": 1}):
    tasks = [BashOperator(task_id=f"t{n}", bash_command="true", run_as_user="%s") for n in range(2)]
    tasks[0] >> tasks[1]
`

func TestAFileLoadsAlikeWhateverWasLoadedBefore(t *testing.T) {
	files := map[string]string{
		"two.py": fmt.Sprintf(plainFile, "airflow.models", "two", ""), "three.py": fmt.Sprintf(plainFile, "airflow.sdk", "three", "warned"),
		"assets.py":   "from airflow.sdk import DAG, Asset, task\nwith DAG('a', schedule=[Asset('x')]):\n  @task(outlets=[Asset(name='y', uri='s3://y')])\n  def t(): return 1\n  t()",
		"open.py":     "from airflow import DAG\nDAG('open').__enter__()",
		"class.py":    "from airflow.operators.bash import BashOperator\nBashOperator.doc_md = 'left behind'",
		"setattr.py":  "from airflow.operators.bash import BashOperator\ndef f(): setattr(BashOperator, 'doc_md', 'left behind')\nf()",
		"environ.py":  "import os\nos.environ.update(AIRFLOW__OPERATORS__DEFAULT_QUEUE='left behind')",
		"from.py":     "from os import environ\nenviron['AIRFLOW__OPERATORS__DEFAULT_OWNER'] = 'left behind'",
		"broken.py":   "from airflow import DAG\nwith DAG('broken'): 1 / 0",
		"declared.py": "AIRFLOW_VERSION = 3\nfrom airflow import DAG\nDAG('declared')",
	}
	root := t.TempDir()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	result := func(name string) string {
		loaded, err := shared.Load(t.Context(), python.LoadRequest{Folder: root, File: name})
		must(t, err)
		text, err := json.Marshal(loaded)
		must(t, err)
		return string(text)
	}
	for _, name := range []string{"two.py", "three.py"} {
		alone := result(name)
		contains(t, alone, `"retries":1`)
		for before := range files {
			result(before)
			equal(t, name+" after "+before, result(name), alone)
		}
	}
}

func TestBlanksAreFilledAsJinjaWould(t *testing.T) {
	const all = "{{ds}} {{ ds_nodash }} ${{  ts }} {{ ts_nodash }}\r\n{{ run_id }} {{\nprev_ds }} {{ next_ds_nodash }} {{ yesterday_ds }} {{ tomorrow_ds }}\n"
	for _, c := range []struct {
		airflow   int
		task      string
		inGo      bool
		unplanned bool
	}{
		{2, fmt.Sprintf("BashOperator(task_id='t', bash_command=%q, env={'A': '{{ ds }}', 'B': 'b\\n'}, cwd='/{{ ds }}')", all), true, false},
		{2, fmt.Sprintf("BashOperator(task_id='t', bash_command=%q)", all), true, true},
		{2, "KJobOperator(task_id='t', image='i', script='load {{ ds }}')", true, false},
		{3, "BashOperator(task_id='t', bash_command='{{ ds }} {{ ts }}')", true, false},
		{3, "BashOperator(task_id='t', bash_command='{{ next_ds | default(1) }} {{ ds }}')", false, false},
		{2, "BashOperator(task_id='t', bash_command='{% raw %}{{ ds }}{% endraw %}')", false, false},
		{2, "BashOperator(task_id='t', bash_command='{{ \"{{ ds }}\" }} {# {{ ds }} #}')", false, false},
		{2, "BashOperator(task_id='t', bash_command=f'{datetime.date.today().year} {{{{ ds }}}}')", false, false},
		{2, "import time; BashOperator(task_id='t', bash_command='{{ ds }}' + time.strftime('%Y'))", false, false},
		{2, "from time import sleep, time; BashOperator(task_id='t', bash_command='{{ ds }}' + str(time() > 0))", false, false},
		{2, "from airflow.utils.dates import days_ago; BashOperator(task_id='t', bash_command=f'{{{{ ds }}}} {days_ago(1)}')", false, false},
		{2, "import time; time.sleep(0); BashOperator(task_id='t', bash_command='{{ ds }}' + datetime.date(2020, 1, 1).strftime('%Y'))", true, false},
		{2, "KJobOperator(task_id='t', image='i:{{ ds }}', script='true')", false, false},
	} {
		root := folder(t, header+"\nfrom medusa import KJobOperator\n"+
			"with DAG('d', schedule='0 6 * * *', start_date=datetime.datetime(2024, 1, 1), user_defined_macros={'ds': 'a macro'}): "+c.task)
		version := &flow.Version{DAG: loadSound(t, python.LoadRequest{Folder: root, AirflowVersion: c.airflow}).DAGs[0]}
		must(t, version.Compile())
		date, end := time.Date(2024, 3, 1, 6, 0, 0, 0, time.UTC), time.Date(2024, 3, 2, 6, 0, 0, 0, time.UTC)
		run := &flow.Run{Name: "scheduled__1", Type: flow.RunScheduled, LogicalDate: &date, IntervalStart: &date, IntervalEnd: &end, RunAfter: end, Conf: "{}"}
		if c.unplanned {
			run.Type = flow.RunManual
			run.TriggeredBy = "admin"
			run.LogicalDate = new(date.Add(1500 * time.Microsecond))
		}
		instance := &flow.Instance{TaskID: "t", MapIndex: flow.Unmapped, TryNumber: 1}
		spec := flow.NewSpec(version, run, instance)
		rendered, err := shared.Render(t.Context(), python.TaskRequest{Folder: root, Context: version.TemplateContext(run, instance), Host: &host{}})
		must(t, err)
		equal(t, c.task+" needs no Python", !spec.NeedsRendering(), c.inGo)
		if c.inGo {
			equal(t, c.task, spec.Command, rendered.Command)
		}
		run.LogicalDate = nil
		equal(t, c.task+" needs Python to say what it lacks", flow.NewSpec(version, run, instance).NeedsRendering(), true)
	}
}

func TestRenderingsOfOneFileLeaveNoTraceInOneAnother(t *testing.T) {
	const tasks = `
from airflow.hooks.base import BaseHook
from airflow.utils.dag_parsing_context import get_parsing_context
import os, time
password, seen = BaseHook.get_connection("db").password, []
macros = {"see": lambda name: seen.append(name) or seen, "quit": os._exit, "sleep": time.sleep}
with DAG("d", schedule=None, user_defined_macros=macros):
    for name in "ab": BashOperator(task_id=name, bash_command="{{ see(ti.task_id) }} " + password + %s)
    BashOperator(task_id="quit", bash_command="{{ quit(7) }}")
    BashOperator(task_id="sleep", bash_command="{{ sleep(600) }}")
`
	for _, suffix := range []string{`""`, `get_parsing_context().dag_id`} {
		root := folder(t, header+fmt.Sprintf(tasks, suffix))
		render := func(taskID string, limits python.Limits) (*python.Rendered, error) {
			settings := &host{connections: map[string]string{"db": "postgres://me:hunter22@db"}}
			return shared.Render(t.Context(), python.TaskRequest{Folder: root, Context: taskContext(taskID), Host: settings, Limits: limits})
		}
		for _, taskID := range []string{"a", "b", "a", "quit", "b", "sleep", "a"} {
			switch taskID {
			case "quit":
				_, err := render(taskID, python.Limits{})
				contains(t, fmt.Sprint(err), "exit status 7")
			case "sleep":
				_, err := render(taskID, python.Limits{Timeout: time.Second})
				contains(t, fmt.Sprint(err), "TimeoutError")
			default:
				rendered, err := render(taskID, python.Limits{})
				must(t, err)
				script := "['" + taskID + "'] hunter22"
				if suffix != `""` {
					script += "d"
				}
				equal(t, "the script", rendered.Command.Script, script)
				equal(t, "the secrets", rendered.Secrets, []string{"hunter22"})
			}
		}
	}
}
