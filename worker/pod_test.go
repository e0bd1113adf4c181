package worker

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/kjob"
)

func renderPod(t *testing.T, environment Environment, template, layer string, secrets ...string) (corev1.PodSpec, error) {
	attempt := shellAttempt(t, "", secrets...)
	attempt.spec.Kind = flow.KindContainer
	attempt.spec.Command = &flow.Command{Pod: &flow.Pod{Template: template, Layers: []json.RawMessage{[]byte(layer)}}}
	environment.DefaultImage = "base"
	spec, err := environment.jobSpec(attempt, "site", podAccess{})
	if err != nil {
		return corev1.PodSpec{}, err
	}
	job, _, err := kjob.Render(spec)
	if err != nil {
		t.Fatal(err)
	}
	return job.Spec.Template.Spec, nil
}

func expectJSON(t *testing.T, got any, want string) {
	t.Helper()
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

func TestAPodsLayersAndItsEnvironmentCombine(t *testing.T) {
	pod, err := renderPod(t, Environment{CPU: "1", Memory: "1Gi", Env: map[string]string{"A": "environment"}}, `
spec:
  nodeSelector: {disk: ssd}
  tolerations: [{key: template}]
  volumes: [{name: a, emptyDir: {}}]
  containers: [{image: tools, command: [run], args: [slowly], env: [{name: A, value: template}], resources: {limits: {memory: 2Gi}}}]`,
		`{"spec": {"nodeSelector": {}, "tolerations": [{"key": "task"}], "volumes": [{"name": "b", "emptyDir": {}}],
		"containers": [{"command": [], "args": ["$(A)"], "resources": {"limits": {}}}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	main := pod.Containers[0]
	expectJSON(t, []any{pod.NodeSelector, pod.Tolerations, len(pod.Volumes)}, `[{"disk":"ssd"},[{"key":"task"}],2]`)
	expectJSON(t, []any{main.Image, main.Command, main.Args, main.Env[0]}, `["tools",["run"],["$(A)"],{"name":"A","value":"template"}]`)
	expectJSON(t, main.Resources, `{"limits":{"cpu":"1","memory":"2Gi"},"requests":{"cpu":"1"}}`)
}

func TestAnEnvironmentRefusesPrivilegesThatItDoesNotList(t *testing.T) {
	for layer, privilege := range map[string]string{
		`{"spec": {"hostNetwork": true}}`:                                                             "host-network",
		`{"spec": {"HOSTPID": true}}`:                                                                 "host-pid",
		`{"spec": {"hostIPC": true}}`:                                                                 "host-ipc",
		`{"spec": {"containers": [{"ports": [{"hostPort": 80}]}]}}`:                                   "host-network",
		`{"spec": {"volumes": [{"name": "v", "hostPath": {"path": "/data"}}]}}`:                       "host-path",
		`{"spec": {"initContainers": [{"securityContext": {"privileged": true}}]}}`:                   "privileged",
		`{"spec": {"securityContext": {"seccompProfile": {"type": "Unconfined"}}}}`:                   "privileged",
		`{"spec": {"containers": [{}, {"securityContext": {"capabilities": {"add": ["NET_RAW"]}}}]}}`: "capabilities",
	} {
		if _, err := renderPod(t, Environment{}, "", layer); err == nil || !strings.HasSuffix(err.Error(), "--allow-pod "+privilege) {
			t.Errorf("%s: got %v", layer, err)
		}
		if _, err := renderPod(t, Environment{Privileges: []string{privilege}}, "", layer); err != nil {
			t.Errorf("%s, allowed: %v", layer, err)
		}
	}
}

func TestSecretsInAnyContainerBecomeReferences(t *testing.T) {
	pod, err := renderPod(t, Environment{}, "", `{"spec": {"initContainers": [{"env": [{"name": "URL", "value": "db://me:pa$$word@db"}]}],
		"containers": [{"args": ["-p$hunter2", "$(KEPT)", "ab"]}]}}`, "hunter2", "pa$word", "ab")
	if err != nil {
		t.Fatal(err)
	}
	expectJSON(t, pod.Containers[0].Args, `["-p$$$(KJOB_CONCEALED_15)","$(KEPT)","ab"]`)
	env := pod.InitContainers[0].Env
	expectJSON(t, []any{env[0].ValueFrom.SecretKeyRef.Key, env[1].Value}, `["KJOB_CONCEALED_14","db://me:$(KJOB_CONCEALED_14)@db"]`)
}
