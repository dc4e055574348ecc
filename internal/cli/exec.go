package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/launch"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [grants] -- COMMAND...",
		Short: "Run any command confined, with its own input, output and exit status",
		Example: `  bulkhead exec --write . -- make test
  bulkhead exec --allow example.com:443 --timeout 30s -- curl -s https://example.com`,
	}
	flags := addServerFlags(cmd)
	flags.noCatalog = true // the catalog knows servers, and exec runs any command
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := flags.manifest(cmd, args)
		if err != nil {
			return unstarted(err)
		}
		if m.Remote != nil {
			return fault.Usage("%s is a remote server, and has no command to execute", m.Name).Fix("use: bulkhead run %s", m.Name)
		}
		if m.Builtin != "" {
			return fault.Usage("%s is built in, and has no command to execute", m.Name).Fix("use: bulkhead run %s", m.Name)
		}
		return execute(cmd.Context(), m)
	}
	return cmd
}

func execute(ctx context.Context, m *manifest.Manifest) error {
	host, err := openHost()
	if err != nil {
		return err
	}
	host.Publishes = true
	// Taken before the start, since the command may run before that returns.
	signals, interrupts := make(chan os.Signal, 8), make(chan os.Signal, 1)
	signal.Notify(signals, forwardedSignals...)
	defer signal.Stop(signals)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(interrupts)
	ctx, started := interruptible(ctx, interrupts)
	c, err := launch.Command(ctx, host, compartment.Options{Manifest: m, Throwaway: true, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
	if interrupted := started(); interrupted != nil && err != nil {
		return interrupted
	} else if err != nil {
		return err
	}
	var timeout <-chan time.Time
	if m.Limits.Timeout > 0 {
		timeout = time.After(m.Limits.Timeout)
	}
	for {
		select {
		case sig := <-signals:
			if c.Signal(sig) != nil {
				c.Kill()
			}
		case <-timeout:
			c.Report("timeout", fault.New(fault.ExitTimeout, "timeout", "it was still running after its time-out of %s", m.Limits.Timeout).
				Fix("to allow more: raise limits.timeout (--timeout)"))
			c.Kill()
			c.Wait()
			return exitStatus(fault.ExitTimeout)
		case <-c.Done():
			if hint := c.Wait().Hint; hint != "" {
				host.Notify(m.Name + ": " + hint)
			}
			if status := c.Wait().Status; status != 0 {
				return exitStatus(status)
			}
			return nil
		}
	}
}

// startGrace is how long an interrupted start may still take. One that makes it gets the signal instead.
const startGrace = time.Second

// interruptible ends the context after a signal. The function returned ends the
// watch, and gives the signal's exit status if there was one.
func interruptible(ctx context.Context, interrupts <-chan os.Signal) (context.Context, func() error) {
	ctx, cancel := context.WithCancel(ctx)
	status := make(chan error, 1)
	go func() {
		defer close(status)
		defer cancel()
		select {
		case sig := <-interrupts:
			status <- exitStatus(128 + sig.(syscall.Signal))
			select {
			case <-time.After(startGrace):
			case <-ctx.Done():
			}
		case <-ctx.Done():
		}
	}()
	return ctx, func() error {
		cancel()
		return <-status
	}
}
