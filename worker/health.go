package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/medusa-scheduler/medusa/internal/service"
)

const (
	// faultMemory is how long a fault counts. It is longer than the pause after which an attempt that never started is repeated.
	faultMemory = 10 * time.Second
	// restPause is how long a worker leaves all attempts to others after a fault of its own.
	restPause = time.Second
)

// health knows whether the worker's machine can start tasks.
type health struct {
	// folders are those that the worker must be able to write in.
	folders     []string
	outage      *service.Outage
	fault       atomic.Pointer[fault]
	hasNewFault atomic.Bool
}

// fault is why an attempt could not start.
type fault struct {
	err error
	at  time.Time
}

func (h *health) noteFault(err error) {
	h.fault.Store(&fault{err: err, at: time.Now()})
	h.hasNewFault.Store(true)
}

// check says why a task could not start now, or gives nil.
func (h *health) check() error {
	if err := h.checkFolders(); err != nil {
		return err
	}
	if last := h.fault.Load(); last != nil && time.Since(last.at) < faultMemory {
		return fmt.Errorf("a task could not start on this worker: %w", last.err)
	}
	return nil
}

func (h *health) checkFolders() error {
	for _, folder := range h.folders {
		if err := writeProbe(folder); err != nil {
			return fmt.Errorf("the worker cannot write in its folder: %w", err)
		}
	}
	return nil
}

func writeProbe(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	_, err = probe.WriteString("probe")
	return errors.Join(err, probe.Close(), os.Remove(probe.Name()))
}

// needsRest reports whether an attempt has failed through the worker's fault since the last call.
func (h *health) needsRest() bool { return h.hasNewFault.Swap(false) }

// rest returns when the worker may take attempts again, or when ctx ends.
func (h *health) rest(ctx context.Context) {
	for service.Sleep(ctx, restPause) {
		err := h.checkFolders()
		h.outage.Note(ctx, err)
		if err == nil {
			return
		}
	}
}
