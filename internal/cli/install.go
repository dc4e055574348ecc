package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dev"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// installResult is one server's entry in the output.
type installResult struct {
	Server string `json:"server"`
	install.Status
	Error *fault.Error `json:"error,omitempty"`
}

func installCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [SERVER]",
		Short: "Install a server's package ahead of its first start, or those of all servers",
		Example: `  bulkhead install
  bulkhead install github
  bulkhead install -- npx -y @modelcontextprotocol/server-memory`,
	}
	flags := addServerFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, compile, err := serversToInstall(cmd, flags, args)
		if err != nil {
			return unstarted(err)
		}
		host, err := openHost()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		install.Sweep(host.Dirs)
		results, failure := []installResult{}, error(nil)
		for _, name := range names {
			result := installResult{Server: name}
			m, err := compile(name)
			recordExcess(host.Audit, err)
			if err == nil {
				result.Status, err = installServer(ctx, host, m)
			}
			if ctx.Err() != nil {
				return fault.New(fault.ExitFailed, "interrupted", "the install of %s was interrupted", name).Fix("run it again")
			}
			if err != nil {
				f := fault.From(err)
				warn(name + ": " + err.Error())
				result.Error, failure = f, exitStatus(f.Exit)
			} else if !*asJSON {
				fmt.Fprintln(cmd.OutOrStdout(), text.Line(name+": "+result.String()))
			}
			results = append(results, result)
		}
		if failure != nil && len(args) == 0 && !cmd.Flags().Changed("image") {
			failure = exitStatus(fault.ExitFailed)
		}
		if *asJSON {
			return cmp.Or(printJSON(cmd.OutOrStdout(), map[string]any{"servers": results}), failure)
		}
		return failure
	}
	return cmd
}

// serversToInstall compiles each server only when it is asked for, so that one's fault doesn't stop the rest.
func serversToInstall(cmd *cobra.Command, flags *serverFlags, args []string) ([]string, func(string) (*manifest.Manifest, error), error) {
	if len(args) > 0 || cmd.ArgsLenAtDash() >= 0 || cmd.Flags().Changed("image") {
		m, err := flags.manifest(cmd, args)
		if err != nil {
			return nil, nil, err
		}
		return []string{m.Name}, func(string) (*manifest.Manifest, error) { return m, nil }, nil
	}
	if len(flags.grants) > 0 || flags.name != "" {
		return nil, nil, fault.Usage("these flags need a server").Fix("give a name from the config, or -- and a command")
	}
	cfg, err := loadConfig(flags.config)
	if err != nil {
		return nil, nil, err
	}
	names, err := cfg.Names("")
	if err == nil && len(names) == 0 {
		warn(cfg.File + " names no server, so there is nothing to install")
	}
	return names, func(name string) (*manifest.Manifest, error) { return cfg.Server(name) }, err
}

func installServer(ctx context.Context, host compartment.Host, m *manifest.Manifest) (install.Status, error) {
	if m.Remote != nil || m.Builtin != "" {
		return install.Status{}, nil
	}
	if _, err := compartment.Choose(m); err != nil {
		return install.Status{}, err
	}
	if own, err := dev.Supplies(m); own || err != nil {
		return install.Status{}, err
	}
	return install.Ensure(ctx, host, m)
}
