package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/secret"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/text"
)

// suggester lists words for a shell. It may read files, and must start nothing,
// write nothing and open no keyring. On any fault it has no words.
type suggester func(cmd *cobra.Command) []string

// addCompletions readies cmd and all below it for a shell that asks about line. No other start pays for it.
func addCompletions(cmd *cobra.Command, line []string) {
	if len(line) < 2 || line[0] != cobra.ShellCompRequestCmd && line[0] != cobra.ShellCompNoDescRequestCmd {
		return
	}
	for _, sub := range cmd.Commands() {
		addCompletions(sub, line)
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if value, _ := pflag.UnquoteUsage(f); !namesPath(value) {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, suggest(flagValues(f))) // it fails only for a flag that has one
		}
	})
	if cmd.ValidArgs != nil || cmd.ValidArgsFunction != nil || !cmd.HasParent() {
		return
	}
	// Cobra adds dashes of its own while it parses, so ArgsLenAtDash can't tell.
	inCommand := slices.Contains(line[:len(line)-1], "--")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if inCommand || namesPath(cmd.Use) {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return suggest(argumentValues(cmd, args))(cmd, args, typed)
	}
}

func namesPath(usage string) bool {
	return slices.ContainsFunc([]string{"FILE", "PATH", "DIR", "FOLDER"}, func(word string) bool { return strings.Contains(strings.ToUpper(usage), word) })
}

// suggest offers only words that need no quotes, since the shells' scripts expand what they are given.
func suggest(words suggester) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var fitting []string
		for _, word := range words(cmd) {
			if strings.HasPrefix(word, typed) && text.Shell(word) == word && !slices.Contains(fitting, word) {
				fitting = append(fitting, word)
			}
		}
		return fitting, cobra.ShellCompDirectiveNoFileComp
	}
}

func fixed(words ...string) suggester { return func(*cobra.Command) []string { return words } }

func argumentValues(cmd *cobra.Command, args []string) suggester {
	switch path, n := strings.TrimPrefix(cmd.CommandPath(), "bulkhead "), len(args); {
	case n == 0 && (path == "secret set" || path == "secret rm"):
		return storedSecrets
	case n == 0 && (path == "logs" || path == "approve"):
		return knownServers
	case path == "add" && cmd.Flags().Changed("refresh"), path == "call" && n == 2:
		return configuredServers
	case path == "add", path == "call":
	case n == 0 && (strings.Contains(cmd.Use, "NAME") || strings.Contains(cmd.Use, "SERVER")), strings.Contains(cmd.Use, "NAME..."):
		return configuredServers
	}
	return fixed()
}

func flagValues(f *pflag.Flag) suggester {
	switch f.Name {
	case "server":
		return knownServers
	case "profile":
		return fromConfig((*config.Config).Profiles)
	case "tenant":
		return fromConfig(func(cfg *config.Config) (names []string) {
			if tenancy := cfg.Tenancy(); tenancy != nil {
				for _, tenant := range tenancy.Tenants {
					names = append(names, tenant.Name)
				}
			}
			return names
		})
	case "event":
		return fixed(auditEventNames()...)
	case "env", "expose-secret":
		return variableNames
	case "audit-to":
		return fixed("otlp", "stdout")
	case "type":
		return fixed("npm", "pypi", "oci", "remote")
	}
	if grant, ok := f.Value.(grantValue); ok {
		return fixed(grant.flag.Values()...)
	}
	return fixed()
}

func fromConfig(words func(*config.Config) []string) suggester {
	return func(cmd *cobra.Command) []string {
		file, _ := cmd.Flags().GetString("config")
		if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
			return nil // a pipe would hang the shell
		}
		cfg, err := loadConfig(file)
		if err != nil {
			return nil
		}
		return words(cfg)
	}
}

func configuredServers(cmd *cobra.Command) []string {
	return fromConfig(func(cfg *config.Config) []string {
		names, _ := cfg.Names("")
		return names
	})(cmd)
}

// knownServers adds those that have a log, which a command line may have named.
func knownServers(cmd *cobra.Command) []string {
	names := configuredServers(cmd)
	if d, err := dirsOf(cmd); err == nil {
		names = append(names, status.Logged(d.State)...)
	}
	return names
}

func storedSecrets(cmd *cobra.Command) (names []string) {
	d, err := dirsOf(cmd)
	if err != nil {
		return nil
	}
	entries, _ := secret.OpenStore(d).List()
	for _, e := range entries {
		names = append(names, e.Name)
	}
	return names
}

func variableNames(*cobra.Command) (names []string) {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return names
}
