package e2e

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestCallbacksSeeWhatHappened(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from airflow.notifications.basenotifier import BaseNotifier
def note(name, *facts):
    path = os.environ["SCRATCH"] + "/" + name
    with open(path + ".draft", "w") as file:
        print(*facts, end="", file=file)
    os.rename(path + ".draft", path)
class Note(BaseNotifier):
    template_fields = ("text",)
    def __init__(self, name, text): self.name, self.text = name, text
    def notify(self, context): note(self.name, self.text)
def failed(context):
    ti, error = context["ti"], context["exception"]
    note("failure", ti.state, ti.try_number, isinstance(error, KeyError), error, ti.end_date >= ti.start_date, context["task"].op_args[0])
def run_failed(context):
    run = context["dag_run"]
    note("run", run.state, context["reason"], sorted(ti.task_id for ti in run.get_task_instances(state="failed")), run.get_task_instance("fine").state)
with manual("d", on_failure_callback=run_failed):
    @task(retries=1, retry_delay=0, on_retry_callback=Note("retry", "{{ ti.state }}"), on_failure_callback=[lambda context: 1 / 0, failed])
    def breaks(name): raise KeyError(name)
    breaks("{{ task.task_id }}")
    bash("fine", "true", on_execute_callback=Note("execute", "{{ ti.state }}"), on_success_callback=Note("success", "{{ ti.log_url }}"))
    bash("skips", "exit 99", on_skipped_callback=Note("skipped", "{{ ti.state }}"))
    bash("template", "{{ nope }}", on_failure_callback=Note("template", "{{ task.bash_command }}"))
    BashOperator.partial(task_id="mapped", on_success_callback=Note("mapped", "{{ ti.map_index }} {{ task.bash_command }}")).expand(bash_command=["true"])
`)
	s.Start().Trigger("d", nil).Await("failed")
	for name, want := range map[string]string{
		"failure":  "failed 2 True 'breaks' True breaks",
		"retry":    "up_for_retry",
		"execute":  "running",
		"success":  "/dags/d/runs/manual__",
		"skipped":  "skipped",
		"template": "{{ nope }}",
		"mapped":   "0 true",
		"run":      "failed task_failure ['breaks', 'template'] success",
	} {
		harness.Eventually(t, "the callback "+name, func() bool { return s.Scratch.Has(name) })
		expectContains(t, s.Scratch.Read(name), want)
	}
}
