package kjob

import (
	"context"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// view keeps the newest state of one Job and its pods, from watches and direct reads alike.
// It remembers what has been deleted, since a pod's last state is the evidence of its outcome.
type view struct {
	ref     Ref
	changed chan struct{}

	mu      sync.Mutex
	job     *batchv1.Job
	jobGone bool
	pods    map[types.UID]seenPod
}

type seenPod struct {
	*corev1.Pod
	gone bool
}

func newView(ref Ref) *view {
	return &view{ref: ref, changed: make(chan struct{}, 1), pods: map[types.UID]seenPod{}}
}

// observe takes in an object, unless it has nothing to do with the Job, and wakes the follower.
func (v *view) observe(object any, gone bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch object := object.(type) {
	case *batchv1.Job:
		if string(object.UID) != v.ref.UID {
			return
		}
		if v.job == nil || state.Newer(object.ResourceVersion, v.job.ResourceVersion) {
			v.job = object
		}
		v.jobGone = v.jobGone || gone || object.DeletionTimestamp != nil
	case *corev1.Pod:
		if object.Labels[batchv1.ControllerUidLabel] != v.ref.UID {
			return
		}
		seen := v.pods[object.UID]
		if seen.Pod == nil || state.Newer(object.ResourceVersion, seen.ResourceVersion) {
			seen.Pod = object
		}
		seen.gone = seen.gone || gone
		v.pods[object.UID] = seen
	case *corev1.Event:
		if subject := object.InvolvedObject.UID; string(subject) != v.ref.UID && v.pods[subject].Pod == nil {
			return
		}
	}
	select {
	case v.changed <- struct{}{}:
	default:
	}
}

// refresh reads the Job and then its pods directly, so no pod that the Job counts can be overlooked.
func (v *view) refresh(ctx context.Context, c *Client) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	job, err := c.getJob(ctx, v.ref)
	if err != nil {
		return err
	}
	list, err := c.api.Pods(v.ref.Namespace).List(ctx, metav1.ListOptions{LabelSelector: batchv1.ControllerUidLabel + "=" + v.ref.UID})
	if err != nil {
		return apiError("cannot read the Job's pod", err)
	}
	listed := map[types.UID]bool{}
	for i := range list.Items {
		listed[list.Items[i].UID] = true
		v.observe(&list.Items[i], false)
	}
	if job != nil {
		v.observe(job, false)
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	v.jobGone = v.jobGone || job == nil
	for uid, seen := range v.pods {
		if !listed[uid] && !state.Newer(seen.ResourceVersion, list.ResourceVersion) {
			v.pods[uid] = seenPod{Pod: seen.Pod, gone: true}
		}
	}
	return nil
}

func (v *view) snapshot() snapshot {
	v.mu.Lock()
	defer v.mu.Unlock()
	var chosen seenPod
	for _, seen := range v.pods {
		if only := chosenPod(v.job); only != "" && seen.UID != only {
			continue
		}
		if chosen.Pod == nil || seen.outranks(chosen) {
			chosen = seen
		}
	}
	return snapshot{job: v.job, jobGone: v.jobGone, pod: chosen.Pod, podGone: chosen.gone}
}

// outranks picks the pod that counts, in the rare case that Kubernetes made two. A pod that ran comes first, and
// then a pod that still may run.
func (p seenPod) outranks(other seenPod) bool {
	if ran := state.HasRun(state.MainContainer(p.Pod)); ran != state.HasRun(state.MainContainer(other.Pod)) {
		return ran
	}
	if stays := p.stays(); stays != other.stays() {
		return stays
	}
	return p.Name < other.Name
}

func (p seenPod) stays() bool { return !p.gone && p.DeletionTimestamp == nil }
