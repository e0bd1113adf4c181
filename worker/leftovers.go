package worker

import (
	"bytes"
	"context"
	"io"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/strays"
)

const (
	longestLookPause = 50 * time.Millisecond
	// After so many looks, whatever has inherited the lock file is killed too. Finding those processes costs more.
	looksBeforeHolders = 8
	// After so many looks, the attempt says what it is waiting for.
	quietLooks = 25
)

// leftovers are the processes of a local attempt that may still be alive. The attempt is over only when they are gone.
type leftovers struct {
	// lock is the attempt's lock file, opened anew, so that this descriptor does not hold the lock.
	lock *os.File
	// isLocal is set if the processes are on this machine, and so can be killed.
	isLocal bool
	// began is when the task started, or zero if another worker started it.
	began time.Time
	// stopping ends when somebody wants the attempt stopped, and explain says why the attempt is not over.
	stopping context.Context
	explain  func(context.Context, i18n.Text)

	// werePresent is set once a process has been found alive.
	werePresent bool
}

func leftoversOf(attempt *Attempt, lock *os.File, isLocal bool) *leftovers {
	return &leftovers{lock: lock, isLocal: isLocal, stopping: attempt.stopping, explain: attempt.explainWait}
}

// awaitGone kills the processes, if it can, and waits until none is found and the lock is free.
func (l *leftovers) awaitGone(ctx context.Context) error {
	pause := time.Millisecond
	for looks := 0; ; looks++ {
		isLocked := syscall.Flock(int(l.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
		group := l.group()
		hasStarted := group > 1
		found := l.isLocal && hasStarted && l.kill(group, isLocked, looks)
		l.werePresent = l.werePresent || found
		if !isLocked && !found {
			return nil
		}
		if looks == quietLooks {
			l.explain(ctx, reasons.OrphanHasLock.With(l.lock.Name()))
		}
		if !service.Sleep(ctx, pause) {
			return context.Cause(ctx)
		}
		pause = min(2*pause, longestLookPause)
		// A person can overrule the proof, but not while a worker that is only paused here has yet to start the task.
		mayStartLater := l.isLocal && !hasStarted
		if looks > quietLooks && l.stopping.Err() != nil && !mayStartLater {
			return nil
		}
	}
}

// group gives the id of the task's process group, or 0 if the task has not been started.
func (l *leftovers) group() int {
	text, _ := io.ReadAll(io.NewSectionReader(l.lock, 0, 32))
	group, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return group
}

// kill reports whether it has found a living process.
func (l *leftovers) kill(group int, isLocked bool, looks int) bool {
	traces := strays.Traces{Mark: l.lock.Name(), Began: l.began}
	if isLocked && looks >= looksBeforeHolders {
		traces.Inherited, _ = l.lock.Stat() // An open file can always be asked.
	}
	if !l.isStillTheTasks(group, isLocked) {
		return strays.Kill(traces)
	}
	traces.Group = group
	found := strays.Kill(traces)
	_ = syscall.Kill(-group, syscall.SIGKILL) // A system without /proc has only this.
	return found
}

// isStillTheTasks is false if the id of the group may have passed to somebody else. With the lock free, a process of that id
// is somebody else's. But a group that has outlived its leader is made of the task's children, which have closed the lock.
func (l *leftovers) isStillTheTasks(group int, isLocked bool) bool {
	if isLocked || !l.began.IsZero() {
		return true
	}
	return thisMachine().Boot != "" && syscall.Kill(group, 0) == syscall.ESRCH
}
