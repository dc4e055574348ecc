//go:build unix

package process

import (
	"os"
	"syscall"
)

// killGroup ends what the command left behind, unless that started a group of its own.
func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
