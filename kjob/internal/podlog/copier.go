// Package podlog copies a container's log whole, and each byte once, however often its stream is cut or falls silent.
package podlog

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

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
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

// Config configures a Copier.
type Config struct {
	API *kube.API
	// Out receives the log. If it is nil, nothing is read.
	Out io.Writer
	// Fail is called if Out cannot be written.
	Fail context.CancelCauseFunc
	// Silence is how long a stream may say nothing before it is reopened.
	Silence time.Duration
	// GiveUpAfter is how long the end of a log is tried without progress.
	GiveUpAfter time.Duration
}

// Copier copies one container's log in the background.
type Copier struct {
	config Config
	cursor logCursor

	namespace, pod, container string
	// largeAndGrewAt is when the log last grew, once it is large enough to be rotated.
	largeAndGrewAt atomic.Pointer[time.Time]

	ended chan struct{} // closed when the container has ended
	done  chan struct{} // nil until Begin
	gap   string        // set before done is closed
}

// NewCopier makes a Copier, which does nothing until Begin.
func NewCopier(config Config) *Copier {
	l := &Copier{config: config, ended: make(chan struct{})}
	l.cursor.out = l
	return l
}

// Begin starts to copy the log of a container, which may have ended already.
func (l *Copier) Begin(ctx context.Context, pod *corev1.Pod, container string, ended bool) {
	if l.config.Out == nil {
		return
	}
	l.namespace = pod.Namespace
	l.pod = pod.Name
	l.container = container
	l.done = make(chan struct{})
	go func() {
		defer close(l.done)
		reachedEnd := false
		if !ended {
			reachedEnd = l.copyLive(ctx)
		}
		err := l.copyRest(ctx)
		switch {
		case err != nil && (!reachedEnd || !logIsGone(err)):
			l.gap = "the end of the log could not be read: " + err.Error()
		case l.cursor.rotated:
			l.gap = "the node rotated the log while it was not being read, so lines may be missing"
		}
	}()
}

// Finish reads what remains of an ended container's log. It says why lines may be missing, or gives "".
func (l *Copier) Finish() string {
	close(l.ended)
	l.Wait()
	return l.gap
}

// Wait returns once nothing more will be written.
func (l *Copier) Wait() {
	if l.done != nil {
		<-l.done
	}
}

// copyLive reopens the stream until the container has ended, since a stream can end for many other reasons.
// It reports whether the last stream that brought anything was closed in good order.
func (l *Copier) copyLive(ctx context.Context) (reachedEnd bool) {
	for delay := firstLogRetry; ; delay = min(2*delay, lastLogRetry) {
		before := l.cursor.total
		err := l.read(ctx, true)
		if progressed := l.cursor.total > before; progressed || errors.Is(err, errSilent) {
			delay = firstLogRetry
			reachedEnd = err == nil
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
func (l *Copier) copyRest(ctx context.Context) error {
	lastProgress := time.Now()
	for delay := firstLogRetry; ; delay = min(2*delay, lastLogRetry) {
		before := l.cursor.total
		err := l.read(ctx, false)
		if l.cursor.total > before {
			lastProgress = time.Now()
			delay = firstLogRetry
		}
		isFinal := logIsGone(err) || apierrors.IsForbidden(err)
		if err == nil || isFinal || time.Since(lastProgress) > l.config.GiveUpAfter {
			return err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// logIsGone reports that the node no longer has the container's log.
func logIsGone(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) || errors.Is(err, errLogRemoved)
}

// read copies one stream, from the cursor on.
func (l *Copier) read(ctx context.Context, live bool) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	options := &corev1.PodLogOptions{Container: l.container, Follow: live, Timestamps: true}
	if since := l.cursor.since(); !since.IsZero() {
		options.SinceTime = &metav1.Time{Time: since}
	}
	guard := &silenceGuard{limit: func() time.Duration { return l.allowedSilence(live) }}
	guard.listen()
	go guard.run(ctx, hangUp)

	stream, err := l.config.API.LogRequest(l.namespace, l.pod, options).Stream(ctx)
	if err == nil {
		guard.stream = stream
		err = l.cursor.copy(guard)
		_ = stream.Close() // all that it held has been read
	}
	if failure, ok := errors.AsType[writeError](err); ok {
		l.config.Fail(fmt.Errorf("cannot write the log: %w", failure.error))
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// allowedSilence is how long the stream may now say nothing. It may be called from any goroutine.
func (l *Copier) allowedSilence(live bool) time.Duration {
	if !live {
		return l.config.Silence
	}
	select {
	case <-l.ended:
		return drainSilence
	default:
	}
	if grewAt := l.largeAndGrewAt.Load(); grewAt != nil && time.Since(*grewAt) < l.config.Silence {
		return rotatingSilence
	}
	return l.config.Silence
}

// Write passes the cursor's output on, and notes when a large log last grew.
func (l *Copier) Write(text []byte) (int, error) {
	if l.cursor.total > rotatingSize {
		l.largeAndGrewAt.Store(new(time.Now()))
	}
	return l.config.Out.Write(text)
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
