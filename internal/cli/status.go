package cli

import (
	"fmt"
	"io"
	"path"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/style"
	"github.com/bulkhead/bulkhead/internal/text"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show what is running, and each server's state",
		Example: "  bulkhead status\n  bulkhead status --json",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		d, err := dirs.Find()
		if err != nil {
			return err
		}
		processes, err := status.Read(d.State)
		if err != nil {
			return err
		}
		releases := install.Releases(d)
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]any{"processes": processes, "releases": releases})
		}
		defer printReleases(cmd.OutOrStdout(), releases)
		return printStatus(cmd.OutOrStdout(), processes)
	}
	return cmd
}

func printStatus(out io.Writer, processes []status.Process) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(processes) == 0 {
		fmt.Fprintln(w, "nothing is running")
	}
	for _, p := range processes {
		fmt.Fprintf(w, "bulkhead %s, pid %d, up %s", p.Command, p.PID, time.Since(p.Started).Round(time.Second))
		if p.Config != "" {
			fmt.Fprint(w, ", from "+text.Line(p.Config))
		}
		fmt.Fprintln(w)
		if p.ConfigError != "" {
			fmt.Fprintln(w, "  the last edit is not in force: "+text.Block(p.ConfigError))
		}
		for _, s := range p.Servers {
			var notes []string
			if s.Instances > 1 {
				notes = append(notes, fmt.Sprintf("%d instances", s.Instances))
			}
			if s.Restarts > 0 {
				notes = append(notes, fmt.Sprintf("restarts: %d", s.Restarts))
			}
			if reason, _, _ := strings.Cut(s.Error, "\n"); reason != "" {
				notes = append(notes, text.Line(reason))
			}
			fmt.Fprintf(w, "  %s\t%s\n", text.Line(path.Join(s.Tenant, s.Name)), strings.Join(append([]string{stateWord(style.For(out), s.State)}, notes...), "; "))
		}
	}
	return w.Flush()
}

func stateWord(look style.Style, state status.State) string {
	switch state {
	case status.Running:
		return look.Good(string(state))
	case status.Restarting:
		return look.Caution(string(state))
	case status.Failed:
		return look.Bad(string(state))
	}
	return text.Line(string(state))
}
