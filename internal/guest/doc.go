// Package guest is PID 1 of a native sandbox. It builds the sandbox, gives up
// every privilege, starts the command, and then only reaps, forwards signals and
// connects sockets. It ends, and the sandbox with it, when its channel closes.
//
// A program that imports it becomes the guest when it is started under Name.
package guest

// Name is the guest's whole command line.
const Name = "bulkhead-guest"

// The steps that a Failed frame names.
const (
	StepNetwork = "network"
	StepMount   = "mount"
	StepProc    = "proc"
	StepConfine = "confine"
	StepExec    = "exec"
)
