//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/hookserver"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func (s *site) alertTo(hook *hookserver.Server) {
	routes := harness.WriteRoutes(s.t, fmt.Sprintf("routes: [{name: all, format: json, webhook: %q}]", hook.URL))
	s.settings = append(s.settings, "MEDUSA_ALERTS="+routes)
}

// The node is only an object. The test reports for its kubelet, and marks it silent as the control plane would after 50 seconds.
func TestATaskOnADeadNodeSaysSoAndEndsWhenTheNodeIsOutOfService(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MySQL), newNamespace(t)
	hook := hookserver.Start(t, "")
	node := servers.Unique("dying-")
	apply(t, namespace, "{apiVersion: v1, kind: Node, metadata: {name: "+node+"}, spec: {unschedulable: true}}")
	t.Cleanup(func() { kubectl(t, "delete", "node", node) })
	report := func(object, status string) {
		kubectl(t, "patch", object, "-n", namespace, "--subresource=status", "-p", "status: "+status)
	}
	now := time.Now().UTC().Format(time.RFC3339)
	report("node/"+node, `{conditions: [{type: Ready, status: "True", lastHeartbeatTime: "`+now+`"}]}`)
	s.writeDAG("d.py", podPrelude+`
class Moving(KubernetesPodOperator):
    def execute(self, context):
        if context["ti"].try_number == 1:
            self.full_pod_spec = k8s.V1Pod(spec=k8s.V1PodSpec(node_name="`+node+`", containers=[]))
        return super().execute(context)
with manual("d", default_args=ARGS):
    Moving(task_id="work", image=IMAGE, cmds=["true"], retries=1, retry_delay=timedelta(hours=1))
`)
	s.alertTo(hook)
	s.scheduler()
	first := s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger("d", nil)
	var pod string
	harness.Eventually(t, "the pod", func() bool {
		pod = kubectl(t, "get", "pods", "-n", namespace, "-o", "name")
		return pod != ""
	})
	report(pod, `{phase: Running, conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: base, image: i, imageID: "",
		ready: true, restartCount: 0, state: {running: {startedAt: "`+now+`"}}}]}`)
	run.AwaitTask("work", "running", "state")

	report("node/"+node, `{conditions: [{type: Ready, status: Unknown}]}`)
	report(pod, `{conditions: [{type: Ready, status: "False"}]}`)
	run.AwaitTask("work", "dead_node", "reason", "code")
	run.AwaitLog("work", "its node "+node+" has stopped answering")
	expectContains(t, s.Get("/api/medusa/v1/dags/d/why"), node, "out-of-service")
	expectContains(t, harness.AwaitAlert(t, hook, "d/work is on a dead node"), `"kind":"dead_node"`, node)
	first.Kill()
	s.podWorker(s.queue, namespace, shellImage)
	run.AwaitLog("work", "has taken over")
	run.AwaitLog("work", "has stopped answering")
	run.AwaitTask("work", "dead_node", "reason", "code")
	expectEqual(t, "attempts while the first may still run", len(run.Task("work").At("attempts").List()), 1)

	kubectl(t, "taint", "node", node, "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute")
	run.Await("success")
	expectContains(t, run.Task("work").At("attempts", 0), `"cause":"evicted"`, "the node "+node+" is gone")
}

// freezeKubelet stops the test cluster's kubelet, while its containers run on.
func freezeKubelet(t *testing.T) (thaw func()) {
	for word := range strings.FieldsSeq(output(t, "./cluster.sh", "pids")) {
		if name, _ := os.ReadFile("/proc/" + word + "/comm"); string(name) == "kubelet\n" {
			pid := sure(strconv.Atoi(word))(t)
			sure(0, syscall.Kill(pid, syscall.SIGSTOP))(t)
			thaw = func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
			t.Cleanup(func() {
				thaw()
				kubectl(t, "wait", "nodes", "-l", "kubernetes.io/os", "--for", "condition=Ready", "--timeout", "2m")
			})
			return thaw
		}
	}
	t.Fatal("the test cluster has no kubelet")
	return nil
}

func TestATaskWithATimeoutEndsOnASilentNodeAtSize(t *testing.T) {
	needsFullSize(t)
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("limited", "trap '' TERM; echo up; while sleep 0.5; do " + note("beat") + "; done", execution_timeout=timedelta(seconds=30))
    bash("unlimited", "echo up; " + until("go"))
`)
	s.scheduler()
	s.podWorker(s.queue, namespace, shellImage, "--start-timeout", "20s")
	run := s.Trigger("d", nil)
	run.AwaitLog("limited", "up\n")
	run.AwaitLog("unlimited", "up\n")
	thaw := freezeKubelet(t)
	awaitLong := func(taskID, want string, path ...any) {
		for deadline := time.Now().Add(4 * time.Minute); run.Task(taskID).At(path...).String() != want; time.Sleep(time.Second) {
			if time.Now().After(deadline) {
				t.Fatalf("%s is still %s", taskID, run.Task(taskID))
			}
		}
	}
	awaitLong("limited", "dead_node", "reason", "code")
	run.AwaitLog("limited", "the attempt ends at")
	awaitLong("limited", "failed", "state")
	beats := s.ledger.count("beat")
	expectContains(t, run.Task("limited").At("attempts", 0, "message"), "own deadline has passed")
	expectEqual(t, "the task with no deadline", run.Task("unlimited").At("reason", "code").String(), "dead_node")

	thaw()
	run.AwaitLog("unlimited", "The node answers again.")
	s.ledger.say("go")
	run.AwaitTask("unlimited", "success", "state")
	expectEqual(t, "beats after the attempt's end", s.ledger.count("beat")-beats, 0)
}
