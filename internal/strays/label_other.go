//go:build !linux

package strays

// Label does nothing, because only Linux can change another process's limits.
func Label(int, string) {}
