package podlog

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
)

const (
	cueTick = 100 * time.Millisecond
	// firstMarkWait is how long a new follower waits for the first mark, before it takes the start for rotated away.
	firstMarkWait = 2 * time.Second
	// answerWait is how long a keeper may take to answer before it is asked again.
	answerWait = 30 * time.Second
	// keeperLingersFrom is less than the size of log after which a keeper waits for "done".
	keeperLingersFrom = 8 << 10
	// doneWait is how long the keeper of a smaller log may take to exit, before it gets "done" all the same.
	doneWait = 2 * time.Second
)

// cueBox holds the cue that is next to be sent. Only the latest matters.
type cueBox struct {
	mu  sync.Mutex
	cue string
	due time.Time
}

func (b *cueBox) put(cue string, after time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cue = cue
	b.due = time.Now().Add(after)
}

// take gives the cue if it is due, and leaves it to be repeated after a pause.
func (b *cueBox) take(pause time.Duration) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().Before(b.due) {
		return ""
	}
	b.due = time.Now().Add(pause)
	return b.cue
}

func (b *cueBox) repeatIn(pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.due = time.Now().Add(pause)
}

// sendCues works until the container has ended.
func (l *Copier) sendCues(ctx context.Context) {
	ticker := time.NewTicker(cueTick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-l.ended:
			return
		case <-ctx.Done():
			return
		}
		cue := l.cues.take(answerWait)
		if cue == "" {
			continue
		}
		err := l.sendCue(ctx, cue)
		if apierrors.IsForbidden(err) {
			l.cuesRefused.Store(true)
		} else if err != nil {
			l.cues.repeatIn(time.Second)
		}
	}
}

func (l *Copier) sendCue(ctx context.Context, cue string) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	if cue != cueDone {
		cue = fmt.Sprint(cue, " ", time.Now().UnixMilli()) // The keeper answers only a cue that differs from the last.
	}
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "annotations": {%q: %q}}}`, l.pod.UID, CueAnnotation, cue)
	_, err := l.config.API.Pods(l.pod.Namespace).Patch(ctx, l.pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
