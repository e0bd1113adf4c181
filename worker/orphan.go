package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/service"
)

// processHandle lets a later worker prove that a local task is gone. The task, and all that it starts,
// inherit a locked file, which holds the id of their process group.
type processHandle struct {
	machine
	Lock string `json:"lock"`
	Log  string `json:"log"`
}

// machine tells whether a recorded process id means anything here.
type machine struct {
	Host string `json:"host"`
	// Boot stands for the kernel's boot and the pid namespace, where the system tells them.
	Boot string `json:"boot,omitempty"`
}

var thisMachine = sync.OnceValue(func() machine {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return machine{Host: host, Boot: string(bytes.TrimSpace(boot)) + namespace}
})

func lockProcess(path, log string) (lock *os.File, handle string, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, "", err
	}
	lock, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, "", err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, "", errors.Join(fmt.Errorf("locking %s: %w", path, err), lock.Close())
	}
	text, _ := json.Marshal(processHandle{machine: thisMachine(), Lock: path, Log: log}) // strings always marshal
	return lock, string(text), nil
}

// endOrphan deals with an attempt that an earlier worker started. A process cannot be rejoined, so the
// attempt is lost; but it may be said to have ended only once the process is proven gone.
func endOrphan(ctx context.Context, attempt *Attempt) (flow.Result, error) {
	var handle processHandle
	err := json.Unmarshal([]byte(attempt.Handle), &handle)
	if err != nil || handle.Lock == "" {
		return flow.Result{}, errOtherRunner
	}
	lock, err := os.Open(handle.Lock)
	switch {
	case err == nil:
		defer func() { _ = lock.Close() }()
		if err := awaitGone(ctx, attempt.stopping, lock, handle.machine == thisMachine(), attempt.explainWait); err != nil {
			return flow.Result{}, err
		}
	case handle.Host == thisMachine().Host && errors.Is(err, fs.ErrNotExist):
		// The task ran on this machine, and even its lock file is gone.
	case !attempt.isStopping():
		return flow.Result{}, reasons.MayRunElsewhere.With(handle.Host).Err()
	}
	attempt.log.Replay(handle.Log)
	return flow.Failure(flow.CauseLost, flow.BlameInterrupted, reasons.WorkerDied.With()), nil
}

// quietTries is how often awaitGone tries the lock before it says what it is waiting for.
const quietTries = 20

// awaitGone kills the task's processes, if they are on this machine, and waits until the lock is free.
func awaitGone(ctx, stopping context.Context, lock *os.File, local bool, explain func(context.Context, i18n.Text)) error {
	for tries := 0; ; tries++ {
		locked := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
		text, _ := io.ReadAll(io.NewSectionReader(lock, 0, 32))
		group, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
		hasStarted := group > 1
		if local && hasStarted {
			killOrphans(group, locked)
		}
		if !locked {
			return nil
		}
		if tries == quietTries {
			explain(ctx, reasons.OrphanHasLock.With(lock.Name()))
		}
		if !service.Sleep(ctx, 50*time.Millisecond) {
			return context.Cause(ctx)
		}
		// A person can overrule the proof, but not while a worker that is only paused here has yet to start the task.
		mayStartLater := local && !hasStarted
		if tries > quietTries && stopping.Err() != nil && !mayStartLater {
			return nil
		}
	}
}

// killOrphans kills a task's process group, unless its id may have passed to somebody else. With the lock free, a
// process of that id is somebody else's. But a group that has outlived its leader is made of the task's children,
// which have closed the lock.
func killOrphans(group int, locked bool) {
	leaderIsGone := thisMachine().Boot != "" && syscall.Kill(group, 0) == syscall.ESRCH
	if locked || leaderIsGone {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
}
