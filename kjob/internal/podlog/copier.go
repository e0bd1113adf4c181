package podlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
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
	// lateJoin is how long after a container's start a follower that has been waiting for it knows of that start.
	lateJoin = 5 * time.Second
	// riskyBurst is how much output a runtime takes from a container in one step.
	riskyBurst = 32 << 10
)

// The reasons why lines may be missing.
const (
	gapRotated   = "the node rotated the log, and may have dropped lines in doing so"
	gapNotKept   = "the node rotated the log, and the pod no longer had its own copy"
	gapAtStart   = "the container had been running unwatched, and the node may have rotated the start of its log away"
	gapAfterExit = "the container ended in a burst of output, whose last lines the runtime may have dropped"
	gapNoEnd     = "the container ended before its last lines reached the node's log"
)

var errSilent = errors.New("the log stream fell silent")

// Config configures a Copier.
type Config struct {
	API *kube.API
	// Out receives the log. If it is nil, nothing is read.
	Out io.Writer
	// OnGap is called between two writes to Out, where lines may be missing. If it is nil, Out gets a line that says so.
	OnGap func(why string)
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

	pod       *corev1.Pod
	container string
	// unwatchedFrom is when a container started, if that was long before Begin.
	unwatchedFrom time.Time
	// largeAndGrewAt is when the log last grew, once it is large enough to be rotated.
	largeAndGrewAt atomic.Pointer[time.Time]
	midLine        bool

	// parts is nil for a container with no keeper. lostAt is the cursor as it was when parts last lost its place.
	parts       *assembler
	lostAt      logCursor
	cues        cueBox
	asked       place // the place in the last cue
	cuesRefused atomic.Bool

	ended   chan struct{} // closed when the container has ended
	abandon context.CancelFunc
	working sync.WaitGroup
	gap     string // set before the work ends
}

// NewCopier makes a Copier, which does nothing until Begin.
func NewCopier(config Config) *Copier {
	l := &Copier{config: config, ended: make(chan struct{})}
	l.cursor = logCursor{out: writerFunc(l.take), onBreak: l.takeBreak}
	return l
}

// Begin starts to copy the log of a container, which may have ended already.
func (l *Copier) Begin(ctx context.Context, pod *corev1.Pod, container string, ended bool) {
	if l.config.Out == nil {
		return
	}
	ctx, l.abandon = context.WithCancel(ctx)
	l.pod = pod
	l.container = container
	main := state.MainContainer(pod)
	switch {
	case container != main.Name:
	case HasKeeper(pod):
		l.parts = newAssembler(string(pod.UID), writerFunc(l.passOn), func() error { return l.markGap(gapNotKept) })
		l.cursor.distrustsLongLines = true
		l.lostAt = l.cursor
		l.cues.put("0 0", firstMarkWait)
		if !ended {
			l.working.Go(func() { l.sendCues(ctx) })
		}
	case time.Since(state.StartTime(main)) > lateJoin:
		l.unwatchedFrom = state.StartTime(main)
	}
	l.working.Go(func() { l.copyAll(ctx, ended) })
}

func (l *Copier) copyAll(ctx context.Context, ended bool) {
	reachedEnd := false
	if !ended {
		reachedEnd = l.copyLive(ctx)
	}
	err := l.copyRest(ctx)
	if l.needsPart() && ctx.Err() == nil {
		l.doWithoutParts()
		err = l.copyRest(ctx)
	}
	if l.parts != nil {
		l.failOn(l.parts.flush())
	}
	hasAll := l.isComplete() || reachedEnd && logIsGone(err)
	why := gapNoEnd
	if err != nil && !hasAll {
		why = "the end of the log could not be read: " + err.Error()
		l.gap = why
	}
	if l.lacksEnd() && ctx.Err() == nil {
		l.failOn(l.markGap(why))
	}
}

// isComplete says whether the keeper's last mark has been reached.
func (l *Copier) isComplete() bool { return l.parts != nil && l.parts.ended }

// lacksEnd says whether a kept log has stopped short after a rotation.
func (l *Copier) lacksEnd() bool {
	if l.parts == nil || l.parts.ended {
		return false
	}
	return l.parts.repeating || l.parts.blind
}

func (l *Copier) needsPart() bool {
	canAsk := l.parts != nil && !l.parts.blind
	return canAsk && l.parts.lost && !l.parts.ended
}

// doWithoutParts goes back to the gap that the keeper cannot fill, to pass on what the node has from there.
func (l *Copier) doWithoutParts() {
	l.cursor = l.lostAt
	l.cursor.breaks = nil
	l.cursor.atBreak = true
	l.cursor.distrustsLongLines = false
	l.parts.goBlind()
}

// KeeperHasDeadline says whether the container has promised to end itself at its deadline.
func (l *Copier) KeeperHasDeadline() bool { return l.parts != nil && l.parts.hasDeadline.Load() }

// Finish reads what remains of an ended container's log. It says why lines may be missing, or gives "".
// exit is nil if the container's end was not reported.
func (l *Copier) Finish(exit *corev1.ContainerStateTerminated) string {
	close(l.ended)
	l.Wait()
	if l.gap != "" || l.pod == nil || exit == nil {
		return l.gap
	}
	const killed = 128 + 9
	// The container's times are rounded down to the second.
	endsInBurst := l.cursor.total-l.cursor.burst > riskyBurst && !exit.FinishedAt.After(l.cursor.newest.Add(time.Second))
	beginsLate := !l.unwatchedFrom.IsZero() && l.cursor.first.Sub(l.unwatchedFrom) > 2*time.Second
	switch {
	case l.isComplete():
		return ""
	case l.parts != nil && exit.ExitCode != killed:
		return gapNoEnd
	case endsInBurst:
		return gapAfterExit
	case beginsLate:
		return gapAtStart
	}
	return ""
}

// Abandon stops copying at once, and takes the place of Finish.
func (l *Copier) Abandon() {
	if l.abandon != nil {
		l.abandon()
	}
	l.Wait()
}

// Wait returns once nothing more will be written.
func (l *Copier) Wait() { l.working.Wait() }

// copyLive reopens the stream until the container has ended, since a stream can end for many other reasons.
// It reports whether the last stream that brought anything was closed in good order.
func (l *Copier) copyLive(ctx context.Context) (reachedEnd bool) {
	for delay := firstLogRetry; ; delay = min(2*delay, lastLogRetry) {
		if l.needsPart() && l.cuesRefused.Load() {
			l.parts.neverAsked = true
			l.doWithoutParts()
		}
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
	for delay := firstLogRetry; !l.isComplete(); delay = min(2*delay, lastLogRetry) {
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
	return nil
}

// logIsGone reports that the node no longer has the container's log.
func logIsGone(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) || errors.Is(err, errLogRemoved)
}

// read copies one stream, from the cursor on.
func (l *Copier) read(ctx context.Context, live bool) error {
	before := l.cursor.total
	err := l.readStream(ctx, live)
	broughtNothing := l.cursor.total == before && (err == nil || errors.Is(err, errSilent))
	if broughtNothing && l.mayRotate(0) {
		err = cmp.Or(l.lookForLostEnd(ctx), err)
	}
	if failure, ok := errors.AsType[writeError](err); ok {
		l.failOn(failure.error)
	}
	return err
}

func (l *Copier) readStream(parent context.Context, live bool) error {
	// What has arrived before a silence is still passed on, so the two have a context each.
	reading, done := context.WithCancel(parent)
	defer done()
	ctx, hangUp := context.WithCancelCause(reading)
	defer hangUp(nil)
	options := &corev1.PodLogOptions{Container: l.container, Follow: live, Timestamps: true}
	if since := l.cursor.since(); !since.IsZero() {
		options.SinceTime = &metav1.Time{Time: since}
	}
	guard := &silenceGuard{limit: func() time.Duration { return l.allowedSilence(live) }}
	guard.listen()
	go guard.run(ctx, hangUp)

	stream, err := l.config.API.LogRequest(l.pod.Namespace, l.pod.Name, options).Stream(ctx)
	if err == nil {
		defer func() { _ = stream.Close() }()
		guard.stream = stream
		check := func(afterLongPause bool) error { return l.lookForRotation(reading, afterLongPause) }
		err = l.cursor.copy(holdBack(reading, guard, l.mayRotate, check))
	}
	_, cannotWrite := errors.AsType[writeError](err)
	if err != nil && !cannotWrite && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (l *Copier) mayRotate(more int) bool { return l.cursor.total+int64(more) > leastRotatedSize }

func (l *Copier) failOn(err error) {
	if err != nil {
		l.config.Fail(fmt.Errorf("cannot write the log: %w", err))
	}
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

// take gets the cursor's output.
func (l *Copier) take(text []byte) (int, error) {
	if l.cursor.total > rotatingSize {
		l.largeAndGrewAt.Store(new(time.Now()))
	}
	if l.parts == nil {
		return l.passOn(text)
	}
	neededPart, wasComplete := l.needsPart(), l.isComplete()
	wanted := l.parts.wanted
	n, err := l.parts.Write(text)
	switch {
	case wasComplete:
	case l.isComplete() && l.cursor.total > keeperLingersFrom:
		l.cues.put(cueDone, 0)
	case l.isComplete():
		l.cues.put(cueDone, doneWait)
	case !neededPart && l.needsPart():
		l.askAgain(true)
	case l.parts.paused:
		// If this place has been asked for, then the pause is in an earlier answer.
		if l.asked != l.parts.wanted {
			l.askAgain(false)
		}
	case l.needsPart():
	case neededPart || l.parts.wanted != wanted:
		l.cues.put("", 0)
		l.asked = place{part: -1}
	}
	return n, err
}

func (l *Copier) takeBreak() error {
	if l.isComplete() {
		return nil
	}
	if l.parts == nil {
		return l.markGap(gapRotated)
	}
	hadPlace := !l.parts.lost
	if err := l.parts.lose(); err != nil || l.parts.blind {
		return err
	}
	// An answer to an earlier cue may be among the missing lines. Long lines can break one after another, and need only one cue.
	if hadPlace || len(l.cursor.breaks) == 0 {
		l.askAgain(hadPlace)
	}
	return nil
}

func (l *Copier) askAgain(hadPlace bool) {
	if hadPlace {
		l.lostAt = l.cursor
	}
	l.asked = l.parts.wanted
	l.cues.put(fmt.Sprint(l.asked.part, " ", l.asked.offset), 0)
}

func (l *Copier) passOn(text []byte) (int, error) {
	l.midLine = text[len(text)-1] != '\n'
	return l.config.Out.Write(text)
}

func (l *Copier) markGap(why string) error {
	l.gap = why
	if l.config.OnGap != nil {
		l.config.OnGap(why)
		return nil
	}
	line := "[kjob] Lines may be missing here: " + why + ".\n"
	if l.midLine {
		line = "\n" + line
	}
	_, err := l.passOn([]byte(line))
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(text []byte) (int, error) { return f(text) }
