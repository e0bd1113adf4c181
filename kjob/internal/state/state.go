// Package state reads what Kubernetes says of a Job, a pod or a container. Its functions are pure.
package state

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

const (
	// MainAnnotation names a pod's main container, for kubectl as well as for kjob.
	MainAnnotation = "kubectl.kubernetes.io/default-container"
	// DeadlineExceeded is the reason of a pod that its node ended at its deadline.
	DeadlineExceeded = "DeadlineExceeded"
)

// MainContainer gives the main container's status, which is empty but for its name until the node reports.
func MainContainer(pod *corev1.Pod) corev1.ContainerStatus {
	name := pod.Annotations[MainAnnotation]
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{Name: name}
}

// StartTime is zero for a container that has not run. Kubernetes stamps a container that failed to start with 1970.
func StartTime(status corev1.ContainerStatus) time.Time {
	if running := status.State.Running; running != nil {
		return running.StartedAt.Time
	}
	if exit := status.State.Terminated; exit != nil && exit.StartedAt.Unix() > 0 {
		return exit.StartedAt.Time
	}
	return time.Time{}
}

// HasRun counts a past state too, which is all that remains of a container that its node lost.
func HasRun(status corev1.ContainerStatus) bool {
	return !StartTime(status).IsZero() || status.LastTerminationState.Terminated != nil
}

// HasExited is false for a container that its node lost, for which Kubernetes invents an exit status of 137.
func HasExited(status corev1.ContainerStatus) bool {
	exit := status.State.Terminated
	return exit != nil && exit.Reason != "ContainerStatusUnknown"
}

// FailedInitContainer gives nil if no init container has failed. It ignores native sidecars, which are killed when
// the pod ends for any reason.
func FailedInitContainer(pod *corev1.Pod) *corev1.ContainerStatus {
	for _, status := range pod.Status.InitContainerStatuses {
		sidecar := slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
			return c.Name == status.Name && c.RestartPolicy != nil
		})
		if HasExited(status) && status.State.Terminated.ExitCode != 0 && !sidecar {
			return &status
		}
	}
	return nil
}

// IsTerminal says whether a pod has reached its final phase.
func IsTerminal(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// FinishedInTime tells a main container that had finished from one that the pod's deadline ended.
// A sidecar can keep a pod until its deadline.
func FinishedInTime(pod *corev1.Pod, finishedAt time.Time) bool {
	if finishedAt.IsZero() || pod.Status.StartTime == nil || pod.Spec.ActiveDeadlineSeconds == nil {
		return false
	}
	deadline := pod.Status.StartTime.Add(time.Duration(*pod.Spec.ActiveDeadlineSeconds) * time.Second)
	return finishedAt.Before(deadline)
}

// PodCondition gives the zero value if the pod has no condition of that kind.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// JobIs says whether a Job's condition of that kind is true.
func JobIs(job *batchv1.Job, kind batchv1.JobConditionType) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

// IsSuspended says whether a Job's spec asks for suspension, which its controller may not have seen yet.
func IsSuspended(job *batchv1.Job) bool { return job.Spec.Suspend != nil && *job.Spec.Suspend }

// Newer reports whether resource version a comes after b. If they cannot be compared, it trusts a.
func Newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err != nil || order > 0
}
