//go:build unix

package cli

import (
	"os"
	"syscall"
)

// forwardedSignals reach the command of `exec`, which has no controlling terminal to get them from.
var forwardedSignals = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH}
