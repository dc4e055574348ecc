package cli

import (
	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
)

func codeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "code [grants]",
		Short: "Serve the tools that run a model's code in a sandbox",
		Long: "Serve the tools that run a model's code: execute_code, execute_wasm, read_data, write_data and list_data.\n" +
			"Here the default limits are 256MiB, half a CPU and 30 processes, and the isolation is gvisor if a runsc of 2023 or later is installed.",
		Example: `  bulkhead code
  bulkhead code --read ~/data --allow api.github.com:443 --memory 1GiB`,
	}
	flags, http := addServerFlags(cmd), addHTTPFlags(cmd)
	refuseBadFlags(cmd, http)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := http.untilSignal(cmd.Context())
		if len(args) > 0 {
			return refuse(ctx, http, fault.Usage("code takes only flags").Fix("for an entry of the config with builtin: code, use: bulkhead run NAME"))
		}
		m, err := flags.line(config.ForCode)
		if err != nil {
			return refuse(ctx, http, unstarted(err))
		}
		return run(ctx, cmd.Name(), m, flags, http)
	}
	return cmd
}
