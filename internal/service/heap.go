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
	// quietBytes is the most that an idle process allocates in a second.
	quietBytes = 256 << 10
	// garbageBytes is the least garbage that is worth giving back to the system.
	garbageBytes = 4 << 20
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
		isIdle := allocated-lastTick < quietBytes
		hasGarbage := allocated-lastTidied > max(garbageBytes, live/2)
		if isIdle && hasGarbage {
			debug.FreeOSMemory()
			lastTidied = allocated
		}
		lastTick = allocated
		debug.SetGCPercent(int(max(100, 100*headroom/live)))
	})
}
