package kjob

import (
	"context"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// SilentNode describes a node that has stopped reporting on a Job's pod. The node may only be cut off, so the
// container may still be running.
//
// The Job ends when the node reports again, when the Node object is deleted or is tainted out-of-service, or at EndsAt.
type SilentNode struct {
	Name string
	// EndsAt is when the container has certainly ended itself. It is zero if the container has no such deadline.
	EndsAt time.Time
}

const promiseDelay = 10 * time.Second

// nodeWatch is what a follower knows of its pod's node.
type nodeWatch struct {
	reported *SilentNode
	// promiseDue is when the keeper's promise of a deadline is written on the Job, if the node is not silent sooner.
	promiseDue time.Time
}

// silentNode gives nil while the pod's node reports, as far as the pod shows.
func (s snapshot) silentNode(now time.Time, margin time.Duration) *SilentNode {
	if s.pod == nil || s.pod.Spec.NodeName == "" || s.podGone {
		return nil
	}
	// A node always gives a reason why a pod is not ready. The control plane gives none when it has lost the node.
	ready := state.PodCondition(s.pod, corev1.PodReady)
	isMarked := ready.Status == corev1.ConditionFalse && ready.Reason == ""
	// The time of a deletion is the end of its grace period.
	deletedAt := s.pod.DeletionTimestamp
	ignoresDeletion := deletedAt != nil && now.Sub(deletedAt.Time) > margin
	if !isMarked && !ignoresDeletion {
		return nil
	}
	node := &SilentNode{Name: s.pod.Spec.NodeName}
	limit := durationIn(s.job, annotationEndsItself)
	if started := state.StartTime(state.MainContainer(s.pod)); limit > 0 && !started.IsZero() {
		node.EndsAt = started.Add(limit + margin)
	}
	return node
}

// outcomeOnSilentNode gives the outcome of a container that must have ended itself, although its node cannot say so.
func (s snapshot) outcomeOnSilentNode(now time.Time, margin time.Duration) (Outcome, bool) {
	node := s.silentNode(now, margin)
	if node == nil || node.EndsAt.IsZero() || now.Before(node.EndsAt) {
		return Outcome{}, false
	}
	outcome := Outcome{
		Started:   true,
		StartedAt: state.StartTime(state.MainContainer(s.pod)),
		Pod:       s.pod.Name,
		Cause:     Interrupted,
		Message:   fmt.Sprintf("the node %s stopped answering, and the container's own deadline has passed", node.Name),
	}
	if order := s.stopOrder(); order != nil && order.Cause == Stopped {
		outcome.Cause = Stopped
	}
	return outcome, true
}

// watchNode reports a node that falls silent or comes back.
func (f *follower) watchNode(ctx context.Context) error {
	err := f.recordPromise(ctx)
	node := f.view.snapshot().silentNode(time.Now(), f.client.timings.nodeMargin)
	if !reflect.DeepEqual(node, f.node.reported) && f.options.OnSilentNode != nil {
		f.options.OnSilentNode(node)
	}
	f.node.reported = node
	return err
}

// recordPromise writes on the Job that its container will end itself, since the log that says so goes with the node.
// A short Job is spared the request.
func (f *follower) recordPromise(ctx context.Context) error {
	s := f.view.snapshot()
	if s.jobGone || !f.log.KeeperHasDeadline() || s.job.Annotations[annotationEndsItself] != "" {
		return nil
	}
	now := time.Now()
	if f.node.promiseDue.IsZero() {
		f.node.promiseDue = now.Add(promiseDelay)
	}
	if now.Before(f.node.promiseDue) && s.silentNode(now, f.client.timings.nodeMargin) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	limit := time.Duration(keeperDeadline(&s.job.Spec.Template.Spec)) * time.Second
	patch := mergePatch(object{"uid": f.ref.UID}, map[string]string{annotationEndsItself: limit.String()}, nil)
	patched, err := f.client.api.Jobs(f.ref.Namespace).Patch(ctx, f.ref.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err == nil {
		f.view.observe(patched, false)
	}
	if isRefusal(err) {
		f.node.promiseDue = now.Add(time.Hour) // Without the record, a follower only waits longer.
		return nil
	}
	return apiError("cannot record the container's deadline", err)
}
