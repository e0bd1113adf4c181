package kjob

import (
	"context"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// A queue manager such as Kueue owns spec.suspend. It may let a Job go before Resume does, and after preempting the
// Job it lets it make a second pod. So kjob leaves that field alone, and holds each pod back with a scheduling gate.
// A follower opens the gate of one pod only, after it has written that pod's UID on the Job.
const (
	kueuePrefix = "kueue.x-k8s.io/"
	kueueQueue  = kueuePrefix + "queue-name"
	startGate   = ownPrefix + "start"
)

// kueueLabels picks those of a pod's labels that Kueue looks for on the Job.
func kueueLabels(labels map[string]string) map[string]string {
	picked := maps.Clone(labels)
	maps.DeleteFunc(picked, func(key, _ string) bool { return !strings.HasPrefix(key, kueuePrefix) })
	return picked
}

// isQueuedByCluster asks whether the cluster would suspend a Job by itself. A label proves nothing either way, since
// Kueue may be absent, or may take Jobs that have none.
func (c *Client) isQueuedByCluster(ctx context.Context, job *batchv1.Job) (bool, error) {
	tried, err := c.api.Jobs(job.Namespace).Create(ctx, job, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return false, err
	}
	return state.IsSuspended(tried), nil
}

// markQueued prepares a Job for a queue manager. A pod that names its node cannot have a gate.
func markQueued(job *batchv1.Job, withGate bool) {
	job.Annotations[annotationQueued] = "true"
	pod := &job.Spec.Template.Spec
	if withGate && pod.NodeName == "" && !hasGate(pod) {
		pod.SchedulingGates = append(pod.SchedulingGates, corev1.PodSchedulingGate{Name: startGate})
	}
}

func hasGate(pod *corev1.PodSpec) bool {
	return slices.Contains(pod.SchedulingGates, corev1.PodSchedulingGate{Name: startGate})
}

func isQueued(job *batchv1.Job) bool { return job != nil && job.Annotations[annotationQueued] != "" }

// chosenPod gives the UID of the one pod whose gate may be opened, or "".
func chosenPod(job *batchv1.Job) types.UID {
	if job == nil {
		return ""
	}
	return types.UID(job.Annotations[annotationPod])
}

// isHeldAtGate says that no pod of the Job has ever been let through.
func (s snapshot) isHeldAtGate() bool {
	return s.job != nil && hasGate(&s.job.Spec.Template.Spec) && chosenPod(s.job) == ""
}

// isPreempted reports a Job that its queue has taken back after letting it have a pod.
func (s snapshot) isPreempted() bool {
	hadPod := s.pod != nil && !s.isHeldAtGate()
	return hadPod && isQueued(s.job) && state.IsSuspended(s.job)
}

// queueWait explains a Job that its queue has not admitted.
func queueWait(job *batchv1.Job) wait {
	if queue := job.Labels[kueueQueue]; queue != "" {
		return wait{reason: "Kueue has not admitted the Job from its queue " + queue, severity: transient, queued: true}
	}
	return wait{reason: "the cluster has suspended the Job, as Kueue does with one that has no label " + kueueQueue, severity: transient, queued: true}
}

// openGate takes the next step in letting the Job's pod start.
func (f *follower) openGate(ctx context.Context, s snapshot) error {
	isWaiting := s.pod != nil && !s.podGone && hasGate(&s.pod.Spec)
	if !isWaiting || s.jobGone || s.job.Annotations[annotationState] != stateResumed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	var err error
	if chosenPod(s.job) == "" {
		err = f.patchJob(ctx, s.job, map[string]string{annotationPod: string(s.pod.UID)}, nil)
	} else {
		others := slices.DeleteFunc(slices.Clone(s.pod.Spec.SchedulingGates), func(g corev1.PodSchedulingGate) bool { return g.Name == startGate })
		patch := mergePatch(object{"resourceVersion": s.pod.ResourceVersion}, nil, object{"schedulingGates": others})
		_, err = f.client.api.Pods(s.pod.Namespace).Patch(ctx, s.pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		f.refreshSoon()
		return nil
	}
	return apiError("cannot let the pod start", err)
}
