package kjob

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// mainStatus gives the main container's status, which is empty but for its name until the node reports.
func mainStatus(pod *corev1.Pod) corev1.ContainerStatus {
	name := pod.Annotations[annotationMain]
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{Name: name}
}

// startTime is zero for a container that has not run. One that failed to start is stamped 1970.
func startTime(status corev1.ContainerStatus) time.Time {
	switch state := status.State; {
	case state.Running != nil:
		return state.Running.StartedAt.Time
	case state.Terminated != nil && state.Terminated.StartedAt.Unix() > 0:
		return state.Terminated.StartedAt.Time
	}
	return time.Time{}
}

// hasRun counts a past state too, which is all that remains of a container that its node lost.
func hasRun(status corev1.ContainerStatus) bool {
	return !startTime(status).IsZero() || status.LastTerminationState.Terminated != nil
}

// failedInitContainer passes over native sidecars, which are killed when the pod ends for any reason.
func failedInitContainer(pod *corev1.Pod) *corev1.ContainerStatus {
	for _, status := range pod.Status.InitContainerStatuses {
		sidecar := slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
			return c.Name == status.Name && c.RestartPolicy != nil
		})
		if exit := status.State.Terminated; exit != nil && exit.ExitCode != 0 && exit.Reason != "ContainerStatusUnknown" && !sidecar {
			return &status
		}
	}
	return nil
}

const deadlineExceeded = "DeadlineExceeded"

// finishedInTime tells a main container that had finished from one that the pod's deadline ended.
// A sidecar can keep a pod until its deadline.
func finishedInTime(pod *corev1.Pod, finishedAt time.Time) bool {
	if finishedAt.IsZero() || pod.Status.StartTime == nil || pod.Spec.ActiveDeadlineSeconds == nil {
		return false
	}
	return finishedAt.Before(pod.Status.StartTime.Add(time.Duration(*pod.Spec.ActiveDeadlineSeconds) * time.Second))
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func jobIs(job *batchv1.Job, kind batchv1.JobConditionType) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func isSuspended(job *batchv1.Job) bool { return job.Spec.Suspend != nil && *job.Spec.Suspend }
