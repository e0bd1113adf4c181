package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/medusa-scheduler/medusa/internal/i18n"
)

func TestAStopDoesNotOverruleAPausedWorkerThatHasYetToStartTheTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "lock")
		paused, _, err := lockProcess(path, "")
		lock, openErr := os.Open(path)
		if err := errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		defer lock.Close()
		stopping, stop := context.WithCancel(t.Context())
		stop()
		begun := time.Now()
		time.AfterFunc(time.Minute, func() { _ = paused.Close() })
		left := &leftovers{lock: lock, isLocal: true, stopping: stopping, explain: func(context.Context, i18n.Text) {}}
		if err := left.awaitGone(t.Context()); err != nil || time.Since(begun) < time.Minute {
			t.Fatalf("the attempt was given up after %s, while its worker held the lock: %v", time.Since(begun), err)
		}
	})
}
