package cli

import (
	"testing"

	"github.com/spf13/cobra"
)

func TestNoCommandTakesAnEmptyConfigForTheUsersOwn(t *testing.T) {
	eachCommand(wholeTree(), func(cmd *cobra.Command) {
		if f := cmd.Flag("config"); f != nil && !f.Hidden && (f.Value.Set("") == nil || f.Value.Set("team.yaml") != nil) {
			t.Errorf("%s takes an empty --config, or refuses a file", cmd.CommandPath())
		}
	})
}
