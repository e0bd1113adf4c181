//go:build cluster

package cluster

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// kueueManifest runs Kueue for the Jobs of one namespace. The cluster has no Services, so the webhook is named by its address.
const kueueManifest = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  kueue.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    leaderElection: {leaderElect: false}
    internalCertManagement: {enable: false}
    webhook: {port: 9443, certDir: /etc/kueue/metrics/certs}
    featureGates: {VisibilityOnDemand: false}
    integrations: {frameworks: [batch/job]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: SYSTEM}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: SYSTEM}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kueue}
spec:
  selector: {matchLabels: {app: kueue}}
  template:
    metadata: {labels: {app: kueue}}
    spec:
      hostNetwork: true
      volumes: [{name: settings, configMap: {name: settings}}, {name: tls, secret: {secretName: tls}}]
      containers:
        - name: kueue
          image: IMAGE
          command: [/kueue, --config, /settings/kueue.yaml]
          env: [{name: KUBERNETES_SERVICE_HOST, value: HOST_IP}, {name: KUBERNETES_SERVICE_PORT, value: "6443"}]
          volumeMounts: [{name: settings, mountPath: /settings}, {name: tls, mountPath: /etc/kueue/metrics/certs}]
          readinessProbe: {httpGet: {port: 8081, path: /readyz}, periodSeconds: 1}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: SYSTEM}
webhooks:
  - &hook
    name: mjob.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: JOBS}}
    clientConfig: {url: "https://HOST_IP:9443/mutate-batch-v1-job", caBundle: AUTHORITY}
    rules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}]
  - <<: *hook
    name: vjob.kb.io
    clientConfig: {url: "https://HOST_IP:9443/validate-batch-v1-job", caBundle: AUTHORITY}
    rules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs]}]
`

const kueueQueues = `
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: JOBS}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: JOBS}
spec:
  namespaceSelector: {}
  stopPolicy: Hold
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: JOBS, resources: [{name: cpu, nominalQuota: 1}]}]}]
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default}, spec: {clusterQueue: JOBS}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: night}, spec: {clusterQueue: JOBS}}
`

// startKueue gives a namespace whose Jobs wait in a queue, and a way to set that queue's stopPolicy. It begins as Hold.
func startKueue(t *testing.T) (namespace string, setPolicy func(string)) {
	system, namespace := newNamespace(t), newNamespace(t)
	definitions := output(t, "../../scripts/test-kueue", "definitions")
	kubectl(t, "apply", "--server-side", "-f", definitions)
	kubectl(t, "wait", "--for", "condition=established", "-f", definitions)
	key, certificate := filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "certificate")
	output(t, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=kueue", "-addext", "subjectAltName=IP:"+hostIP,
		"-keyout", key, "-out", certificate)
	kubectl(t, "create", "secret", "tls", "tls", "-n", system, "--key", key, "--cert", certificate)
	authority := base64.StdEncoding.EncodeToString(sure(os.ReadFile(certificate))(t))
	fill := strings.NewReplacer("SYSTEM", system, "JOBS", namespace, "IMAGE", registry+"/kueue:1", "HOST_IP", hostIP, "AUTHORITY", authority)
	apply(t, system, fill.Replace(kueueManifest))
	t.Cleanup(func() {
		if t.Failed() {
			said, _ := exec.Command("kubectl", "logs", "-n", system, "deployment/kueue", "--tail=20").CombinedOutput()
			t.Logf("%s", said)
		}
		kubectl(t, "delete", "mutatingwebhookconfiguration,clusterrolebinding", system)
		kubectl(t, "delete", "deployment", "kueue", "-n", system, "--cascade=foreground")
	})
	kubectl(t, "wait", "deployment/kueue", "-n", system, "--for", "condition=available", "--timeout", "2m")
	apply(t, namespace, fill.Replace(kueueQueues))
	kubectl(t, "wait", "localqueues", "--all", "-n", namespace, "--for", "jsonpath={.status.conditions}")
	return namespace, func(policy string) {
		kubectl(t, "patch", "clusterqueue", namespace, "--type", "merge", "-p", fmt.Sprintf("spec: {stopPolicy: %s}", policy))
	}
}

func TestKueueAtSize(t *testing.T) {
	needsFullSize(t)
	namespace, setPolicy := startKueue(t)
	s := newSite(t, servers.MariaDB)
	s.writeDAG("d.py", podPrelude+`
with manual("d", default_args=ARGS):
    bash("by_default", note("by_default"))
    pod("labelled", note("labelled"), labels={"kueue.x-k8s.io/queue-name": "night"})
    bash("stopped", note("stopped"))
with manual("long", default_args=ARGS):
    bash("work", note("work$AIRFLOW_CTX_TRY_NUMBER") + "; " + until("go"), retries=1, retry_delay=timedelta(hours=1))
`)
	const startTimeout = 15 * time.Second
	flags := []string{"--start-timeout", startTimeout.String(), "--cpu-request", "10m"}
	s.scheduler()
	worker := s.podWorker(s.queue, namespace, shellImage, flags...)
	pods := func() string {
		return kubectl(t, "get", "pods", "-n", namespace, "-o", "jsonpath={..conditions..reason} {..uid}")
	}

	// A wait in the queue is no part of the time to start, and a Job that is stopped there never starts.
	run := s.Trigger("d", nil)
	run.AwaitLog("by_default", "Kueue has not admitted the Job from its queue default")
	run.AwaitLog("labelled", "from its queue night")
	run.AwaitLog("stopped", "Kueue has not admitted")
	queuedAt := time.Now()
	run.Mark("stopped", "failed")
	run.AwaitTask("stopped", "stopped", "attempts", 0, "cause")
	harness.Eventually(t, "the start timeout to pass", func() bool { return time.Since(queuedAt) > startTimeout+2*time.Second })
	expectEqual(t, "pods before admission", pods(), "")
	setPolicy("None")
	for _, taskID := range []string{"by_default", "labelled"} {
		run.AwaitTask(taskID, "success", "state")
		expectEqual(t, "attempts of "+taskID, len(run.Task(taskID).At("attempts").List()), 1)
		expectEqual(t, "starts of "+taskID, s.ledger.count(taskID), 1)
	}
	expectEqual(t, "starts of the stopped task", s.ledger.count("stopped"), 0)

	// Kueue takes a running Job back and admits it again, while no worker is there.
	run = s.Trigger("long", nil)
	s.ledger.await("work1", 1)
	worker.Kill()
	setPolicy("HoldAndDrain")
	harness.Eventually(t, "the pod to go", func() bool { return pods() == "" })
	setPolicy("None")
	harness.Eventually(t, "a second pod to be held back", func() bool { return strings.Contains(pods(), "SchedulingGated") })
	s.podWorker(s.queue, namespace, shellImage, flags...)
	s.ledger.await("work2", 1)
	expectContains(t, run.Task("work").At("attempts", 0), `"cause":"evicted"`, "preempts")

	// It does so again, while a worker follows the Job.
	setPolicy("HoldAndDrain")
	run.AwaitTask("work", "evicted", "attempts", 1, "cause")
	setPolicy("None")
	s.ledger.say("go")
	run.Await("success")
	for _, try := range []string{"work1", "work2", "work3"} {
		expectEqual(t, "starts of "+try, s.ledger.count(try), 1)
	}

	alone := output(t, "../../bin/kjob", "-n", namespace, "-i", shellImage, "--cpu", "100m", "-s", "echo admitted")
	expectEqual(t, "kjob's own output", alone, "admitted")
}
