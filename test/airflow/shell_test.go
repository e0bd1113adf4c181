//go:build cluster

package airflow_test

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

// A shell task keeps out of Python only where that changes nothing. These tests hold the cases in which it would.

const shellImports = `import sys
from airflow import DAG
from airflow.operators.bash import BashOperator
`

// besideDAGs writes a file of the repository's config folder.
func besideDAGs(t *testing.T, dags harness.Folder, name, content string) {
	harness.FolderAt(t, dags.Path+"/..").Write("config/"+name, content)
}

func TestAShellTaskGetsWhatTheSiteAddsToIt(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		dags := copyOf(t, "")
		dags.Write("shell.py", shellImports+`with DAG("shell", schedule=None):
    BashOperator(task_id="t", bash_command="echo team=$AIRFLOW_CTX_TEAM")
`)
		besideDAGs(t, dags, "airflow_local_settings.py", "def get_airflow_context_vars(context): return {'team': 'blue'}\n")
		tried := decode(t, p.run(t, nil, "dags", "test", "shell", "--dags-folder", dags.Path, "-o", "json"))
		expectEqual(t, "the output", tried.At("task_instances", 0, "xcom", "return_value").String(), "team=blue")
	})
}

func TestMappedShellTasksUseTheSitesXComAndMailBackends(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		dags := copyOf(t, "")
		dags.Write("shell.py", shellImports+`with DAG("shell", schedule=None):
    BashOperator.partial(task_id="mapped").expand(bash_command=["echo a"])
    BashOperator(task_id="mails", bash_command="exit 1", do_xcom_push=False, email="team@example.com")
`)
		besideDAGs(t, dags, "ours.py", `from airflow.models.xcom import BaseXCom
class Upper(BaseXCom):
    @staticmethod
    def serialize_value(value, **_): return BaseXCom.serialize_value(str(value).upper())
def send(to, *_, **__): print("our backend mails", to)
`)
		env := []string{"AIRFLOW__CORE__XCOM_BACKEND=ours.Upper", "AIRFLOW__EMAIL__EMAIL_BACKEND=ours.send"}
		result := p.run(t, env, "dags", "test", "shell", "--dags-folder", dags.Path, "-o", "json")
		expectEqual(t, "the stored value", decode(t, result).At("task_instances", 1, "xcom", "return_value").String(), "A")
		if p == airflow2 { // Airflow 3 sends this mail with its SMTP notifier, whatever the backend.
			expectContains(t, result.Stderr, "our backend mails")
		}
		expectContains(t, p.run(t, env, "dags", "check", "--dags-folder", dags.Path, "-o", "json").Stdout, "email_backend have no effect on the mail of pod")
	})
}

func TestATemplateOfAShellTaskSetsAnAssetEventsExtra(t *testing.T) {
	onEveryRuntime(t, func(t *testing.T, p python) {
		s := p.standalone(t, "")
		s.DAGs.Write("assets.py", shellImports+`import names
orders = names.Asset("s3://lake/orders")
with names.manual("producer"):
    BashOperator(task_id="t", outlets=[orders], bash_command="echo {{ outlet_events[outlets[0]].extra.update({'n': 1}) }}")
`)
		s.Start().Trigger("producer", nil).Await("success")
		s.AwaitValue("/api/v2/assets/events", `{"n":1}`, "asset_events", 0, "extra")
	})
}

func TestAScriptOnAirflow2NeverTakesADefaultForAVariable(t *testing.T) {
	t.Parallel()
	s := airflow2.standalone(t, "")
	s.DAGs.Write("job.txt", "from airflow.models import Variable\nprint(Variable.get('v', 'default'))\n")
	s.DAGs.Write("shell.py", shellImports+`import names, os
job = os.path.join(os.path.dirname(__file__), "job.txt")
with names.manual("shell"):
    BashOperator(task_id="seen", bash_command=f"{sys.executable} '{job}'")
    BashOperator(task_id="unseen", bash_command=f"$PROGRAM '{job}'", env={"PROGRAM": sys.executable}, append_env=True)
`)
	s.Start().Call("POST", "/api/v2/variables", map[string]any{"key": "v", "value": "stored"})
	run := s.Trigger("shell", nil)
	run.Await("failed")
	expectResults(t, run, map[string]string{"seen": "stored"})
	expectContains(t, run.Log("unseen"), "medusa_needs_task_bash")
}
