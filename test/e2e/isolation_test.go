package e2e

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

const localPods = `
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.docker.operators.docker import DockerOperator
with manual("d"):
    KubernetesPodOperator(task_id="pod", image="tools", cmds=["sh", "-c"], env_vars={"N": "2"}, do_xcom_push=True,
                          arguments=["echo [$(N), $N] > /airflow/xcom/return.json"])
    DockerOperator(task_id="docker", image="tools", command="echo $(N) $$", environment={"N": 2})

    @task.kubernetes_cmd(image="tools", do_xcom_push=True)
    def command(number):
        return ["sh", "-c", f"echo {number} > /airflow/xcom/return.json"]

    @task.skip_if(lambda context: True)
    @task.kubernetes(image="tools")
    def skipped():
        raise SystemExit(1)

    @task.docker(image="tools", multiple_outputs=True)
    def function(run_id):
        return {"kind": run_id[:6]}

    command(len("four"))
    task(lambda kind: kind, task_id="after")(function()["kind"])
    skipped()
`

func TestAnAddressThatNoPodCanReachGetsAWarning(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.Env = []string{"MEDUSA_URL=http://127.0.0.1:8080"} // Somebody has set it for the commands.
	process := s.Launch("--runner", "kubernetes", "--default-image", "tools", "--kubeconfig", s.Scratch.Path+"/missing")
	process.Wait()
	expectContains(t, process.Output(), "the address in --url or MEDUSA_URL means that pod, so it is not used")
}

func TestTheDoctorJudgesTheAddressThatPodsWouldGet(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t).Start()
	s.Scratch.Write("pod.yml", "spec: {hostNetwork: true}")
	doctor := func(flags ...string) string {
		args := []string{"doctor", "--home", t.TempDir(), "--runner", "kubernetes", "--kubeconfig", s.Scratch.Path + "/missing"}
		return harness.Run(t, append(args, flags...)...).Stdout
	}
	expectContains(t, doctor(), "there is no --url, so Python tasks cannot run in pods")
	expectContains(t, doctor("--url", s.URL), "means that pod, so Python tasks cannot run in pods")
	expectContains(t, doctor("--url", s.URL, "--pod-template", s.Scratch.Path+"/pod.yml"), "the task API answers at "+s.URL)
}

func TestTheProcessRunnerRunsAPodsCommandOnlyWhenTold(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", localPods)
	run := s.Start().Trigger("d", nil)
	run.Await("failed")
	expectContains(t, run.Log("pod"), "the image tools", "--runner kubernetes", "--ignore-images")
	s.Process.Stop()

	run = s.Start("--ignore-images").Trigger("d", nil)
	run.Await("success")
	for taskID, want := range map[string]string{"pod": "[2,2]", "docker": "$(N) $$", "command": "4", "after": "manual"} {
		expectEqual(t, taskID, run.XCom(taskID), want)
	}
	expectEqual(t, "skip_if", run.Task("skipped").At("state").String(), "skipped")
}

func TestFunctionsRunInOtherInterpreters(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.Write("helper.py", "WORD = 'helper'\n")
	s.DAGs.WriteDAG("d.py", `
import sys, zipfile
from airflow.operators.python import PythonVirtualenvOperator

@task
def wheel():
    path = Variable.get("scratch") + "/tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as files:
        files.writestr("tiny.py", "WORD = 'tiny'")
        files.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        files.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        files.writestr("tiny-1.dist-info/RECORD", "")
    return path

def fails():
    raise KeyError(virtualenv_string_args[0])

with manual("d"):
    @task.virtualenv(requirements=[wheel()], index_urls=[], system_site_packages=False)
    def installed(pair: timedelta, logical_date):
        import importlib.util, tiny
        text = """a
        b"""
        return [tiny.WORD, len(text), pair[1], logical_date.year > 2000, importlib.util.find_spec("pendulum")]

    @task.external_python(python=sys.executable)
    def external(**context):
        from airflow.models import Variable
        from helper import WORD
        print(Variable.get("api_token"))
        return f"{WORD} {len(Variable.get('api_token'))} {context['params']}"

    @task.branch_external_python(python=sys.executable)
    def choose():
        return "left"

    @task.external_python(python=sys.executable, skip_on_exit_code=9)
    def skips():
        raise SystemExit(9)

    installed((1, 2)), external(), skips()
    choose() >> [bash("left", "true"), bash("right", "true")]
    PythonVirtualenvOperator(task_id="fails", python_callable=fails, string_args=["gone"])
`)
	s.Start().Call("POST", "/api/v2/variables", map[string]any{"key": "api_token", "value": "hunter2"})
	s.Call("POST", "/api/v2/variables", map[string]any{"key": "scratch", "value": t.TempDir()})
	run := s.Trigger("d", nil)
	run.Await("failed")
	expectEqual(t, "a virtualenv", run.XCom("installed"), `["tiny",11,2,true,null]`)
	expectEqual(t, "another Python", run.XCom("external"), "helper 7 {}")
	expectContains(t, run.Log("external"), "***\n")
	expectContains(t, run.Task("fails").At("attempts", 0, "message").String(), "KeyError: 'gone'")
	for taskID, want := range map[string]string{"left": "success", "right": "skipped", "skips": "skipped"} {
		expectEqual(t, taskID, run.Task(taskID).At("state").String(), want)
	}
}
