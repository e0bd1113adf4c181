package podlog

import (
	"context"
	"io"
	"sync/atomic"
	"time"
)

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
