package cli

import (
	"context"
	"os"
	"os/signal"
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
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := flags.manifest(cmd, args)
		if err != nil {
			return err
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
	c, err := launch.Command(ctx, host, compartment.Options{Manifest: m, Throwaway: true, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, forwardedSignals...)
	defer signal.Stop(signals)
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
			if status := c.Wait().Status; status != 0 {
				return exitStatus(status)
			}
			return nil
		}
	}
}
