//go:build cluster

package kjob

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestEachStepCanBeRepeated(t *testing.T) {
	l := newLab(t)
	spec := Spec{
		Name: JobName("Résumé", "1"), Image: shellImage, Shell: BashOrSh, Script: `echo "$TOKEN"; echo err >&2; exit 3`,
		SecretEnv: map[string]string{"TOKEN": "a$$b"}, Labels: map[string]string{"team": "a"}, Annotations: map[string]string{"id": "é"},
	}
	ref, err := l.Create(l.ctx, spec)
	l.check(err)
	// As if the first caller had crashed between the Job and its Secret.
	secrets := l.typed.Secrets(l.namespace)
	l.check(secrets.DeleteCollection(l.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	for range 2 {
		again, err := l.Create(l.ctx, spec)
		l.check(err)
		expect(t, "the adopted Job", again, ref)
	}
	expect(t, "pods before Resume", len(l.pods()), 0)

	for range 2 {
		l.check(l.Resume(l.ctx, ref))
		var startedAt time.Time
		f := l.follow(ref, FollowOptions{OnStarted: func(at time.Time) { startedAt = at }})
		outcome := f.ends(Exited, true)
		expect(t, "exit code", *outcome.ExitCode, 3)
		expect(t, "log", f.log.String(), "a$$b\nerr\n")
		expectIn(t, "digest", outcome.ImageDigest, "sha256:")
		if startedAt.IsZero() || !startedAt.Equal(outcome.StartedAt) || outcome.FinishedAt.Before(startedAt) || outcome.LogGap != "" {
			t.Errorf("told of a start at %v, then %+v", startedAt, outcome)
		}
		l.check(l.Stop(l.ctx, ref)) // which must not change the outcome
	}
	expect(t, "pods", len(l.pods()), 1)

	impostor := Ref{Namespace: ref.Namespace, Name: ref.Name, UID: "another"}
	l.follow(impostor, FollowOptions{}).ends(Lost, true)
	expect(t, "Resume by another UID is not found", errors.Is(l.Resume(l.ctx, impostor), ErrNotFound), true)
	l.check(l.Delete(l.ctx, impostor))
	for team, want := range map[string]int{"a": 1, "b": 0} {
		jobs, err := l.List(l.ctx, "", map[string]string{"team": team})
		l.check(err)
		if len(jobs) != want || want == 1 && (jobs[0].Ref != ref || jobs[0].Annotations["id"] != "é") {
			t.Errorf("team %s has %+v", team, jobs)
		}
	}

	for range 2 {
		l.check(l.Delete(l.ctx, ref))
		l.follow(ref, FollowOptions{}).ends(Lost, true)
	}
	l.until("the pod and the Secret have gone", func() bool {
		list, err := secrets.List(l.ctx, metav1.ListOptions{})
		return err == nil && len(list.Items) == 0 && len(l.pods()) == 0
	})
}

func TestScriptArrivesByteForByte(t *testing.T) {
	const tricky = "$$ $$$ $(X) $$(X) $é \\n '\"\t\r\n"
	for name, text := range map[string]string{
		"dollars":            tricky,
		"the longest inline": strings.Repeat("$", maxArgument-len(hashScript("\n"))) + "\n",
		"not UTF-8":          "\xff\xe9" + tricky,
		"the longest of all": strings.Repeat("x", MaxScriptSize-len(hashScript(tricky))) + tricky,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			var log strings.Builder
			spec := Spec{Image: shellImage, Script: hashScript(text), Env: map[string]string{"X": "x", "Y": tricky}}
			outcome, err := l.Run(l.ctx, spec, FollowOptions{Log: &log})
			l.check(err)
			expect(t, outcome.Message, outcome.Succeeded, true)
			expect(t, "log", log.String(), fmt.Sprintf("%x  -\n%x  -\n", sha256.Sum256([]byte(tricky)), sha256.Sum256([]byte(text))))
			jobs, err := l.List(l.ctx, "", nil)
			l.check(err)
			expect(t, "Jobs left by Run", len(jobs), 0)
		})
	}
}

func hashScript(text string) string {
	return "printf %s \"$Y\" | sha256sum\nsha256sum <<'END'\n" + text + "END\n"
}

func TestExistingSecrets(t *testing.T) {
	l := newLab(t)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"PASS": "pw"}}
	_, err := l.typed.Secrets(l.namespace).Create(l.ctx, secret, metav1.CreateOptions{})
	l.check(err)
	f := l.follow(l.start(Spec{
		Script: `echo $PASS $ONE $(cat PASS)`, WorkingDir: "/db",
		Secrets: []SecretRef{{Name: "db"}, {Name: "db", Key: "PASS", Env: "ONE"}, {Name: "db", MountPath: "/db"}},
	}), FollowOptions{})
	f.ends("", true)
	expect(t, "log", f.log.String(), "pw pw pw\n")
}

func TestCreateTellsFinalErrorsFromPassingOnes(t *testing.T) {
	l := newLab(t)
	for want, spec := range map[string]Spec{
		`"no-such-namespace" not found`: {Namespace: "no-such-namespace"},
		"serviceAccountName":            {ServiceAccount: "Not Valid"},
	} {
		spec.Name = "job"
		spec.Image = shellImage
		spec.Script = "true"
		if _, err := l.Create(l.ctx, spec); !errors.Is(err, ErrRejected) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a rejection with %q", err, want)
		}
	}
	quota := parse[corev1.ResourceQuota](t, `metadata: {name: none}, spec: {hard: {count/jobs.batch: 0}}`)
	_, err := l.typed.ResourceQuotas(l.namespace).Create(l.ctx, quota, metav1.CreateOptions{})
	l.check(err)
	l.until("the quota refuses a Job", func() bool {
		_, err = l.Create(l.ctx, Spec{Name: JobName("job", time.Now().String()), Image: shellImage, Script: "true"})
		return err != nil
	})
	expect(t, err.Error()+": retryable", Retryable(err), true)
}

func TestCannotStart(t *testing.T) {
	for name, c := range map[string]struct {
		spec      Spec
		says      string
		permanent bool
	}{
		"missing image":   {Spec{Image: shellImage + "-missing"}, "not found", true},
		"missing Secret":  {Spec{Secrets: []SecretRef{{Name: "absent"}}}, `secret "absent" not found`, true},
		"missing volume":  {Spec{Secrets: []SecretRef{{Name: "absent", MountPath: "/s"}}}, `secret "absent" not found`, true},
		"missing account": {Spec{ServiceAccount: "absent"}, `"absent" not found`, true},
		"no such node":    {Spec{PodTemplate: []byte("spec: {nodeSelector: {nowhere: here}}"), StartTimeout: 5 * time.Second}, "selector", false},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			c.spec.Script = "true"
			ref := l.start(c.spec)
			first := l.follow(ref, FollowOptions{})
			outcome := first.ends(CouldNotStart, false)
			expectIn(t, "reasons", first.waits.String(), c.says)
			expectIn(t, "message", outcome.Message, c.says)
			expect(t, "permanent", outcome.Permanent, c.permanent)
			for _, pod := range l.pods() {
				expect(t, "the pod is being deleted", pod.DeletionTimestamp != nil, true)
			}
			later := l.follow(ref, FollowOptions{}).ends(CouldNotStart, false)
			if later.Pod == "" { // The pod's deletion has finished meanwhile, so there is no pod to name.
				later.Pod = outcome.Pod
			}
			expect(t, "a later follower's outcome", later, outcome)
		})
	}
}

func TestQuota(t *testing.T) {
	l := newLab(t)
	l.limitPods(1)
	holder := l.start(Spec{Script: "echo up; sleep 600"})
	l.follow(holder, FollowOptions{}).sees("up\n")

	patient := l.follow(l.start(Spec{Script: "true"}), FollowOptions{WaitForQuota: true}).sees("exceeded quota")
	hasty := l.start(Spec{Script: "true"})
	onlooker := l.follow(hasty, FollowOptions{}).sees("exceeded quota")
	outcome := l.follow(hasty, FollowOptions{StartTimeout: time.Second}).ends(CouldNotStart, false)
	expectIn(t, "message", outcome.Message, "exceeded quota")
	expect(t, "permanent", outcome.Permanent, false)
	onlooker.ends(CouldNotStart, false)

	l.check(l.Stop(l.ctx, holder))
	patient.ends("", true)
	expect(t, "pods", len(l.pods()), 2)
}

func TestOutOfMemory(t *testing.T) {
	l := newLab(t)
	// The runtime can miss a kill in the container's first moments.
	outcome := l.follow(l.start(Spec{Script: "sleep 3; tail /dev/zero", Memory: "32Mi"}), FollowOptions{}).ends(OutOfMemory, true)
	expectIn(t, "message", outcome.Message, "32Mi")
	expect(t, "exit code", *outcome.ExitCode, 137)
}

func TestFailedInitContainerShowsItsLog(t *testing.T) {
	l := newLab(t)
	template := fmt.Appendf(nil, `spec: {initContainers: [{name: fetch, image: %q, command: [sh, -c, "echo no data; exit 4"]}]}`, shellImage)
	f := l.follow(l.start(Spec{Script: "true", PodTemplate: template}), FollowOptions{})
	expect(t, "message", f.ends(CouldNotStart, false).Message, "the init container fetch exited with status 4")
	expect(t, "log", f.log.String(), "no data\n")
}

func TestMainContainerDecidesDespiteASidecar(t *testing.T) {
	l := newLab(t)
	template := fmt.Appendf(nil, `spec: {terminationGracePeriodSeconds: 1, containers: [{name: proxy, image: %q, command: [sleep, "600"]}, {name: main}]}`, shellImage)
	good := l.follow(l.start(Spec{Script: "echo main", PodTemplate: template}), FollowOptions{})
	bad := l.follow(l.start(Spec{Script: "exit 1", PodTemplate: template}), FollowOptions{})
	good.ends("", true)
	bad.ends(Exited, true)
	expect(t, "log", good.log.String(), "main\n")
}
