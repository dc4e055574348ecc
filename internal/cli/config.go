package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
)

// configValue keeps --config "$UNSET" from meaning the user's own config.
type configValue struct{ file *string }

func (v configValue) Set(file string) error {
	if file == "" {
		return errors.New("--config is empty; give a file, or leave the flag out")
	}
	*v.file = file
	return nil
}

func (v configValue) String() string { return *v.file }

func (v configValue) Type() string { return "string" }

// addConfigFlag gives cmd --config. Its help starts with use.
func addConfigFlag(cmd *cobra.Command, file *string, use string) {
	cmd.Flags().Var(configValue{file}, "config", use+" from `FILE`, in place of bulkhead.yaml in the config folder")
}

// loadConfig reads file or, if that is empty, the user's own config.
func loadConfig(file string) (*config.Config, error) {
	caller, err := config.FindCaller()
	if err != nil {
		return nil, err
	}
	return config.Load(caller, file)
}
