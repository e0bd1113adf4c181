package podlog

import (
	"bytes"
	"context"
	"io"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
)

const (
	// leastRotatedSize is below any size at which a node is set to rotate logs. The default is 10 MiB.
	leastRotatedSize = 512 << 10
	// rotationInterval is a little less than the time between two rotations of a log.
	rotationInterval = 9 * time.Second
	// A large log is passed on in batches, since each costs a request.
	batchTime  = 500 * time.Millisecond
	batchBytes = 4 << 20
	pieceBytes = 32 << 10
	// A batch ends early once the stream has been quiet for quietTime, so that the end of a burst does not wait for batchTime.
	// Only spareChecks batches in a row may do that, since a log that trickles would otherwise cost a request for each line.
	quietTime   = 5 * time.Millisecond
	spareChecks = 16
)

// heldStream reads a stream ahead. Once the log is large, it gives out only what had arrived before it last asked
// the node where the newest file begins. So the cursor knows of each rotation before it comes to it.
type heldStream struct {
	pieces chan []byte
	err    error // set before pieces is closed
	batch  bytes.Buffer

	isLarge func(more int) bool
	// check is told whether two rotations may have passed since the last call.
	check func(afterLongPause bool) error
	// currentAt is when the last check was made, or nothing was waiting to be read.
	currentAt time.Time
	// allowance counts the checks that are to spare. It gains one in each batchTime.
	allowance *rate.Limiter
}

func holdBack(ctx context.Context, stream io.Reader, isLarge func(more int) bool, check func(afterLongPause bool) error) *heldStream {
	h := &heldStream{pieces: make(chan []byte, batchBytes/pieceBytes), isLarge: isLarge, check: check, currentAt: time.Now()}
	h.allowance = rate.NewLimiter(rate.Every(batchTime), spareChecks)
	go func() {
		defer close(h.pieces)
		buffer := make([]byte, pieceBytes)
		for h.err == nil {
			var n int
			n, h.err = stream.Read(buffer)
			select {
			case h.pieces <- bytes.Clone(buffer[:n]):
			case <-ctx.Done():
				h.err = ctx.Err()
			}
		}
	}()
	return h
}

func (h *heldStream) Read(p []byte) (int, error) {
	for h.batch.Len() == 0 {
		if err := h.fill(); err != nil {
			h.batch.Reset()
			return 0, err
		}
	}
	return h.batch.Read(p)
}

func (h *heldStream) fill() error {
	wasIdle := len(h.pieces) == 0
	piece, open := <-h.pieces
	if !open {
		return h.err
	}
	if wasIdle {
		h.currentAt = time.Now()
	}
	h.batch.Write(piece)
	if !h.isLarge(len(piece)) {
		return nil
	}
	h.gather()
	h.allowance.Allow() // A batch that is full or old is checked even if no check is to spare.
	afterLongPause := time.Since(h.currentAt) > rotationInterval
	h.currentAt = time.Now()
	return h.check(afterLongPause)
}

// gather adds to the batch until it is full or old, or until the stream is quiet and a check is to spare.
func (h *heldStream) gather() {
	timeUp := time.After(batchTime)
	quiet := time.NewTimer(quietTime)
	for h.batch.Len() < batchBytes {
		quiet.Reset(quietTime)
		select {
		case piece, open := <-h.pieces:
			if !open {
				return
			}
			h.batch.Write(piece)
		case <-quiet.C:
			if h.allowance.Tokens() >= 1 {
				return
			}
		case <-timeUp:
			return
		}
	}
}

// newestFileStart gives the stamp of the first line that the node serves, or zero if it serves none.
func (l *Copier) newestFileStart(ctx context.Context) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	options := &corev1.PodLogOptions{Container: l.container, Timestamps: true, LimitBytes: new(int64(128))}
	text, err := l.config.API.LogRequest(l.pod.Namespace, l.pod.Name, options).Do(ctx).Raw()
	if err != nil || len(text) == 0 {
		return time.Time{}, err
	}
	stamp, _, stamped := cutStamp(text)
	if !stamped {
		return time.Time{}, nodeComplaint(text)
	}
	return stamp, nil
}

// lookForRotation tells the cursor where the node's newest file begins.
func (l *Copier) lookForRotation(ctx context.Context, afterLongPause bool) error {
	start, err := l.newestFileStart(ctx)
	if logIsGone(err) {
		return nil // What has arrived is all that there will be.
	}
	if err != nil {
		return err
	}
	isRotated := start.IsZero() || start.After(l.cursor.newest)
	if isRotated && afterLongPause {
		l.cursor.expectBreak(l.cursor.newest) // A file that we never saw may begin anywhere from here.
	}
	if start.After(l.cursor.newest) {
		l.cursor.expectBreak(start)
	}
	return nil
}

// lookForLostEnd finds a rotation after which nothing was written, which no later line can show.
func (l *Copier) lookForLostEnd(ctx context.Context) error {
	start, err := l.newestFileStart(ctx)
	if err != nil || !start.IsZero() {
		return nil // The next stream meets the same fault, or the new file.
	}
	return l.cursor.noteBreak()
}
