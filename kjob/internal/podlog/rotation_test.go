package podlog

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// heldLog is a large log that is read through a heldStream. Its tests run on synctest's clock.
type heldLog struct {
	node   *io.PipeWriter
	stream *heldStream
	checks int
}

func newHeldLog(t *testing.T) *heldLog {
	reader, writer := io.Pipe()
	t.Cleanup(func() { _ = writer.Close() })
	log := &heldLog{node: writer}
	check := func(bool) error {
		log.checks++
		return nil
	}
	log.stream = holdBack(t.Context(), reader, func(int) bool { return true }, check)
	return log
}

func (l *heldLog) print(lines int, pause time.Duration) {
	for range lines {
		_, _ = io.WriteString(l.node, "line\n")
		time.Sleep(pause)
	}
}

func (l *heldLog) expect(t *testing.T, lines int) {
	t.Helper()
	want := strings.Repeat("line\n", lines)
	got := make([]byte, len(want))
	_, err := io.ReadFull(l.stream, got)
	if err != nil || string(got) != want {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestABurstIsCheckedAndPassedOnOnceTheStreamIsQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, began := newHeldLog(t), time.Now()
		go log.print(100, 0)
		log.expect(t, 100)
		if waited := time.Since(began); waited != quietTime || log.checks != 1 {
			t.Errorf("the burst came after %s and %d checks", waited, log.checks)
		}
	})
}

func TestALogThatTricklesCostsOneCheckInEachBatchTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines, pause = 1000, 4 * quietTime
		log := newHeldLog(t)
		go log.print(lines, pause)
		log.expect(t, lines)
		if most := spareChecks + int(lines*pause/batchTime) + 1; log.checks > most {
			t.Errorf("there were %d checks, and %d are allowed", log.checks, most)
		}
		time.Sleep(pause) // The printer must end before the test does.
	})
}
