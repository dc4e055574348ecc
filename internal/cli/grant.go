package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

func grantCommand() *cobra.Command {
	var yes, asJSON, reset bool
	cmd := &cobra.Command{
		Use:   "grant NAME [grants]",
		Short: "Add grants to a server of the config",
		Long: `Add grants to a server of the config. It shows the change, asks on the terminal,
and edits the file in place, keeping its comments and layout.

For a server with a trust tier the grants are saved apart, as an override of the
tier's defaults, which explain shows and --reset removes.`,
		Example: "  bulkhead grant github --allow uploads.github.com:443\n  bulkhead grant weather --reset",
		Args:    cobra.ExactArgs(1),
	}
	flags := addGrantFlags(cmd)
	cmd.Flags().BoolVar(&yes, "yes", false, "don't ask")
	cmd.Flags().BoolVar(&asJSON, "json", false, "report the changes as JSON")
	cmd.Flags().BoolVar(&reset, "reset", false, "remove the saved override of a server with a tier")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if reset && len(flags.grants) > 0 {
			return fault.Usage("--reset takes no grants").Fix("reset first, and then grant")
		}
		if len(flags.grants) == 0 && !reset {
			return fault.Usage("there is nothing to grant").Fix("add a flag such as --allow or --read; see: bulkhead grant --help")
		}
		cfg, err := loadConfig(flags.config)
		if err != nil {
			return err
		}
		if reset {
			return overrider{cmd, cfg, args[0], yes, asJSON}.reset()
		}
		return grant(cmd, cfg, args[0], flags.grants, yes, asJSON)
	}
	return cmd
}

// grant shows a change to a server of the config, asks unless told yes, and saves it.
func grant(cmd *cobra.Command, cfg *config.Config, name string, grants []config.Grant, yes, asJSON bool) error {
	if cfg.Tiered(name) {
		return overrider{cmd, cfg, name, yes, asJSON}.grant(grants)
	}
	edit, err := cfg.Grant(name, grants)
	if err != nil {
		return err
	}
	subject := text.Line(name + " in " + cfg.File)
	report := subject + " has that already\n"
	if len(edit.Changes) > 0 {
		// Where its entry means nothing in this folder, there is nothing to warn of.
		before, _ := cfg.Server(name)
		after, _ := cfg.Server(name, grants...)
		list := listChanges(edit.Changes) + indent(warningRows(before, after))
		report = "changed " + subject + ":\n" + list
		if !yes {
			if err := confirm(subject + ":\n" + list + "Make this change?"); err != nil {
				return err
			}
			report = "changed " + subject + "\n"
		}
		if err := edit.Save(cmd.Context()); err != nil {
			return err
		}
	}
	return printOutcome(cmd.OutOrStdout(), asJSON, report, map[string]any{"server": name, "file": cfg.File, "changes": edit.Changes})
}

func listChanges(changes []config.Change) string {
	var b strings.Builder
	for _, c := range changes {
		line := fmt.Sprintf("set %s to %s", c.Key, cmp.Or(c.Value, "…"))
		if c.Adds {
			line = fmt.Sprintf("add %s to %s", c.Value, c.Key)
		}
		if c.Note != "" {
			line += " (" + c.Note + ")"
		}
		b.WriteString("  " + text.Line(line) + "\n")
	}
	return b.String()
}
