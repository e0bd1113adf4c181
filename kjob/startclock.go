package kjob

import (
	"fmt"
	"time"
)

// startClock decides how long to wait for a container to start, and when the wait is worth a word.
type startClock struct {
	since  time.Time
	settle time.Duration

	doubtfulSince time.Time
	announced     string
}

// advance takes the present reason for waiting. It gives an order once it is time to give up.
func (c *startClock) advance(now time.Time, w wait, timeout time.Duration, waitForQuota bool) (order *stopOrder, announce bool) {
	if w.quota && waitForQuota {
		c.since, w.outlook = now, passing
	}
	if w.outlook != doubtful {
		c.doubtfulSince = time.Time{}
	} else if c.doubtfulSince.IsZero() {
		c.doubtfulSince = now
	}
	waited := now.Sub(c.since)
	announce = w.reason != c.announced && (w.outlook != routine || waited >= routineWait)
	if announce {
		c.announced = w.reason
	}
	switch {
	case w.outlook == hopeless, w.outlook == doubtful && now.Sub(c.doubtfulSince) >= c.settle:
		order = &stopOrder{Cause: CouldNotStart, Permanent: true, Message: w.reason}
	case waited >= timeout:
		order = &stopOrder{Cause: CouldNotStart, Message: fmt.Sprintf("still waiting after %s: %s", timeout, w.reason)}
	}
	return order, announce
}
