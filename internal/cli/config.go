package cli

import (
	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
)

// addConfigFlag gives cmd --config. Its help starts with use.
func addConfigFlag(cmd *cobra.Command, file *string, use string) {
	nonEmptyVar(cmd.Flags(), file, "config", use+" from `FILE`, in place of bulkhead.yaml in the config folder")
}

// loadConfig reads file or, if that is empty, the user's own config.
func loadConfig(file string) (*config.Config, error) {
	caller, err := config.FindCaller()
	if err != nil {
		return nil, err
	}
	return config.Load(caller, file)
}
