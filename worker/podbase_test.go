package worker

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/kjob"
)

const basePod = `
metadata: {labels: {team: data, tier: base}, annotations: {karpenter.sh/do-not-disrupt: "false"}}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 7, fsGroup: 8}
  nodeSelector: {pool: etl}
  volumes: [{name: cache, hostPath: {path: /cache}}]
  containers:
    - {name: proxy, image: proxy}
    - name: base
      image: from-template
      command: [airflow]
      securityContext: {allowPrivilegeEscalation: false, runAsUser: 9}
      resources: {requests: {cpu: 3, memory: 3Gi}}
      env: [{name: A, value: template}, {name: B, value: template}]
`

func TestTheEnvironmentsPodLiesUnderATasks(t *testing.T) {
	for name, c := range map[string]struct{ task, has, lacks string }{
		"a plain task": {
			"",
			`"team":"data" "pool":"etl" "image":"from-template" "name":"proxy" "/cache" "runAsUser":9 "karpenter.sh/do-not-disrupt":"false" ` +
				`"safe-to-evict":"false" "cpu":"3" {"name":"A","value":"flag"} {"name":"B","value":"template"} "limits":{"memory":"1Gi"}`,
			`"airflow" "3Gi"`,
		},
		"its own labels, user and containers": {
			`{"metadata": {"labels": {"tier": "own"}}, "spec": {"securityContext": {"runAsUser": 5},
				"containers": [{"name": "work", "resources": {"limits": {"memory": "2Gi"}}}, {"name": "second", "image": "second"}]}}`,
			`"team":"data" "tier":"own" {"runAsUser":5,"runAsNonRoot":true,"fsGroup":8} "name":"proxy" "2Gi" ` +
				`"image":"second","resources":{"requests":{"cpu":"100m"}},"securityContext":{"allowPrivilegeEscalation":false}`,
			`"runAsUser":9 "cpu":"3" "1Gi"`,
		},
		"root": {
			`{"spec": {"containers": [{"securityContext": {"runAsUser": 0}}]}}`,
			`"runAsUser":0 "pool":"etl"`,
			`runAsNonRoot allowPrivilegeEscalation`,
		},
	} {
		environment := Environment{Memory: "1Gi", DefaultRequests: kjob.Requests{CPU: "100m"}, Env: map[string]string{"A": "flag"}}
		if err := environment.SetPodTemplate([]byte(basePod)); err != nil {
			t.Fatal(err)
		}
		attempt := shellAttempt(t, "true")
		if c.task != "" {
			attempt.spec.Pod, _ = json.Marshal(flow.Pod{Layers: []json.RawMessage{json.RawMessage(c.task)}})
		}
		spec, err := environment.jobSpec(attempt, "site", podAccess{})
		if err != nil {
			t.Fatal(name, err)
		}
		job, _, err := kjob.Render(spec)
		if err != nil {
			t.Fatal(name, err)
		}
		text, _ := json.Marshal(job.Spec.Template)
		pod := strings.ReplaceAll(string(text), "cluster-autoscaler.kubernetes.io/", "")
		for want := range strings.FieldsSeq(c.has) {
			if !strings.Contains(pod, want) {
				t.Errorf("%s: the pod lacks %s", name, want)
			}
		}
		for unwanted := range strings.FieldsSeq(c.lacks) {
			if strings.Contains(pod, unwanted) {
				t.Errorf("%s: the pod has %s", name, unwanted)
			}
		}
	}
}

func TestAPodThatCouldNotFetchItsTaskSpendsNoRetry(t *testing.T) {
	for message, want := range map[string]flow.Blame{python.PodNotStarted: flow.BlameNotStarted, "": flow.BlameTask} {
		outcome := kjob.Outcome{Started: true, Cause: kjob.Exited, ExitCode: new(kjob.TemporaryFailure), TerminationMessage: message}
		if got := resultOf(outcome, shellAttempt(t, "true")).Blame; got != want {
			t.Errorf("after the message %q, the blame is %q", message, got)
		}
	}
}
