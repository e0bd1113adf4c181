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
	return machine{host, string(bytes.TrimSpace(boot)) + namespace}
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
	text, _ := json.Marshal(processHandle{thisMachine(), path, log}) // strings always marshal
	return lock, string(text), nil
}

// endOrphan deals with an attempt that an earlier worker started. A process cannot be rejoined, so the
// attempt is lost; but it may be said to have ended only once the process is proven gone.
func endOrphan(ctx context.Context, attempt *Attempt) (flow.Result, error) {
	var handle processHandle
	if json.Unmarshal([]byte(attempt.Handle), &handle) != nil || handle.Lock == "" {
		return flow.Result{}, &declined{"it was started by a worker with another runner"}
	}
	lock, err := os.Open(handle.Lock)
	switch {
	case err == nil:
		defer func() { _ = lock.Close() }()
		if err := awaitGone(ctx, attempt.stopping, lock, handle.machine == thisMachine(), attempt.waiting); err != nil {
			return flow.Result{}, err
		}
	case handle.Host == thisMachine().Host && errors.Is(err, fs.ErrNotExist):
	case attempt.stopping.Err() == nil:
		return flow.Result{}, &declined{fmt.Sprintf(
			"its worker on %s is gone, and its process may still run there; start a worker on that machine, or clear or mark the task", handle.Host)}
	}
	attempt.log.Replay(handle.Log)
	return flow.Failure(flow.CauseLost, flow.BlameInterrupted, reasons.WorkerDied.With()), nil
}

// awaitGone kills the task's processes, if they are on this machine, and waits until none holds the lock.
func awaitGone(ctx, stopping context.Context, lock *os.File, local bool, explain func(context.Context, string)) error {
	for tries := 0; ; tries++ {
		held := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
		text, _ := io.ReadAll(io.NewSectionReader(lock, 0, 32))
		group, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
		// With the lock free, a process of that id is somebody else's, but a group that has outlived its
		// leader is made of children that closed the lock.
		if local && group > 1 && (held || thisMachine().Boot != "" && syscall.Kill(group, 0) == syscall.ESRCH) {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
		if !held {
			return nil
		}
		if tries == 20 {
			explain(ctx, "a process from before its worker died still holds "+lock.Name())
		}
		if !service.Sleep(ctx, 50*time.Millisecond) {
			return context.Cause(ctx)
		}
		// A person can overrule the proof, but not while a worker that is only paused here has yet to start the task.
		if tries > 20 && stopping.Err() != nil && (group > 1 || !local) {
			return nil
		}
	}
}
