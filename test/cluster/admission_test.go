//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func writeFile(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	sure(0, os.WriteFile(path, []byte(content), 0o600))(t)
	return path
}

func apply(t testing.TB, namespace, manifest string) {
	t.Helper()
	kubectl(t, "apply", "-n", namespace, "-f", writeFile(t, manifest))
}

// chartsTaskFlags gives the flags by which the chart shapes its tasks' pods.
func chartsTaskFlags(t *testing.T, v values) []string {
	args := append([]string{"template", "medusa", chart, "-s", "templates/settings.yaml", "-f", valuesFile(t, v)}, neededValues...)
	var files struct{ Data map[string]string }
	sure(0, yaml.Unmarshal([]byte(output(t, "helm", args...)), &files))(t)
	var settings struct{ Worker values }
	sure(0, yaml.Unmarshal([]byte(files.Data["worker-default.yml"]), &settings))(t)
	return []string{
		"--pod-template", writeFile(t, files.Data["worker-default.yml.pod"]),
		"--cpu-request", fmt.Sprint(settings.Worker["cpu-request"]), "--memory-request", fmt.Sprint(settings.Worker["memory-request"]),
	}
}

// restrictedNamespace refuses a pod that breaks the standard `restricted`, or that has a container with no requests.
func restrictedNamespace(t *testing.T) string {
	namespace := newNamespace(t)
	kubectl(t, "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	kubectl(t, "create", "quota", "requests", "-n", namespace, "--hard", "requests.cpu=10,requests.memory=10Gi")
	kubectl(t, "wait", "quota/requests", "-n", namespace, "--for", "jsonpath={.status.used}")
	return namespace
}

func TestTheChartsTasksPassTheRestrictedStandard(t *testing.T) {
	s, namespace := newSite(t, servers.MariaDB), restrictedNamespace(t)
	s.dags.Write("word.txt", "pinned\n")
	s.writeDAG("d.py", podPrelude+`
from medusa import KJobOperator
with manual("d", default_args=ARGS):
    bash("shell", until("go") + "; echo $(id -u) $(cat '{{ dag.folder }}/word.txt') $FROM_TEMPLATE")
    task(lambda: os.getuid(), task_id="python")()
    KJobOperator(task_id="kjob", image=IMAGE, script="test $(id -u) = 10001")
    returning("pod", "$(id -u)", security_context={"runAsUser": 1234}, container_resources={"limits": {"memory": "64Mi"}},
              init_containers=[k8s.V1Container(name="init", image=IMAGE, command=["true"])])
`)
	flags := chartsTaskFlags(t, values{"environmentDefaults": values{"podTemplate": values{
		"metadata": values{"labels": values{"team": "data"}},
		"spec": values{
			"nodeSelector": values{"kubernetes.io/os": "linux"}, "tolerations": []values{{"key": "etl", "operator": "Exists"}},
			"containers": []values{{"name": "base", "env": []values{{"name": "FROM_TEMPLATE", "value": "below"}}}},
		},
	}}})
	s.scheduler()
	s.podWorker(s.queue, namespace, pythonImage, flags...)
	run := s.Trigger("d", nil)
	run.AwaitTask("shell", "running", "state")
	pod := kubectl(t, "get", "pods", "-n", namespace, "-o", "yaml",
		"-l", "medusa-scheduler.github.io/attempt="+run.Task("shell").At("attempts", 0, "id").String())
	expectContains(t, pod, "team: data", "kubernetes.io/os: linux", "key: etl", "cpu: 100m", "memory: 256Mi",
		`cluster-autoscaler.kubernetes.io/safe-to-evict: "false"`, `karpenter.sh/do-not-disrupt: "true"`)
	s.ledger.say("go")
	run.Await("success")
	for taskID, want := range map[string]string{"shell": "10001 pinned below", "python": "10001", "pod": "1234"} {
		expectEqual(t, taskID, run.XCom(taskID), want)
	}
}

func TestTheDoctorTriesAJobAndItsPod(t *testing.T) {
	t.Parallel()
	namespace := restrictedNamespace(t)
	args := []string{"doctor", "--home", t.TempDir(), "--namespace", namespace, "--default-image", shellImage}
	expectContains(t, diagnose(t, 1, args...), "job failed", "violates PodSecurity", "--pod-template")
	flags := chartsTaskFlags(t, values{})
	expectContains(t, diagnose(t, 1, append(args, flags[:2]...)...), "job failed", "must specify requests.cpu")
	expectContains(t, diagnose(t, 0, append(args, flags...)...), "job ok")
	unrestricted := chartsTaskFlags(t, values{"environments": values{"default": values{"restricted": false}}})
	expectContains(t, diagnose(t, 1, append(args, unrestricted...)...), "violates PodSecurity")
	misspelt := writeFile(t, "spec: {tolerashuns: []}")
	expectContains(t, diagnose(t, 1, append(args, "--pod-template", misspelt)...), misspelt, "tolerashuns")
	expectEqual(t, "what it has made", kubectl(t, "get", "jobs,pods", "-n", namespace, "-o", "name"), "")
}

func TestANodeThatRefusesAPodCostsNoRetry(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	node := kubectl(t, "get", "nodes", "-l", "kubernetes.io/os", "-o", "jsonpath={.items[0].metadata.name}")
	s.writeDAG("d.py", `with manual("d", default_args=ARGS): bash("work", "true")`)
	s.scheduler()
	tooLarge := writeFile(t, "spec: {nodeName: "+node+", containers: [{resources: {requests: {cpu: 4000}}}]}")
	refused := s.podWorker(s.queue, namespace, shellImage, "--pod-template", tooLarge)
	run := s.Trigger("d", nil)
	run.AwaitTask("work", "could_not_start", "attempts", 0, "cause")
	expectContains(t, run.Task("work").At("attempts", 0, "message"), "cpu")
	refused.Stop()
	s.podWorker(s.queue, namespace, shellImage)
	run.Await("success")
	expectEqual(t, "the try", run.Task("work").At("try_number").String(), "1")
	harness.Eventually(t, "the refused pods to go", func() bool { return kubectl(t, "get", "pods", "-n", namespace, "-o", "name") == "" })
}
