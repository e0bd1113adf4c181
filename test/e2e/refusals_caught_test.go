package e2e

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestARefusalCountsEvenIfItIsCaught(t *testing.T) {
	t.Parallel()
	dags := harness.NewFolder(t)
	dags.WriteDAG("factory.py", `
from airflow.configuration import conf
kept = manual("kept")
try:
    conf.as_dict()
    dropped = manual("dropped")
except Exception:
    pass
`)
	dags.WriteDAG("caught.py", `
def weight(task=None):
    try:
        return task.priority_weight_total
    except Exception:
        return 0
def probe(ti=None):
    try:
        from airflow.no_such_module import anything
    except ImportError:
        return hasattr(ti, "no_such_member")
with manual("caught", user_defined_macros={"weight": weight}):
    task(weight, task_id="failed_in_python")()
    bash("failed_in_template", "echo {{ weight(task) }}")
    task(probe, task_id="success")()
`)
	report := checkAsJSON(t, "dags", "check", "--dags-folder", dags.Path)
	expectContains(t, report.At("import_errors").String(), "factory.py", "conf.as_dict")

	tried := checkAsJSON(t, "dags", "test", "caught", "--dags-folder", dags.Path)
	states := map[string]string{}
	for _, instance := range tried.At("task_instances").List() {
		states[instance.At("task_id").String()] = instance.At("state").String()
		if instance.At("state").String() == "failed" {
			expectEqual(t, "the result of a failed task", instance.At("xcom").String(), "{}")
		}
	}
	for taskID, want := range map[string]string{"failed_in_python": "failed", "failed_in_template": "failed", "success": "success"} {
		expectEqual(t, taskID, states[taskID], want)
	}
}
