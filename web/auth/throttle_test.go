package auth

import (
	"testing"
	"time"
)

func TestThrottleGivesABurstAndThenOneInEachInterval(t *testing.T) {
	limit, start := newThrottle(2, 10*time.Second), time.Now()
	for i, try := range []struct {
		key      string
		at, wait time.Duration
	}{{"a", 0, 0}, {"a", 0, 0}, {"a", 0, 10}, {"b", 0, 0}, {"a", 4, 6}, {"a", 10, 0}, {"a", 10, 10}, {"a", 99, 0}, {"a", 99, 0}, {"a", 99, 10}} {
		if wait := limit.take(try.key, start.Add(try.at*time.Second)); wait != try.wait*time.Second {
			t.Errorf("try %d must wait %s, want %s", i, wait, try.wait*time.Second)
		}
	}
	limit.refund("a")
	if limit.take("a", start.Add(99*time.Second)) != 0 {
		t.Error("a refund gave no try back")
	}
}
