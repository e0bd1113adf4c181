package kjob

import (
	"fmt"
	"time"
)

// startClock decides how long to wait for a container to start, and when to report the wait.
type startClock struct {
	since time.Time
	// settle is how long a wait may stay doubtful.
	settle time.Duration

	doubtfulSince time.Time
	// announced is the last reason that was reported.
	announced string
}

// advance takes the present reason for waiting. It gives an order once it is time to give up.
func (c *startClock) advance(now time.Time, w wait, timeout time.Duration, waitForQuota bool) (order *stopOrder, announce bool) {
	if w.queued || w.quota && waitForQuota {
		c.since = now
		w.severity = transient
	}
	if w.severity != doubtful {
		c.doubtfulSince = time.Time{}
	} else if c.doubtfulSince.IsZero() {
		c.doubtfulSince = now
	}
	waited := now.Sub(c.since)
	announce = w.reason != c.announced && (w.severity != routine || waited >= routineWait)
	if announce {
		c.announced = w.reason
	}
	switch {
	case w.severity == hopeless, w.severity == doubtful && now.Sub(c.doubtfulSince) >= c.settle:
		order = &stopOrder{Cause: CouldNotStart, Permanent: true, Message: w.reason}
	case waited >= timeout:
		order = &stopOrder{Cause: CouldNotStart, Message: fmt.Sprintf("still waiting after %s: %s", timeout, w.reason)}
	}
	return order, announce
}
