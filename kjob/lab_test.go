//go:build cluster

package kjob

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

var shellImage = cmp.Or(os.Getenv("MEDUSA_TEST_SHELL_IMAGE"), "127.0.0.1:5000/busybox:1")

// lab is one test's namespace on the real cluster.
type lab struct {
	*Client
	typed *coreclient.CoreV1Client
	t     *testing.T
	ctx   context.Context
}

func newLab(t *testing.T) *lab {
	t.Helper()
	t.Parallel()
	if os.Getenv("KUBECONFIG") == "" {
		t.Fatal("KUBECONFIG is not set: run this through test/cluster/cluster.sh exec")
	}
	client, err := Connect(Config{Namespace: JobName(t.Name(), rand.Text())})
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	l := &lab{Client: client, t: t, ctx: ctx}
	l.check(err)
	l.timings.settle = 3 * time.Second
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	l.check(err)
	config.QPS = -1
	l.typed = coreclient.NewForConfigOrDie(config)
	_, err = l.typed.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.namespace}}, metav1.CreateOptions{})
	l.check(err)
	t.Cleanup(func() {
		l.check(l.typed.Namespaces().Delete(context.Background(), l.namespace, metav1.DeleteOptions{}))
	})
	l.until("the default account exists", func() bool {
		_, err := l.typed.ServiceAccounts(l.namespace).Get(ctx, "default", metav1.GetOptions{})
		return err == nil
	})
	return l
}

func (l *lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) until(what string, condition func() bool) {
	l.t.Helper()
	for !condition() {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-l.ctx.Done():
			l.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (l *lab) start(spec Spec) Ref {
	l.t.Helper()
	spec.Image = cmp.Or(spec.Image, shellImage)
	ref, err := l.Start(l.ctx, spec, nil)
	l.check(err)
	return ref
}

func (l *lab) pods() []corev1.Pod {
	l.t.Helper()
	list, err := l.typed.Pods(l.namespace).List(l.ctx, metav1.ListOptions{})
	l.check(err)
	return list.Items
}

// limitPods makes a quota of so many pods, and waits until it is in force.
func (l *lab) limitPods(count int64) {
	l.t.Helper()
	quotas := l.typed.ResourceQuotas(l.namespace)
	_, err := quotas.Create(l.ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "few"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(count, resource.DecimalSI)}},
	}, metav1.CreateOptions{})
	l.check(err)
	l.until("the quota is counted", func() bool {
		quota, err := quotas.Get(l.ctx, "few", metav1.GetOptions{})
		return err == nil && len(quota.Status.Used) > 0
	})
}

// following is a call of Follow in the background.
type following struct {
	lab        *lab
	log, waits sharedText
	done       chan struct{}
	outcome    Outcome
	err        error
}

func (l *lab) follow(ref Ref, options FollowOptions) *following {
	f := &following{lab: l, done: make(chan struct{})}
	options.Log = &f.log
	options.OnWaiting = func(reason string) { _, _ = f.waits.Write([]byte(reason + "\n")) }
	client, ctx := l.Client, l.ctx
	go func() {
		defer close(f.done)
		f.outcome, f.err = client.Follow(ctx, ref, options)
	}()
	return f
}

// sees waits until the log or a reason for waiting holds text.
func (f *following) sees(text string) *following {
	f.lab.t.Helper()
	f.lab.until("the follower sees "+text, func() bool { return strings.Contains(f.log.String()+f.waits.String(), text) })
	return f
}

// ends waits for the outcome, and checks it.
func (f *following) ends(cause Cause, started bool) Outcome {
	f.lab.t.Helper()
	<-f.done
	if got := f.outcome; f.err != nil || got.Cause != cause || got.Succeeded != (cause == "") || got.Started != started {
		f.lab.t.Fatalf("got %+v and error %v, want cause %q and started %v\nwaits: %s\nlog: %.500s", got, f.err, cause, started, &f.waits, &f.log)
	}
	return f.outcome
}

type sharedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *sharedText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
