package load

import (
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/python"
)

func TestAFileThatReadsTheClockIsReloadedAsTheMinuteTurns(t *testing.T) {
	midnight := time.Date(2024, 3, 5, 0, 0, 0, 0, time.UTC)
	const second = time.Second
	// Each time is counted from midnight.
	cases := []struct {
		readsClock                   bool
		interval, began, ended, want time.Duration
	}{
		{true, 30 * second, -10 * second, -9 * second, 0},
		{true, 30 * second, -1 * second, 1 * second, 0},
		{true, 30 * second, 0, 1 * second, 31 * second},
		{false, 30 * second, -10 * second, -9 * second, 21 * second},
		{true, time.Hour, -10 * second, 0, time.Hour},
	}
	for _, c := range cases {
		loader := &Loader{Config: Config{ReloadInterval: c.interval}}
		done := &evaluation{inputs: python.Inputs{ReadsClock: c.readsClock}, began: midnight.Add(c.began), at: midnight.Add(c.ended)}
		if got := loader.reloadTime(done).Sub(midnight); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
