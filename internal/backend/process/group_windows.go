package process

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return nil }

// killGroup does nothing: Windows has no process groups that can be killed.
func killGroup(*os.Process) {}
