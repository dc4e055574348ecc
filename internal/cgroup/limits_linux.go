package cgroup

import (
	"os"
)

// controllers lists those that the limits need.
func (l Limits) controllers() []string {
	if l.CPU > 0 {
		return []string{"memory", "pids", "cpu"}
	}
	return []string{"memory", "pids"}
}

// bytes is the memory limit as the kernel keeps it: in whole pages, and below
// the value that stands for no limit.
func (l Limits) bytes() string {
	return decimal(min(l.Memory, 1<<62) &^ int64(os.Getpagesize()-1))
}

// threads is the limit on threads, up to the most that any kernel has.
func (l Limits) threads() string { return decimal(min(int64(l.Pids), 1<<22)) }

// bandwidth is the CPU limit in microseconds. The kernel takes no quota under a
// millisecond, so a very small share needs the longest period.
func (l Limits) bandwidth() (quota, period string) {
	length := 100_000.0
	if l.CPU < 0.01 {
		length = 1_000_000
	}
	// A millionth more, so that 0.29 cores don't round down to 28999.
	return decimal(int64(min(l.CPU, 1<<20)*length + 1e-6)), decimal(int64(length))
}

// allowBurst lets a sandbox save up one period's unused share, so that a short
// command is not paused halfway. Its average stays within the limit.
func allowBurst(dir, file, quota string) {
	_ = set(dir, file, quota) // without it the limit is only stricter
}
