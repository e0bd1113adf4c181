package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const bySubject = "subject"

// Watch shows the Jobs, pods and warnings of one namespace. It runs for as long as it has any users.
type Watch struct {
	jobs, pods, warnings cache.SharedIndexInformer
	synced               chan struct{}
	ctx                  context.Context
	end                  context.CancelCauseFunc
	users                int // guarded by API.mu
	fault                atomic.Pointer[error]
}

// Synced is closed once Jobs and pods have been listed.
func (w *Watch) Synced() <-chan struct{} { return w.synced }

// Ended is closed when the last user leaves, or if watching is not allowed.
func (w *Watch) Ended() <-chan struct{} { return w.ctx.Done() }

// EndCause says why the watch has ended.
func (w *Watch) EndCause() error { return context.Cause(w.ctx) }

// Fault is why the last request for a watch failed. It is nil again once a request succeeds.
func (w *Watch) Fault() error {
	if fault := w.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// Subscribe calls observe with each Job, pod and warning, now and whenever one changes or is deleted.
func (w *Watch) Subscribe(observe func(object any, gone bool)) (unsubscribe func()) {
	handler := cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { observe(object, false) },
		UpdateFunc: func(before, after any) {
			// After a new listing, an object that was replaced under the same name shows as an update.
			if before.(metav1.Object).GetUID() != after.(metav1.Object).GetUID() {
				observe(before, true)
			}
			observe(after, false)
		},
		DeleteFunc: func(object any) {
			if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			observe(object, true)
		},
	}
	registrations := map[cache.SharedIndexInformer]cache.ResourceEventHandlerRegistration{}
	for _, informer := range []cache.SharedIndexInformer{w.jobs, w.pods, w.warnings} {
		// This fails only once the watch has ended, which Ended tells the user.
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

// JoinWatch joins the namespace's watch, or starts one that renews its requests after each lifetime.
// The caller must call leave.
func (a *API) JoinWatch(namespace string, lifetime time.Duration) (w *Watch, leave func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	w = a.watches[namespace]
	if w == nil || w.ctx.Err() != nil {
		w = a.startWatch(namespace, lifetime)
		a.watches[namespace] = w
	}
	w.users++
	return w, sync.OnceFunc(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		w.users--
		if w.users > 0 {
			return
		}
		w.end(nil)
		if a.watches[namespace] == w {
			delete(a.watches, namespace)
		}
	})
}

// RunningWatches counts the namespaces that are being watched.
func (a *API) RunningWatches() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.watches)
}

func (a *API) startWatch(namespace string, lifetime time.Duration) *Watch {
	w := &Watch{synced: make(chan struct{})}
	w.ctx, w.end = context.WithCancelCause(context.Background())
	selected := func(options *metav1.ListOptions) { options.LabelSelector = a.selector }
	warnings := func(options *metav1.ListOptions) { options.FieldSelector = "type=" + corev1.EventTypeWarning }
	source := func(client cache.Getter, resource string, filter func(*metav1.ListOptions)) *cache.ListWatch {
		return withDeadlines(cache.NewFilteredListWatchFromClient(client, resource, namespace, filter), lifetime)
	}

	w.jobs = cache.NewSharedIndexInformer(w.required(source(a.batch, "jobs", selected)), &batchv1.Job{}, 0, nil)
	w.pods = cache.NewSharedIndexInformer(w.required(source(a.Core, "pods", selected)), &corev1.Pod{}, 0, nil)
	// Warnings only explain a wait, so a user who may not read them does without.
	w.warnings = cache.NewSharedIndexInformer(source(a.Core, "events", warnings), &corev1.Event{}, 0, cache.Indexers{
		bySubject: func(event any) ([]string, error) {
			return []string{string(event.(*corev1.Event).InvolvedObject.UID)}, nil
		},
	})
	for _, informer := range []cache.SharedIndexInformer{w.jobs, w.pods, w.warnings} {
		go informer.RunWithContext(w.ctx)
	}
	go func() {
		if cache.WaitForCacheSync(w.ctx.Done(), w.jobs.HasSynced, w.pods.HasSynced) {
			close(w.synced)
		}
	}()
	return w
}

// withDeadlines asks the server to end each watch after lifetime, and hangs up on one that it does not end.
// The informer then carries on from where it was, so a dead connection costs time but no news.
func withDeadlines(source *cache.ListWatch, lifetime time.Duration) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
			defer cancel()
			return source.ListWithContext(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.TimeoutSeconds = new(int64(lifetime.Seconds()))
			ctx, cancel := context.WithCancel(ctx)
			time.AfterFunc(lifetime*3/2, cancel)
			return source.WatchWithContext(ctx, options)
		},
	}
}

// required ends the whole watch if this source is forbidden from the start.
// A later refusal is waited out, as an API server gives those while it restarts.
func (w *Watch) required(source *cache.ListWatch) *cache.ListWatch {
	open := source.WatchFuncWithContext
	var worked atomic.Bool
	source.WatchFuncWithContext = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		stream, err := open(ctx, options)
		switch {
		case err == nil:
			worked.Store(true)
			w.fault.Store(nil)
		case apierrors.IsForbidden(err) && !worked.Load():
			w.end(err)
		case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err), apierrors.ReasonForError(err) == metav1.StatusReasonUnknown:
			w.fault.Store(&err)
		}
		return stream, err
	}
	return source
}

// Warnings gives the warning events about an object, in no order.
func (w *Watch) Warnings(subject types.UID) (events []*corev1.Event) {
	items, _ := w.warnings.GetIndexer().ByIndex(bySubject, string(subject)) // fails only for an unknown index
	for _, item := range items {
		events = append(events, item.(*corev1.Event))
	}
	return events
}
