//go:build unix && !linux

package quick

import (
	"os"
	"syscall"
)

// Flock changes a lock without waiting for it.
func Flock(f *os.File, how int) error { return syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB) }
