package strays

import "golang.org/x/sys/unix"

// Label marks a process in a way that its later children inherit, even those that are given no environment and no descriptors.
// The label is the process's limit on file locks, which Linux keeps and does not enforce.
func Label(pid int, mark string) {
	limit := unix.Rlimit{Cur: labelOf(mark), Max: unix.RLIM_INFINITY}
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &limit, nil) // If this is refused, the other traces remain.
}
