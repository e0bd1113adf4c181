package kjob

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
	"github.com/medusa-scheduler/medusa/kjob/internal/podlog"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// checkForEviction corrects an outcome by the pod's events. When a node evicts a pod and the script
// exits 0, the pod is marked Succeeded, and only an event says otherwise.
func (f *follower) checkForEviction(ctx context.Context, pod *corev1.Pod, outcome Outcome) (Outcome, error) {
	// A node that evicts reports the exit only after it has stopped the sandbox.
	if state.PodCondition(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue {
		return outcome, nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	warnings, err := f.client.api.Events(pod.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: "type=" + corev1.EventTypeWarning + ",involvedObject.uid=" + string(pod.UID),
	})
	if apierrors.IsForbidden(err) {
		return outcome, nil
	}
	if err != nil {
		return Outcome{}, apiError("cannot read the pod's events", err)
	}
	return withEviction(outcome, warnings.Items), nil
}

// eventDelay is how long a busy node may take to send an event.
const eventDelay = 10 * time.Second

// awaitsEviction says whether to wait for a late event. The keeper has shown that the script was told to stop, and only
// that event can tell whether the node did so or the script itself.
func (f *follower) awaitsEviction(pod *corev1.Pod, outcome Outcome) bool {
	sandboxRuns := state.PodCondition(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue
	wasSignalled := podlog.HasKeeper(pod) && !endedByItself(pod)
	if !outcome.Succeeded || sandboxRuns || !wasSignalled {
		return false
	}
	if f.signalledAt.IsZero() {
		f.signalledAt = time.Now()
	}
	return time.Since(f.signalledAt) < eventDelay
}

// withEviction ignores an eviction that came after the exit, such as the eviction of a lingering sidecar.
func withEviction(outcome Outcome, warnings []corev1.Event) Outcome {
	for _, event := range warnings {
		afterExit := !outcome.FinishedAt.IsZero() && event.FirstTimestamp.After(outcome.FinishedAt)
		if (event.Reason == "Evicted" || event.Reason == "Preempting") && !afterExit {
			outcome.Succeeded = false
			outcome.Permanent = false
			outcome.Cause = Interrupted
			outcome.Message = oneLine("the pod was evicted: " + event.Message)
		}
	}
	return outcome
}
