//go:build cluster

package kjob

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOwnAmountsFitALimitRange(t *testing.T) {
	for name, rule := range map[string]string{
		"a minimum":  `min: {cpu: 600m, memory: 128Mi}, default: {cpu: 600m, memory: 128Mi}`,
		"a maximum":  `max: {cpu: 50m, memory: 48Mi}`,
		"a ratio":    `maxLimitRequestRatio: {cpu: 1500m, memory: 1}, default: {cpu: 100m, memory: 100Mi}`,
		"a default":  `default: {cpu: 20m, memory: 32Mi}`,
		"no default": `max: {ephemeral-storage: 1Gi}`,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			limits := parse[corev1.LimitRange](t, `metadata: {name: rule}, spec: {limits: [{type: Container, `+rule+`}]}`)
			_, err := l.typed.LimitRanges(l.namespace).Create(l.ctx, limits, metav1.CreateOptions{})
			l.check(err)
			spec := Spec{
				Name: "job", Image: shellImage, Script: "echo 42 >/out/result", ResultFile: "/out/result",
				DefaultRequests: Requests{CPU: "100m", Memory: "256Mi"},
				PodTemplate:     []byte(`spec: {volumes: [{name: out, emptyDir: {}}], containers: [{volumeMounts: [{name: out, mountPath: /out}]}]}`),
				Setup:           &Setup{Command: []string{"true"}, Folder: "/out"},
			}
			trial, err := l.DryRun(l.ctx, spec)
			l.check(err)
			expect(t, "the pod was tried", trial.PodTried, true)
			if name == "a ratio" {
				ref := l.start(spec)
				l.follow(ref, FollowOptions{}).ends("", true)
				result, err := l.Result(l.ctx, ref)
				l.check(err)
				expect(t, "the result", string(result), "42\n")
			}
		})
	}
}

func TestInitContainerCanFailForNow(t *testing.T) {
	l := newLab(t)
	template := fmt.Appendf(nil, `spec: {initContainers: [{name: fetch, image: %q, command: [sh, -c, "exit 75"]}]}`, shellImage)
	outcome := l.follow(l.start(Spec{Script: "true", PodTemplate: template}), FollowOptions{}).ends(CouldNotStart, false)
	expect(t, "permanent", outcome.Permanent, false)
}

func TestMissingProgramIsPermanent(t *testing.T) {
	l := newLab(t)
	outcome := l.follow(l.start(Spec{Command: []string{"/no/such/program"}}), FollowOptions{}).ends(CouldNotStart, false)
	expect(t, "permanent", outcome.Permanent, true)
}
