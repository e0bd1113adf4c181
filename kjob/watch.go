package kjob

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

// namespaceWatch holds the informers that all followers in a namespace share. It runs while it has any.
type namespaceWatch struct {
	jobs, pods, warnings cache.SharedIndexInformer
	// synced is closed once Jobs and pods have been listed.
	synced chan struct{}
	// ctx ends when the last user leaves, or, with the reason as its cause, if watching is not allowed.
	ctx   context.Context
	end   context.CancelCauseFunc
	users int // guarded by Client.mu
	// fault is why the last request for a watch failed, until one succeeds.
	fault atomic.Pointer[error]
}

// watchNamespace joins or starts the namespace's watch. The caller must call leave.
func (c *Client) watchNamespace(namespace string) (w *namespaceWatch, leave func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w = c.watches[namespace]
	if w == nil || w.ctx.Err() != nil {
		w = c.startWatch(namespace)
		c.watches[namespace] = w
	}
	w.users++
	return w, sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		w.users--
		if w.users > 0 {
			return
		}
		w.end(nil)
		if c.watches[namespace] == w {
			delete(c.watches, namespace)
		}
	})
}

func (c *Client) startWatch(namespace string) *namespaceWatch {
	w := &namespaceWatch{synced: make(chan struct{})}
	w.ctx, w.end = context.WithCancelCause(context.Background())
	managed := func(options *metav1.ListOptions) { options.LabelSelector = labelManaged }
	warnings := func(options *metav1.ListOptions) { options.FieldSelector = "type=" + corev1.EventTypeWarning }
	source := func(client cache.Getter, resource string, filter func(*metav1.ListOptions)) *cache.ListWatch {
		return withDeadlines(cache.NewFilteredListWatchFromClient(client, resource, namespace, filter), c.patience.watch)
	}

	w.jobs = cache.NewSharedIndexInformer(w.required(source(c.batch, "jobs", managed)), &batchv1.Job{}, 0, nil)
	w.pods = cache.NewSharedIndexInformer(w.required(source(c.core, "pods", managed)), &corev1.Pod{}, 0, nil)
	// These only explain a wait, so a follower that may not read them does without.
	w.warnings = cache.NewSharedIndexInformer(source(c.core, "events", warnings), &corev1.Event{}, 0, cache.Indexers{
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
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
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
func (w *namespaceWatch) required(source *cache.ListWatch) *cache.ListWatch {
	open := source.WatchFuncWithContext
	var worked atomic.Bool
	source.WatchFuncWithContext = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		stream, err := open(ctx, options)
		switch {
		case err == nil:
			worked.Store(true)
			w.fault.Store(nil)
		case apierrors.IsForbidden(err) && !worked.Load():
			w.end(apiError("cannot watch the Job", err))
		case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err), apierrors.ReasonForError(err) == metav1.StatusReasonUnknown:
			w.fault.Store(&err)
		}
		return stream, err
	}
	return source
}

// latestWarning gives the newest warning that could explain why an object is waiting, or nil.
func (w *namespaceWatch) latestWarning(subject types.UID) *corev1.Event {
	items, _ := w.warnings.GetIndexer().ByIndex(bySubject, string(subject)) // fails only for an unknown index
	var latest *corev1.Event
	for _, item := range items {
		if event := item.(*corev1.Event); explainsWait(event) && (latest == nil || newer(event.ResourceVersion, latest.ResourceVersion)) {
			latest = event
		}
	}
	return latest
}
