//go:build cluster

package kjob

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// trapScript exits 0 on SIGTERM, which must never pass for success.
const trapScript = `trap 'echo bye; sleep 1; exit 0' TERM; echo up; while :; do sleep 0.1; done`

func TestEvictionIsNotSuccess(t *testing.T) {
	l := newLab(t)
	f := l.follow(l.start(Spec{Script: trapScript}), FollowOptions{}).sees("up\n")
	pod := l.pods()[0].Name
	l.check(l.typed.RESTClient().Post().Namespace(l.namespace).Resource("pods").Name(pod).SubResource("eviction").
		SetHeader("Content-Type", "application/json").
		Body(fmt.Appendf(nil, `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod)).Do(l.ctx).Error())
	outcome := f.ends(Interrupted, true)
	expect(t, "exit code", *outcome.ExitCode, 0)
	expectIn(t, "message", outcome.Message, "evicted")
	expect(t, "log", f.log.String(), "up\nbye\n")
}

func TestEvictionByTheNodeIsNotSuccess(t *testing.T) {
	l := newLab(t)
	ref := l.start(Spec{
		Script:      "head -c 2000000 /dev/zero >/tmp/full; " + trapScript,
		PodTemplate: []byte("spec: {containers: [{resources: {limits: {ephemeral-storage: 1Mi}}}]}"),
	})
	for range 2 {
		expectIn(t, "message", l.follow(ref, FollowOptions{}).ends(Interrupted, true).Message, "ephemeral")
	}
}

func TestTimeoutEndsTheContainer(t *testing.T) {
	l := newLab(t)
	ref := l.start(Spec{Script: trapScript, Timeout: 2 * time.Second})
	outcome := l.follow(ref, FollowOptions{}).ends(TimedOut, true)
	expect(t, "the container has ended", state.MainContainer(&l.pods()[0]).State.Terminated != nil, true)
	later := l.follow(ref, FollowOptions{})
	expect(t, "a later follower's outcome", later.ends(TimedOut, true), outcome)
	expect(t, "log", later.log.String(), "up\nbye\n")
}

func TestStop(t *testing.T) {
	l := newLab(t)
	unresumed, err := l.Create(l.ctx, Spec{Name: "unresumed", Image: shellImage, Script: "true"})
	l.check(err)
	l.check(l.Stop(l.ctx, unresumed))
	l.check(l.Resume(l.ctx, unresumed))
	l.follow(unresumed, FollowOptions{}).ends(Stopped, false)

	ref := l.start(Spec{Script: trapScript})
	concurrent := l.follow(ref, FollowOptions{}).sees("up\n")
	l.check(l.Stop(l.ctx, ref))
	expect(t, "the container has ended", state.MainContainer(&l.pods()[0]).State.Terminated != nil, true)
	for _, f := range []*following{concurrent, l.follow(ref, FollowOptions{})} {
		f.ends(Stopped, true)
		expect(t, "log", f.log.String(), "up\nbye\n")
	}
	expect(t, "pods", len(l.pods()), 1)
}

func TestStopAtAnyMomentOfTheStart(t *testing.T) {
	l := newLab(t)
	for _, moment := range []func(corev1.Pod) bool{
		nil,
		func(corev1.Pod) bool { return true },
		func(pod corev1.Pod) bool { return pod.Status.StartTime != nil },
	} {
		ref := l.start(Spec{Script: "sleep 600"})
		l.until("the moment comes", func() bool { return moment == nil || len(l.pods()) > 0 && moment(l.pods()[0]) })
		l.check(l.Stop(l.ctx, ref))
		for _, pod := range l.pods() {
			if _, ended := podOutcome(&pod, false); !ended {
				t.Errorf("Stop returned with a live pod: %+v", pod.Status)
			}
		}
		outcome, err := l.Follow(l.ctx, ref, FollowOptions{})
		l.check(err)
		expect(t, "cause", outcome.Cause, Stopped)
		l.check(l.Delete(l.ctx, ref))
		l.until("the pod has gone", func() bool { return len(l.pods()) == 0 })
	}
}

func TestCancelLeavesTheJobAndDeletionLosesIt(t *testing.T) {
	l := newLab(t)
	ref := l.start(Spec{Script: trapScript})
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	_, err := l.Follow(ctx, ref, FollowOptions{OnStarted: func(time.Time) { cancel() }})
	expect(t, "error", err, context.Canceled)

	adopter := l.follow(ref, FollowOptions{}).sees("up\n")
	l.check(l.Delete(l.ctx, ref))
	adopter.ends(Lost, true)
	expect(t, "log", adopter.log.String(), "up\nbye\n")
	expect(t, "watches left running", l.api.RunningWatches(), 0)
}
