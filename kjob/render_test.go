package kjob

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

func mustRender(t *testing.T, spec Spec) (*batchv1.Job, *corev1.Secret) {
	t.Helper()
	spec.Name = "job"
	job, secret, err := Render(spec)
	if err != nil {
		t.Fatal(err)
	}
	return job, secret
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+.300v, want %+.300v", what, got, want)
	}
}

func expectIn(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s = %q, want it to hold %q", what, got, want)
	}
}

func TestJobIsNeverRunAgainByKubernetes(t *testing.T) {
	job, secret := mustRender(t, Spec{Image: "i:1", Script: "true", Timeout: time.Minute, StartTimeout: time.Second})
	expect(t, "backoffLimit", *job.Spec.BackoffLimit, 0)
	expect(t, "podReplacementPolicy", *job.Spec.PodReplacementPolicy, batchv1.Failed)
	expect(t, "restartPolicy", job.Spec.Template.Spec.RestartPolicy, corev1.RestartPolicyNever)
	expect(t, "the pod's deadline", *job.Spec.Template.Spec.ActiveDeadlineSeconds, 61)
	expect(t, "the Secret", secret, nil)
}

func TestDollarsAreEscaped(t *testing.T) {
	job, _ := mustRender(t, Spec{Image: "i:1", Script: "echo $$ $(A)", Env: map[string]string{"A": "$(B)"}})
	main := job.Spec.Template.Spec.Containers[0]
	expect(t, "command", main.Command[keeperWords:], []string{"/bin/sh", "-c", "echo $$$$ $$(A)"})
	expect(t, "value", main.Env[0].Value, "$$(B)")
}

func TestScriptsThatCannotBeAnArgumentGoAsAFile(t *testing.T) {
	for name, spec := range map[string]Spec{
		"long": {Script: strings.Repeat("x", 128<<10)}, "latin-1": {Script: "echo \xe9"},
		"like an option": {Script: "-x"}, "secret": {Script: "true", SecretScript: true},
	} {
		spec.Image = "i:1"
		job, secret := mustRender(t, spec)
		expect(t, name+": command", job.Spec.Template.Spec.Containers[0].Command[keeperWords:], []string{"/bin/sh", "/.kjob/script"})
		expect(t, name+": file", string(secret.Data["script"]), spec.Script)
	}
}

func TestManifestHidesSecrets(t *testing.T) {
	text, err := Manifest(Spec{Name: "job", Image: "i:1", Script: "hunter2", SecretScript: true, SecretEnv: map[string]string{"P": "hunter2"}})
	if err != nil || strings.Contains(string(text), "hunter2") || strings.Contains(string(text), "aHVudGVy") {
		t.Errorf("error %v, manifest:\n%s", err, text)
	}
}

func TestPullPolicy(t *testing.T) {
	for image, want := range map[string]corev1.PullPolicy{
		"a": corev1.PullAlways, "a:latest": corev1.PullAlways, "host:5000/a": corev1.PullAlways,
		"host:5000/a:1": corev1.PullIfNotPresent, "a@sha256:00": corev1.PullIfNotPresent,
	} {
		job, _ := mustRender(t, Spec{Image: image, Script: "true"})
		expect(t, image, job.Spec.Template.Spec.Containers[0].ImagePullPolicy, want)
	}
	job, _ := mustRender(t, Spec{Image: "a", Script: "true", PullPolicy: "never"})
	expect(t, "a stated policy", job.Spec.Template.Spec.Containers[0].ImagePullPolicy, corev1.PullNever)
}

func TestSpecOverridesItsTemplate(t *testing.T) {
	const pod = `{"metadata": {"labels": {"team": "a"}}, "spec": {"nodeSelector": {"disk": "ssd"}, "containers": [
		{"name": "proxy", "image": "p:1"},
		{"name": "main", "image": "old:1", "args": ["x"], "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "$(A)"}]}]}}`
	for _, template := range []string{
		pod,
		"\ufeffkind: PodTemplate\r\ntemplate: " + strings.ReplaceAll(pod, "\n\t\t", ""),
		`{"kind": "Job", "spec": {"template": ` + pod + "}}",
	} {
		job, _ := mustRender(t, Spec{Image: "new:1", Script: "true", Env: map[string]string{"A": "2"}, Memory: "1Gi", PodTemplate: []byte(template)})
		got := job.Spec.Template
		main := got.Spec.Containers[1]
		expect(t, "kept", []string{got.Labels["team"], got.Spec.NodeSelector["disk"], got.Spec.Containers[0].Image}, []string{"a", "ssd", "p:1"})
		expect(t, "set", []string{main.Image, main.Resources.Limits.Memory().String(), got.Annotations[state.MainAnnotation]}, []string{"new:1", "1Gi", "main"})
		expect(t, "args", main.Args, nil)
		expect(t, "env", main.Env, []corev1.EnvVar{{Name: "A", Value: "2"}, {Name: "B", Value: "$(A)"}})
		expect(t, "processes shared with a sidecar", got.Spec.ShareProcessNamespace, nil)
	}
}

func TestBadSpecsAreRejected(t *testing.T) {
	for want, spoil := range map[string]func(*Spec){
		"cannot name a Job":         func(s *Spec) { s.Name = strings.Repeat("a", 64) },
		"cannot name a namespace":   func(s *Spec) { s.Namespace = "My Space" },
		"no image":                  func(s *Spec) { s.Image = "" },
		"white space":               func(s *Spec) { s.Image = "a b" },
		"nothing to run":            func(s *Spec) { s.Script = "" },
		"not both":                  func(s *Spec) { s.Command = []string{"x"} },
		"limit of 1000000":          func(s *Spec) { s.Script = strings.Repeat("x", MaxScriptSize+1) },
		"NUL":                       func(s *Spec) { s.Script = "a\x00" },
		"Linux allows":              func(s *Spec) { s.Env = map[string]string{"A": strings.Repeat("x", maxArgument)} },
		"not UTF-8":                 func(s *Spec) { s.SecretEnv = map[string]string{"A": "\xff"} },
		"cannot name a variable":    func(s *Spec) { s.Env = map[string]string{"": "x"} },
		"like 512Mi":                func(s *Spec) { s.Memory = "512m" },
		"like 500m":                 func(s *Spec) { s.CPU = "lots" },
		"not a pull policy":         func(s *Spec) { s.PullPolicy = "sometimes" },
		"the label":                 func(s *Spec) { s.Labels = map[string]string{"a": "b c"} },
		"kjob's own":                func(s *Spec) { s.Annotations = map[string]string{annotationState: "x"} },
		"both a key and":            func(s *Spec) { s.Secrets = []SecretRef{{Name: "s", Key: "k"}} },
		`unknown field "nodeSelect`: func(s *Spec) { s.PodTemplate = []byte("spec: {nodeSelectr: {}}") },
		"its kind is Deployment":    func(s *Spec) { s.PodTemplate = []byte("kind: Deployment") },
		"line 2":                    func(s *Spec) { s.PodTemplate = []byte("spec:\n\tx: 1") },
	} {
		spec := Spec{Name: "job", Image: "i:1", Script: "true"}
		spoil(&spec)
		if _, _, err := Render(spec); !errors.Is(err, ErrRejected) || Retryable(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a rejection with %q", err, want)
		}
	}
}

func TestJobNamesAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("a", 250)
	names := []string{JobName("Load", "1"), JobName("load", "1"), JobName("load", "2"), JobName(long+"x", "1"), JobName(long+"y", "1")}
	slices.Sort(names)
	expect(t, "distinct names", len(slices.Compact(names)), 5)
	expectIn(t, "name", JobName("Sales.load_Orders", "1"), "sales-load-orders-")
	rapid.Check(t, func(t *rapid.T) {
		prefix := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a_.-]{40,80}`)).Draw(t, "prefix")
		if name := JobName(prefix, "key"); len(validation.IsDNS1123Label(name)) > 0 {
			t.Fatalf("%q is not valid", name)
		}
	})
}
