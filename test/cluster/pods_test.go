//go:build cluster

package cluster

import (
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/servers"
)

const podPrelude = `
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.secret import Secret
from airflow.providers.docker.operators.docker import DockerOperator
from kubernetes.client import models as k8s
IMAGE = os.environ["SHELL_IMAGE"]
def pod(task_id, script, **arguments):
    return KubernetesPodOperator(task_id=task_id, **{"image": IMAGE, "cmds": ["sh", "-c"], "arguments": [script], **arguments})
def returning(task_id, words, **arguments):
    return pod(task_id, f'echo "\\"{words}\\"" > /airflow/xcom/return.json', do_xcom_push=True, **arguments)
`

func TestPodOperatorsRunAsOneJobEach(t *testing.T) {
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	kubectl(t, "create", "secret", "generic", "shop", "-n", namespace, "--from-literal", "KEY=k1")
	s.dags.Write("pods/base.yaml", "\ufeff"+strings.ReplaceAll(`apiVersion: v1
kind: Pod
metadata: {name: from-file}
spec:
  containers:
    - name: other
      image: `+shellImage+`
      env: [{name: A, value: file}, {name: B, value: file}, {name: C, value: file}]
    - {name: main, image: "`+shellImage+`", command: [sleep, "600"]}
  terminationGracePeriodSeconds: 1
`, "\n", "\r\n"))
	s.writeDAG("d.py", podPrelude+`
class Dated(KubernetesPodOperator):
    def execute(self, context):
        self.env_vars.append(k8s.V1EnvVar(name="RUN", value=context["dag_run"].conf["word"]))
        return super().execute(context)

with manual("d", default_args=ARGS):
    shared = [k8s.V1VolumeMount(name="work", mount_path="/work")]
    returning(
        "whole", "$(cat /work/note) $WORD $ONE $(cat /keys/KEY) $(id -u)", name="Whole_One",
        env_vars={"WORD": "{{ dag_run.conf.word }}"}, security_context={"runAsUser": 1234},
        secrets=[Secret("env", "one", "shop", "KEY"), Secret("volume", "/keys", "shop")],
        volumes=[k8s.V1Volume(name="work", empty_dir=k8s.V1EmptyDirVolumeSource())], volume_mounts=shared,
        init_containers=[k8s.V1Container(name="init", image=IMAGE, command=["sh", "-c", "echo ready > /work/note"], volume_mounts=shared)],
        container_resources=k8s.V1ResourceRequirements(limits={"memory": "64Mi"}),
    )
    over = k8s.V1Pod(spec=k8s.V1PodSpec(containers=[k8s.V1Container(name="x", env=[k8s.V1EnvVar("B", "spec"), k8s.V1EnvVar("C", "spec")])]))
    returning("layered", "$A $B $C", image=None, pod_template_file="pods/base.yaml", full_pod_spec=over, env_vars={"C": "own"})
    large = pod("large", """(printf '{"n": 1, "text": "'; head -c 4000000 /dev/zero | tr '\\0' x; echo '"}') > /airflow/xcom/return.json""", do_xcom_push=True)
    pod("secret", until("go") + "; test {{ conn.db.password }} = $PASSWORD -a $(echo $PASSWORD | wc -c) = 8", env_vars={"PASSWORD": "{{ conn.db.password }}"})
    pod("skips", "exit 7", skip_on_exit_code=[7], do_xcom_push=True)
    Dated(task_id="subclass", image=IMAGE, cmds=["sh", "-c", 'echo "\\"$RUN\\"" > /airflow/xcom/return.json'], do_xcom_push=True)
    DockerOperator(task_id="docker", image=IMAGE, command="sh -c 'echo $A $B $(id -u) $(ls -d $AIRFLOW_TMP_DIR); sleep 1'",
                   environment={"A": "{{ dag_run.conf.word }}"}, private_environment={"B": "b"}, user=55, mem_limit="64m")
    override = k8s.V1Pod(spec=k8s.V1PodSpec(containers=[k8s.V1Container(name="base", image="`+pythonImage+`", env=[k8s.V1EnvVar("A", "override")])]))
    task(lambda rows: f"{os.environ['A']} {len(rows['text'])}", task_id="python", executor_config={"pod_override": override})(large.output)

    @task.kubernetes(image="`+pythonImage+`", do_xcom_push=True)
    def function(word, when):
        import importlib.util
        return [word, when.year, importlib.util.find_spec("pendulum")]

    @task.docker(image="`+pythonImage+`")
    def in_docker(items):
        return len(items)

    import pendulum
    in_docker(function("{{ dag_run.conf.word }}", pendulum.datetime(2024, 3, 1)))
`)
	s.Call("POST", "/api/v2/connections", map[string]any{"connection_id": "db", "conn_type": "mysql", "password": "hunter2"})
	s.scheduler()
	s.podWorker(s.queue, namespace, shellImage, "--memory", "256Mi")
	run := s.Trigger("d", map[string]any{"word": "hello"})
	run.AwaitTask("secret", "running", "state")
	if jobs := kubectl(t, "get", "jobs,pods", "-n", namespace, "-o", "json"); strings.Contains(jobs, "hunter2") {
		t.Error("a Job's definition holds a password")
	}
	s.ledger.say("go")
	run.Await("success")
	for taskID, want := range map[string]string{
		"whole": "ready hello k1 k1 1234", "layered": "file spec own", "subclass": "hello", "docker": "hello b 55 /tmp/airflow",
		"python": "override 4000000", "function": `["hello",2024,null]`, "in_docker": "3",
	} {
		expectEqual(t, taskID, run.XCom(taskID), want)
	}
	expectEqual(t, "skip_on_exit_code", run.Task("skips").At("state").String(), "skipped")
	expectContains(t, s.Get("/api/v2"+run.Path()+"/taskInstances/whole/xcomEntries/pod_name").At("value"), "whole-one-")
	awaitNoJobs(t, namespace)
}

func TestPodsThatAskTooMuchOrGoWrongSayWhy(t *testing.T) {
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", podPrelude+`
with manual("d", default_args=ARGS):
    pod("namespace", "true", namespace="elsewhere")
    pod("account", "true", pod_template_dict={"spec": {"serviceAccount": "other"}})
    pod("privileged", "true", container_security_context={"privileged": True})
    DockerOperator(task_id="path", image=IMAGE, command="true", volumes=["/no/such/folder:/data"])
    bash("override", "true", executor_config={"pod_override": k8s.V1Pod(spec=k8s.V1PodSpec(host_pid=True, containers=[]))})
    pod("allowed", "true", container_security_context={"capabilities": {"add": ["CHOWN"]}})
    pod("not_json", "echo hello > /airflow/xcom/return.json", do_xcom_push=True)
    pod("too_large", "head -c 5000000 /dev/zero > /airflow/xcom/return.json", do_xcom_push=True)
    pod("no_file", "true", do_xcom_push=True)
    pod("init", "true", init_containers=[{"name": "first", "image": IMAGE, "command": ["false"]}])
    pod("slow", "true", node_selector={"no": "such-node"}, startup_timeout_seconds=1)
    pod("no_template", "true", pod_template_file="missing.yaml")
`)
	s.scheduler()
	s.podWorker(s.queue, namespace, shellImage, "--allow-pod", "capabilities")
	run := s.Trigger("d", nil)
	run.AwaitTask("slow", "could_not_start", "attempts", 0, "cause")
	run.Mark("slow", "failed") // or it would be repeated, as it never started
	run.Await("failed")
	for taskID, want := range map[string]string{
		"namespace": "--allow-namespace", "account": "--allow-service-account", "privileged": "--allow-pod privileged",
		"path": "--allow-pod host-path", "override": "--allow-pod host-pid", "allowed": `"state":"success"`,
		"not_json": "must hold JSON", "too_large": "limit of 4 MiB", "no_file": `"state":"success"`,
		"init": "the init container first exited", "slow": "no node can take the pod", "no_template": "missing.yaml is not there",
	} {
		expectContains(t, run.Task(taskID).At("attempts", 0), want)
	}
	awaitNoJobs(t, namespace)
}

func TestAPodsXComOutlivesItsWorker(t *testing.T) {
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", podPrelude+`
with manual("d", default_args=ARGS):
    pod("work", f"echo started; {until('go')}; echo [1] > /airflow/xcom/return.json", do_xcom_push=True)
`)
	s.scheduler()
	first := s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger("d", nil)
	run.AwaitLog("work", "started\n")
	first.Stop()
	s.ledger.say("go")
	kubectl(t, "wait", "jobs", "--all", "-n", namespace, "--for", "condition=Complete", "--timeout", "2m")
	s.podWorker(s.queue, namespace, shellImage)
	run.Await("success")
	expectEqual(t, "the XCom", run.XCom("work"), "[1]")
}
