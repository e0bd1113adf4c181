package kjob

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

var errMayNotStop = errors.New("cannot stop the Job")

// Stop ends the Job's main container, with SIGTERM and after the pod's grace period SIGKILL, or makes sure that
// it never starts. It returns once that is so. The Job and its log remain, and [Client.Follow] reports [Stopped].
// A Job that has already ended keeps its outcome, and one that has gone is no error.
func (c *Client) Stop(ctx context.Context, ref Ref) error {
	f := &follower{client: c, ref: ref, request: &stopOrder{Cause: Stopped, Message: "stopped on request"}}
	_, err := f.run(ctx)
	return err
}

type object = map[string]any

// enforceStop takes the next step in ending a Job that has not ended, under the order written on it or else under ours.
func (f *follower) enforceStop(ctx context.Context, s snapshot, ours *stopOrder) error {
	written := s.stopOrder()
	order := cmp.Or(written, ours)
	if order == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	var err error
	switch {
	case written == nil && !s.jobGone:
		order.MayHaveRun = state.IsSuspended(s.job) && s.job.Annotations[annotationState] != stateCreated
		var spec object
		if isQueued(s.job) && state.IsSuspended(s.job) {
			spec = object{"parallelism": 0} // Its queue may yet admit it.
		}
		err = f.patchJob(ctx, s.job, map[string]string{annotationState: stateStopped, annotationStop: order.encode()}, spec)
	case s.pod != nil:
		err = f.endPod(ctx, s.pod, *order)
	case s.job.Status.Active == 0 && !state.IsSuspended(s.job) && !state.JobIs(s.job, batchv1.JobSuspended):
		// The controller has taken note of the resumption, so its next Suspended condition answers this request.
		err = f.patchJob(ctx, s.job, nil, object{"suspend": true})
	}
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		f.refreshSoon() // It has changed since we looked.
		return nil
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err):
		return rejectf("%w: %w", errMayNotStop, err)
	}
	return err
}

// endPod has the node end a running pod by moving its deadline, which unlike deletion keeps the log.
// A pod that is still starting has no log, and only deletion breaks off its wait for a volume or a node.
func (f *follower) endPod(ctx context.Context, pod *corev1.Pod, order stopOrder) error {
	if pod.DeletionTimestamp != nil || stopOrderIn(pod.Annotations) != nil {
		return nil
	}
	pods := f.client.api.Pods(pod.Namespace)
	if state.HasRun(state.MainContainer(pod)) {
		patch := mergePatch(object{"uid": pod.UID}, map[string]string{annotationStop: order.encode()}, object{"activeDeadlineSeconds": 1})
		patched, err := pods.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err == nil {
			f.view.observe(patched, false)
		}
		if !apierrors.IsForbidden(err) { // as it is under a quota whose scope the deadline would change
			return err
		}
	}
	return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion},
	})
}

// patchJob changes the Job only if it is still as we saw it, so the first order to stop is the one that counts.
func (f *follower) patchJob(ctx context.Context, job *batchv1.Job, annotations map[string]string, spec object) error {
	patch := mergePatch(object{"resourceVersion": job.ResourceVersion}, annotations, spec)
	patched, err := f.client.api.Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err == nil {
		f.view.observe(patched, false)
	}
	return err
}

// recordNeverStarted tells later followers that a pod which we deleted had not started.
// If that cannot be recorded, they assume that the pod may have started, which is safe.
func (f *follower) recordNeverStarted(ctx context.Context, s snapshot, outcome Outcome) {
	stoppedItsPod := s.pod != nil && s.stopOrder() != nil
	if outcome.Started || s.jobGone || !stoppedItsPod {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	patch := mergePatch(object{"uid": f.ref.UID}, map[string]string{annotationNeverStarted: "true"}, nil)
	_, _ = f.client.api.Jobs(f.ref.Namespace).Patch(ctx, f.ref.Name, types.MergePatchType, patch, metav1.PatchOptions{})
}

// mergePatch adds to an object's annotations and spec, on condition that its metadata is as expected.
func mergePatch(expected object, annotations map[string]string, spec object) []byte {
	patch := object{"metadata": expected}
	if annotations != nil {
		expected["annotations"] = annotations
	}
	if spec != nil {
		patch["spec"] = spec
	}
	text, err := json.Marshal(patch)
	if err != nil {
		panic(fmt.Sprintf("a patch holds only strings, numbers and booleans: %v", err))
	}
	return text
}
