// Package testlog lets a test wait for what a component in its own process does and logs.
package testlog

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"
)

const patience = time.Minute

// Log is a logger that keeps its lines, and shows them if the test fails.
type Log struct {
	*slog.Logger
	t    testing.TB
	mu   sync.Mutex
	text strings.Builder
}

// New makes a Log.
func New(t testing.TB) *Log {
	l := &Log{t: t}
	l.Logger = slog.New(slog.NewTextHandler(l, nil))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("\n" + l.text.String())
		}
	})
	return l
}

func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

// Count says how often text has been logged.
func (l *Log) Count(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), text)
}

// Await waits until text has been logged.
func (l *Log) Await(text string) {
	l.t.Helper()
	Eventually(l.t, "the log line "+text, func() bool { return l.Count(text) > 0 })
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// AwaitReadiness waits until ready gives an error that mentions text, or nil if text is empty.
func AwaitReadiness(t testing.TB, ready func(context.Context) error, text string) {
	t.Helper()
	Eventually(t, "readiness to say: "+text, func() bool {
		err := ready(t.Context())
		if text == "" {
			return err == nil
		}
		return err != nil && strings.Contains(err.Error(), text)
	})
}

// Run runs a component until the test ends, or stop is called.
func Run(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}
