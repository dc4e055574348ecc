package backend

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Status is a shell's view of how a process ended.
func Status(ws syscall.WaitStatus) int {
	if ws.Signaled() {
		return 128 + int(ws.Signal())
	}
	return ws.ExitStatus()
}

// CannotExecute words a failure to execute the command itself.
func CannotExecute(path string, err error) error {
	e := fault.New(fault.ExitNotFound, "not_found", "can't execute %s: %w", path, err)
	if errors.Is(err, fs.ErrNotExist) {
		return e.Fix("its interpreter or loader is missing; if that lies outside the system's folders, grant it with --read")
	}
	return e.Fix("check that it is a program for this machine, and that you may execute it")
}
