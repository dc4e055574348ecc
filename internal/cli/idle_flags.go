package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// whyIdle says why a grant flag would do nothing on a command, and what to do instead. Both are empty for one that counts.
// What depends on the kind of server is for package config to refuse.
func whyIdle(command, flag string) (why, instead string) {
	switch brief := slices.Contains([]string{"tools", "call", "install", "update"}, command); {
	case command == "proxy" && !slices.Contains([]string{"network", "allow", "deny", "private", "ca", "secret", "pin"}, flag):
		return "the proxy confines no program", "leave it out, or confine the client with bulkhead exec"
	case command == "exec" && flag == "url":
		return "exec speaks no MCP", "use bulkhead run, or --publish to reach a port of the command's"
	case command == "exec" && flag == "idle-timeout":
		return "exec sees no calls", "use --timeout to limit the whole run"
	case brief && (flag == "publish" || flag == "idle-timeout"):
		return "no server stays running", "leave it out here, and give it to bulkhead run"
	}
	return "", ""
}

// refuseIdleFlags has cmd refuse those flags, and leaves them out of its help.
func refuseIdleFlags(cmd *cobra.Command) {
	var idle []string
	name := cmd.Name()
	for _, f := range config.Flags() {
		if why, _ := whyIdle(name, f.Name); why != "" {
			cmd.Flags().Lookup(f.Name).Hidden, idle = true, append(idle, f.Name)
		}
	}
	if idle == nil {
		return
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		i := slices.IndexFunc(idle, cmd.Flags().Changed)
		if i < 0 {
			return nil
		}
		why, instead := whyIdle(name, idle[i])
		return fault.Usage("--%s has no effect here: %s", idle[i], why).Fix("%s", instead)
	}
}
