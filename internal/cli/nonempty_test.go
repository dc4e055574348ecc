package cli

import (
	"testing"

	"github.com/spf13/cobra"
)

func TestAnEmptyValueIsNotTheWiderDefault(t *testing.T) {
	eachCommand(wholeTree(), func(cmd *cobra.Command) {
		for _, name := range []string{"config", "profile", "tls-cert", "tls-key", "audit-to", "metrics", "event"} {
			if f := cmd.Flag(name); f != nil && !f.Hidden && (f.Value.Set("") == nil || f.Value.Set("x") != nil) {
				t.Errorf("%s takes an empty --%s, or refuses a value", cmd.CommandPath(), name)
			}
		}
	})
}
