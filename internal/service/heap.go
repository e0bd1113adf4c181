package service

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// headroom is the least that the heap may grow by between collections. Go's own 4 MiB makes a small
	// process collect every few tasks.
	headroom = 48 << 20
	// quietBytes is the most that an idle process allocates in a second, and untidyBytes is worth giving back.
	quietBytes, untidyBytes = 256 << 10, 4 << 20
)

// TendHeap has a busy process collect garbage seldom, and an idle one give its memory back, until ctx ends.
// It does nothing if GOGC is set.
func TendHeap(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var lastTick, lastTidied uint64
	Every(ctx, time.Second, nil, func() {
		metrics.Read(samples)
		allocated := samples[0].Value.Uint64()
		live := max(samples[1].Value.Uint64(), 4<<20)
		if allocated-lastTick < quietBytes && allocated-lastTidied > max(untidyBytes, live/2) {
			debug.FreeOSMemory()
			lastTidied = allocated
		}
		lastTick = allocated
		debug.SetGCPercent(int(max(100, 100*headroom/live)))
	})
}
