// Package strays finds and kills the processes that a task has left running, even those that have left its process
// group. It reads Linux's /proc, and finds nothing on a system without one.
package strays

import (
	"bytes"
	"hash/fnv"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// MarkVariable is set in a task's environment, so that all that the task starts can be told from other processes.
const MarkVariable = "TASK_ATTEMPT_MARK"

// Traces are the signs of a task's processes. Any one of them is enough, because a daemon drops some and seldom all.
type Traces struct {
	// Mark is the value of MarkVariable, and what was given to Label.
	Mark string
	// Group is the task's process group, or 0 if that is not known.
	Group int
	// Inherited, if set, is a file that the task's processes have open.
	Inherited os.FileInfo
	// Began is when the task's first process started, if that is known.
	Began time.Time
}

// Kill sends SIGKILL to each living process that has a trace, and reports whether there was any.
func Kill(traces Traces) bool {
	found := false
	for _, pid := range traces.candidates() {
		if pid != os.Getpid() && traces.match("/proc/"+strconv.Itoa(pid)) {
			found = true
			_ = syscall.Kill(pid, syscall.SIGKILL) // A process that may not be killed is found again.
		}
	}
	return found
}

// For a task that was this short, and during which so few process ids were given out, only those ids are looked at.
// Reading every process of a machine would cost more than such a task.
const (
	shortTask = time.Second
	fewIDs    = 200
)

func (t Traces) candidates() []int {
	var pids []int
	if t.Group != 0 && time.Since(t.Began) < shortTask {
		if last := lastPID(); last >= t.Group && last-t.Group <= fewIDs {
			for pid := t.Group + 1; pid <= last; pid++ {
				pids = append(pids, pid)
			}
			return pids
		}
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// lastPID gives the process id that was given out last, or 0.
func lastPID() int {
	text, _ := os.ReadFile("/proc/sys/kernel/ns_last_pid")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return pid
}

// match takes a process's folder in /proc. What cannot be read there belongs to another user, or has ended.
func (t Traces) match(folder string) bool {
	stat, err := os.ReadFile(folder + "/stat")
	if err != nil {
		return false
	}
	// The name in brackets may hold anything. The state, the parent and the group follow it.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 3 || fields[0] == "Z" || fields[0] == "X" {
		return false
	}
	if t.Group != 0 && fields[2] == strconv.Itoa(t.Group) {
		return true
	}
	if hasLabel(folder, t.Mark) {
		return true
	}
	environment, _ := os.ReadFile(folder + "/environ")
	if slices.Contains(strings.Split(string(environment), "\x00"), MarkVariable+"="+t.Mark) {
		return true
	}
	return t.Inherited != nil && hasInherited(folder, t.Inherited)
}

// labelOf gives a number that stands for a mark. It is too large to limit anything.
func labelOf(mark string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(mark)) // A hash never fails to write.
	return hash.Sum64()>>2 | 1<<61
}

func hasLabel(folder, mark string) bool {
	limits, _ := os.ReadFile(folder + "/limits")
	return bytes.Contains(limits, strconv.AppendUint(nil, labelOf(mark), 10))
}

// hasInherited passes over a descriptor that closes on exec, which is how a worker has the file open.
func hasInherited(folder string, file os.FileInfo) bool {
	descriptors, _ := os.ReadDir(folder + "/fd")
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(folder + "/fd/" + descriptor.Name())
		if !strings.Contains(target, file.Name()) {
			continue // Asking for the status of any other file could hang on a network's disk.
		}
		opened, err := os.Stat(folder + "/fd/" + descriptor.Name())
		if err == nil && os.SameFile(opened, file) && !closesOnExec(folder+"/fdinfo/"+descriptor.Name()) {
			return true
		}
	}
	return false
}

func closesOnExec(infoPath string) bool {
	info, _ := os.ReadFile(infoPath)
	_, rest, _ := strings.Cut(string(info), "flags:")
	text, _, _ := strings.Cut(rest, "\n")
	flags, err := strconv.ParseInt(strings.TrimSpace(text), 8, 64)
	return err != nil || flags&syscall.O_CLOEXEC != 0
}
