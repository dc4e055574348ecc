//go:build unix

package secret

import (
	"os/exec"
	"syscall"
)

// killAsGroup makes a time-out end the command's children too. In a session of
// its own, a command that would prompt on the terminal fails at once.
func killAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
