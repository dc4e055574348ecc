// Bulkhead runs MCP servers and commands that nobody has audited, each in a
// compartment of its own.
package main

import (
	"os"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend/native"
	"github.com/bulkhead/bulkhead/internal/cli"
)

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	// Scripts run exec many times over, and half of a short one is the guest's own start.
	if likelyNativeExec(args) {
		defer native.StartEarly()()
	}
	return cli.Main(args)
}

// likelyNativeExec guesses, before anything is parsed. A wrong guess costs only time.
func likelyNativeExec(args []string) bool {
	flags, _, _ := strings.Cut(strings.Join(args, " "), " -- ")
	return strings.HasPrefix(flags+" ", "exec ") && !strings.Contains(flags, "--image") &&
		(!strings.Contains(flags, "--isolation") || strings.Contains(flags, "native"))
}
