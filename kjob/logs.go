package kjob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	firstLogRetry = 250 * time.Millisecond
	lastLogRetry  = 5 * time.Second
	// drainSilence is how long a live stream may say nothing once its container has ended.
	drainSilence = 200 * time.Millisecond
	// A node's stream can fall silent when it rotates the log, and ten seconds later the next rotation can
	// take what we missed. So a log large enough to rotate is given less time to be silent.
	rotatingSize    = 4 << 20
	rotatingSilence = 2 * time.Second
)

var errSilent = errors.New("the log stream fell silent")

// logCopier copies one container's log in the background.
type logCopier struct {
	client *Client
	out    io.Writer
	cursor logCursor
	fail   context.CancelCauseFunc

	namespace, pod, container string
	largeAndGrewAt            atomic.Pointer[time.Time]

	ended chan struct{} // closed when the container has ended
	done  chan struct{} // nil until begin
	gap   string        // set before done is closed
}

func newLogCopier(client *Client, out io.Writer, fail context.CancelCauseFunc) *logCopier {
	l := &logCopier{client: client, out: out, fail: fail, ended: make(chan struct{})}
	l.cursor.out = l
	return l
}

func (l *logCopier) begin(ctx context.Context, pod *corev1.Pod, container string, ended bool) {
	if l.out == nil {
		return
	}
	l.namespace = pod.Namespace
	l.pod = pod.Name
	l.container = container
	l.done = make(chan struct{})
	go func() {
		defer close(l.done)
		reachedEnd := !ended && l.copyLive(ctx)
		err := l.copyRest(ctx)
		switch {
		case err != nil && (!reachedEnd || !podIsPast(err)):
			l.gap = "the end of the log could not be read: " + oneLine(err.Error())
		case l.cursor.rotated:
			l.gap = "the node rotated the log while it was not being read, so lines may be missing"
		}
	}()
}

// finish reads what remains of an ended container's log, and says why lines may be missing.
func (l *logCopier) finish() string {
	close(l.ended)
	l.wait()
	return l.gap
}

func (l *logCopier) wait() {
	if l.done != nil {
		<-l.done
	}
}

// copyLive reopens the stream until the container has ended, since a stream can end for many other reasons.
// It reports whether the last stream that brought anything was closed in good order.
func (l *logCopier) copyLive(ctx context.Context) (reachedEnd bool) {
	for delay := firstLogRetry; ; delay = min(2*delay, lastLogRetry) {
		before := l.cursor.total
		err := l.read(ctx, true)
		if progressed := l.cursor.total > before; progressed || errors.Is(err, errSilent) {
			delay, reachedEnd = firstLogRetry, err == nil
		} else if err == nil {
			reachedEnd = true
		}
		select {
		case <-time.After(delay):
		case <-l.ended:
			return reachedEnd
		case <-ctx.Done():
			return false
		}
	}
}

// copyRest reads to the end of a finished log, and gives up only when it gets no further for a long time.
func (l *logCopier) copyRest(ctx context.Context) error {
	lastProgress := time.Now()
	for delay := firstLogRetry; ; delay = min(2*delay, lastLogRetry) {
		before := l.cursor.total
		err := l.read(ctx, false)
		if l.cursor.total > before {
			lastProgress, delay = time.Now(), firstLogRetry
		}
		if err == nil || podIsPast(err) || apierrors.IsForbidden(err) || time.Since(lastProgress) > l.client.patience.lastLog {
			return err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// podIsPast reports that the node no longer has the container's log.
func podIsPast(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) || errors.Is(err, errLogRemoved)
}

// read copies one stream, from the cursor on.
func (l *logCopier) read(ctx context.Context, live bool) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	options := &corev1.PodLogOptions{Container: l.container, Follow: live, Timestamps: true}
	if since := l.cursor.since(); !since.IsZero() {
		options.SinceTime = &metav1.Time{Time: since}
	}
	guard := &silenceGuard{limit: func() time.Duration { return l.allowedSilence(live) }}
	guard.listen()
	go guard.run(ctx, hangUp)

	stream, err := l.client.logRequest(l.namespace, l.pod, options).Stream(ctx)
	if err == nil {
		guard.stream = stream
		err = l.cursor.copy(guard)
		_ = stream.Close() // all that it held has been read
	}
	if failure, ok := errors.AsType[writeError](err); ok {
		l.fail(fmt.Errorf("cannot write the log: %w", failure.error))
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// allowedSilence may be called from any goroutine.
func (l *logCopier) allowedSilence(live bool) time.Duration {
	if !live {
		return l.client.patience.silence
	}
	select {
	case <-l.ended:
		return drainSilence
	default:
	}
	if grewAt := l.largeAndGrewAt.Load(); grewAt != nil && time.Since(*grewAt) < l.client.patience.silence {
		return rotatingSilence
	}
	return l.client.patience.silence
}

// Write passes the cursor's output on, and notes when a large log last grew.
func (l *logCopier) Write(text []byte) (int, error) {
	if l.cursor.total > rotatingSize {
		l.largeAndGrewAt.Store(new(time.Now()))
	}
	return l.out.Write(text)
}

// silenceGuard hangs up on a stream that keeps its reader waiting. Time spent on a slow destination does not count.
type silenceGuard struct {
	stream         io.Reader
	limit          func() time.Duration
	listeningSince atomic.Pointer[time.Time]
}

func (g *silenceGuard) listen() { g.listeningSince.Store(new(time.Now())) }

func (g *silenceGuard) Read(p []byte) (int, error) {
	g.listen()
	defer g.listeningSince.Store(nil)
	return g.stream.Read(p)
}

func (g *silenceGuard) run(ctx context.Context, hangUp context.CancelCauseFunc) {
	ticker := time.NewTicker(drainSilence)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if since := g.listeningSince.Load(); since != nil && time.Since(*since) > g.limit() {
			hangUp(errSilent)
		}
	}
}
