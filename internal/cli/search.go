package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/mcpregistry"
	"github.com/bulkhead/bulkhead/internal/tier"
)

const registryHelp = "ask the registry at `URL`, in place of the config's; its token and its lists of namespaces don't apply there"

func searchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search [WORD...]",
		Short: "Find servers in the MCP Registry",
		Long: `Find servers whose names hold a word, in the official MCP Registry or the one that
the config names. Each is shown with the trust tier that it would get.`,
		Example: "  bulkhead search weather\n  bulkhead search --registry https://registry.example.com --json postgres",
	}
	var file string
	addConfigFlag(cmd, &file, "take the registry and the trusted namespaces")
	address := cmd.Flags().String("registry", "", registryHelp)
	limit := cmd.Flags().Int("limit", 50, "show at most `N` servers")
	fresh := cmd.Flags().Bool("refresh", false, "don't use the cache")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *limit < 1 || *limit > mcpregistry.MaxResults {
			return fault.Usage("--limit is not from 1 to %d", mcpregistry.MaxResults).Fix("leave it out for 50")
		}
		cfg, client, err := openRegistry(cmd, config.Load, file, *address)
		if err != nil {
			return err
		}
		client.Fresh = *fresh
		found, more, err := client.Search(cmd.Context(), strings.Join(args, " "), *limit)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]any{"registry": client.Registry.URL, "servers": mcpregistry.Results(found, cfg.Lists()), "more": more})
		}
		printResults(cmd.OutOrStdout(), mcpregistry.Results(found, cfg.Lists()))
		if more {
			warn("there are more: add a word, or raise --limit")
		} else if len(found) == 0 {
			warn("no server in " + client.Registry.URL + " has that in its name")
		}
		return nil
	}
	return cmd
}

// openRegistry reads the config, and takes its registry unless --registry names another.
func openRegistry(cmd *cobra.Command, load func(config.Caller, string) (*config.Config, error), file, address string) (*config.Config, mcpregistry.Client, error) {
	var none mcpregistry.Client
	caller, err := config.FindCaller()
	if err != nil {
		return nil, none, err
	}
	cfg, err := load(caller, file)
	if err != nil {
		return nil, none, err
	}
	if address != "" || cmd.Flags().Changed("registry") {
		if address, err = config.ParseRegistryURL(address); err != nil {
			return nil, none, fault.Usage("--registry %w", err).Fix("leave it out for the config's")
		}
	}
	return cfg, mcpregistry.Client{Registry: cfg.RegistryAt(address), Dirs: caller.Dirs, Notify: warn}, nil
}

func printResults(out io.Writer, results []mcpregistry.Result) {
	for _, r := range results {
		marks := []string{string(r.Tier)}
		for _, kind := range r.Types {
			marks = append(marks, string(kind))
		}
		if len(r.Types) == 0 {
			marks = append(marks, "can't be run")
		}
		if r.Status != tier.Active {
			marks = append(marks, r.Status)
		}
		fmt.Fprintf(out, "%s %s (%s)\n", r.Name, r.Version, strings.Join(marks, ", "))
		if r.Description != "" {
			fmt.Fprintf(out, "    %s\n", r.Description)
		}
	}
}
