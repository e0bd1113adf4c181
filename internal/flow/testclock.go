//go:build testclock

package flow

import (
	"os"
	"time"
)

// Tests set the time at which a process starts.
func init() {
	if start, err := time.Parse(time.RFC3339, os.Getenv("MEDUSA_TEST_CLOCK")); err == nil {
		clockShift = time.Until(start)
	}
}
