package cli

import (
	"crypto/sha256"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/transport/endpoint"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Make a bearer token for a tenant, and the hash to put in the config",
		Example: "  bulkhead token",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		token := endpoint.NewToken()
		hash := fmt.Sprintf("%s%x", config.HashPrefix, sha256.Sum256([]byte(token)))
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]string{"token": token, "hash": hash})
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Give the tenant this token. It is stored nowhere.\n  %s\nPut its hash under tenants.NAME.tokens in the config:\n  main: %s\n", token, hash)
		return err
	}
	return cmd
}
