package cli

import (
	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/version"
)

// Root returns a fresh tree of all commands.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:   "bulkhead",
		Short: "Run MCP servers and commands in a sandbox that holds only what you grant",
		Example: `  bulkhead import
  bulkhead run --write ~/notes -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  bulkhead exec --allow example.com:443 -- curl -s https://example.com`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		runCommand(),
		serveCommand(),
		codeCommand(),
		execCommand(),
		importCommand(),
		learnCommand(),
		draftCommand(),
		installCommand(),
		updateCommand(),
		lockCommand(),
		toolsCommand(),
		callCommand(),
		statusCommand(),
		uiCommand(),
		logsCommand(),
		explainCommand(),
		doctorCommand(),
		doctorProbeCommand(),
		auditCommand(),
		loginCommand(),
		searchCommand(),
		addCommand(),
		grantCommand(),
		approveCommand(),
		secretCommand(),
		tokenCommand(),
		proxyCommand(),
		schemaCommand(),
		completionCommand(),
	)
	root.SetHelpCommand(helpCommand())
	root.SetHelpFunc(printHelp)
	return root
}
