package service

import (
	"math"
	"syscall"
)

// MaxDescriptors gives how many files and connections this process may have open.
func MaxDescriptors() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It fails only for an unknown resource.
	return int(min(limit.Cur, math.MaxInt32))
}
