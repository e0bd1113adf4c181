// Package service has what the background loops of every component share: being woken, and outlasting an
// outage without flooding the log.
package service

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Bell wakes one loop. Rings merge while the loop is busy.
type Bell chan struct{}

// NewBell makes a Bell.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Sleep waits, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Every calls pass now, and then after each interval or wake-up, until ctx ends.
func Every(ctx context.Context, interval time.Duration, wake <-chan struct{}, pass func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		pass()
		select {
		case <-ctx.Done():
		case <-wake:
		case <-ticker.C:
		}
	}
}

// Pacer spaces the passes of a loop: by Interval after a success, and by a pause that doubles after each failure.
type Pacer struct {
	// Interval is also the longest pause after a failure.
	Interval   time.Duration
	FirstRetry time.Duration

	// lastRetry is zero unless the last pass failed.
	lastRetry time.Duration
}

// PauseAfter takes the result of a pass, and gives the time to wait before the next pass.
func (p *Pacer) PauseAfter(err error) time.Duration {
	if err == nil {
		p.lastRetry = 0
		return p.Interval
	}
	p.lastRetry = min(max(2*p.lastRetry, p.FirstRetry), p.Interval)
	return p.lastRetry
}

// Outage logs a job's failure once when it begins, again each minute, and once when it is over.
type Outage struct {
	Logger *slog.Logger
	// Job completes "cannot ...", such as "reach the database".
	Job string

	mu       sync.Mutex
	reported time.Time
}

// Note takes the result of one try.
func (o *Outage) Note(ctx context.Context, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case ctx.Err() != nil: // An error that is caused by the end of ctx is no outage.
	case err != nil && time.Since(o.reported) > time.Minute:
		o.Logger.Warn("cannot "+o.Job+"; still trying", "error", err)
		o.reported = time.Now()
	case err == nil && !o.reported.IsZero():
		o.Logger.Info("can " + o.Job + " again")
		o.reported = time.Time{}
	}
}

// Insist calls try until it succeeds, ctx ends, or final says that its error will not pass.
func (o *Outage) Insist(ctx context.Context, final func(error) bool, try func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := try()
		if err != nil && final(err) {
			return err
		}
		o.Note(ctx, err)
		if err == nil {
			return nil
		}
		if !Sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

// Never is the argument final of Insist for a job that no error ends.
func Never(error) bool { return false }
