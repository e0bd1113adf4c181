package auth

import (
	"maps"
	"sync"
	"time"
)

// maxThrottled bounds the memory that failed logins can take.
const maxThrottled = 50_000

// throttle allows each key a burst of tries, and then one in every interval.
type throttle struct {
	burst    int
	interval time.Duration

	mu sync.Mutex
	// restored is when a key will have all its tries back.
	restored map[string]time.Time
}

func newThrottle(burst int, interval time.Duration) *throttle {
	return &throttle{burst: burst, interval: interval, restored: map[string]time.Time{}}
}

// take spends a try, or says how long it is until there is one.
func (t *throttle) take(key string, now time.Time) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	restored, known := t.restored[key]
	if !known && len(t.restored) >= maxThrottled {
		maps.DeleteFunc(t.restored, func(_ string, at time.Time) bool { return at.Before(now) })
		if len(t.restored) >= maxThrottled {
			return t.interval
		}
	}
	owed := max(restored.Sub(now), 0) + t.interval
	wait = owed - time.Duration(t.burst)*t.interval
	if wait > 0 {
		return wait
	}
	t.restored[key] = now.Add(owed)
	return 0
}

// refund gives back the try of a login that did not fail.
func (t *throttle) refund(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.restored[key] = t.restored[key].Add(-t.interval)
}
