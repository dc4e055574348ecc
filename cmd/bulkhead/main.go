// Bulkhead runs MCP servers and commands that nobody has audited, each in a
// compartment of its own.
package main

import (
	"os"

	"github.com/bulkhead/bulkhead/internal/backend/native"
	"github.com/bulkhead/bulkhead/internal/cli"
)

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	// Scripts run exec many times over, and half of a short one is the guest's own start.
	if len(args) > 0 && args[0] == "exec" {
		defer native.StartEarly()()
	}
	return cli.Main(args)
}
