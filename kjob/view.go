package kjob

import (
	"context"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"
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

// subscribe feeds the view from the namespace's watch until leave is called.
func (v *view) subscribe(w *namespaceWatch) (leave func()) {
	handler := cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { v.observe(object, false) },
		UpdateFunc: v.observeUpdate,
		DeleteFunc: func(object any) { v.observe(object, true) },
	}
	registrations := map[cache.SharedIndexInformer]cache.ResourceEventHandlerRegistration{}
	for _, informer := range []cache.SharedIndexInformer{w.jobs, w.pods, w.warnings} {
		// This fails only once the watch has ended, which the follower learns from its context.
		if registration, err := informer.AddEventHandler(handler); err == nil {
			registrations[informer] = registration
		}
	}
	return func() {
		for informer, registration := range registrations {
			_ = informer.RemoveEventHandler(registration) // fails only for another informer's registration
		}
	}
}

// observeUpdate allows for a relist, which shows a replacement under the same name as an update.
func (v *view) observeUpdate(before, after any) {
	if before.(metav1.Object).GetUID() != after.(metav1.Object).GetUID() {
		v.observe(before, true)
	}
	v.observe(after, false)
}

func (v *view) observe(object any, gone bool) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch object := object.(type) {
	case *batchv1.Job:
		if string(object.UID) != v.ref.UID {
			return
		}
		if v.job == nil || newer(object.ResourceVersion, v.job.ResourceVersion) {
			v.job = object
		}
		v.jobGone = v.jobGone || gone || object.DeletionTimestamp != nil
	case *corev1.Pod:
		if object.Labels[batchv1.ControllerUidLabel] != v.ref.UID {
			return
		}
		seen := v.pods[object.UID]
		if seen.Pod == nil || newer(object.ResourceVersion, seen.ResourceVersion) {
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
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	job, err := c.getJob(ctx, v.ref)
	if err != nil {
		return err
	}
	list, err := c.pods(v.ref.Namespace).List(ctx, metav1.ListOptions{LabelSelector: batchv1.ControllerUidLabel + "=" + v.ref.UID})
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
		if !listed[uid] && !newer(seen.ResourceVersion, list.ResourceVersion) {
			v.pods[uid] = seenPod{seen.Pod, true}
		}
	}
	return nil
}

func (v *view) snapshot() snapshot {
	v.mu.Lock()
	defer v.mu.Unlock()
	var chosen seenPod
	for _, seen := range v.pods {
		if chosen.Pod == nil || seen.outranks(chosen) {
			chosen = seen
		}
	}
	return snapshot{job: v.job, jobGone: v.jobGone, pod: chosen.Pod, podGone: chosen.gone}
}

// outranks picks the pod that counts, in the rare case that Kubernetes made two: one that ran, else one that still may.
func (p seenPod) outranks(other seenPod) bool {
	if ran := hasRun(mainStatus(p.Pod)); ran != hasRun(mainStatus(other.Pod)) {
		return ran
	}
	if stays := p.stays(); stays != other.stays() {
		return stays
	}
	return p.Name < other.Name
}

func (p seenPod) stays() bool { return !p.gone && p.DeletionTimestamp == nil }

// newer reports whether resource version a comes after b. If they cannot be compared, it trusts a.
func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err != nil || order > 0
}
