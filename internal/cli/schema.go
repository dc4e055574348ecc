package cli

import (
	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
)

func schemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the config file, for editors",
		Long: `Print the JSON Schema of the config file. Save it beside the config, and start that with:

  # yaml-language-server: $schema=bulkhead.schema.json`,
		Example: "  bulkhead schema > ~/.config/bulkhead/bulkhead.schema.json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return printJSON(cmd.OutOrStdout(), config.Schema()) },
	}
	cmd.Flags().Bool("json", false, "print JSON, as it does anyway")
	return cmd
}
