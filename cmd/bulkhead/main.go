// Bulkhead runs MCP servers and commands that nobody has audited, each in a
// compartment of its own.
package main

import (
	"os"

	"github.com/bulkhead/bulkhead/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
