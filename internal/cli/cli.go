// Package cli is the command line. Each command has a file of its own.
package cli

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/style"
	"github.com/bulkhead/bulkhead/internal/text"
)

// exitStatus ends the program with a status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command line and returns the exit status.
func Main(args []string) int {
	// net/http logs what an upstream sent out of turn, which may echo a secret.
	log.SetOutput(io.Discard)
	defer observed.close()
	root := Root()
	root.SetArgs(args)
	addCompletions(root, args)
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if _, worded := errors.AsType[*fault.Error](err); !started && !worded {
		err = fault.Usage("%w", err).Fix("see: %s --help", cmd.CommandPath())
	}
	fmt.Fprintln(os.Stderr, style.For(os.Stderr).Bad("bulkhead:"), text.Block(err.Error()))
	return fault.From(err).Exit
}

// warn writes one message to stderr, with control characters made harmless.
func warn(message string) {
	fmt.Fprintln(os.Stderr, "bulkhead: "+text.Block(message))
}
