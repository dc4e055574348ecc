// Package engine sets up wazero for the two kinds of worker. No guest may run
// in the gateway's own process: one that spins would stall its collector.
package engine

import (
	"os"
	"strings"

	"github.com/tetratelabs/wazero"
)

// PageSize is the unit of a module's memory.
const PageSize = 64 << 10

// Config lets a module's memory grow to the given bytes. It leaves out wazero's
// check for cancellation, which slows a tight loop twentyfold: a worker is killed instead.
func Config(memory int64) wazero.RuntimeConfig {
	const mostPages = 1 << 16
	return wazero.NewRuntimeConfig().WithDebugInfoEnabled(false).WithMemoryLimitPages(uint32(min(memory/PageSize, mostPages)))
}

// Become runs main and exits, if this process was started under that name.
// Called from init, it makes a worker of any program that links Bulkhead.
func Become(name string, main func(args []string) int) {
	if len(os.Args) > 0 && os.Args[0] == name {
		os.Exit(main(os.Args[1:]))
	}
}

// Trap returns why the guest trapped, if err says that it did.
func Trap(err error) (reason string, ok bool) {
	reason = Reason(err)
	if strings.HasSuffix(reason, stackOverflow) {
		return stackOverflow, true
	}
	_, reason, ok = strings.Cut(reason, "wasm error: ")
	return reason, ok
}

const stackOverflow = "stack overflow"

// Reason is an error of wazero's without its stack trace.
func Reason(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
