package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bulkhead/bulkhead/internal/clients"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/explain"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/mcpregistry"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// adder is one run of `add`.
type adder struct {
	cmd                          *cobra.Command
	flags                        *serverFlags
	address, kind                string
	settings                     []string
	yes, dryRun, refresh, asJSON bool

	config *config.Config
	client mcpregistry.Client
}

func addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME[@VERSION] [grants] | --refresh [SERVER...]",
		Short: "Add a server from the MCP Registry to the config",
		Long: `Look a server up in the registry, ask for the settings and secrets that it
declares, show what it would be allowed, and write its entry to the config.

A registry doesn't say where a secret may go. Name its hosts when asked, or with
--secret NAME@HOST; --expose-secret NAME hands it over instead. With either flag the
value is taken from the variable NAME, and kept in the secret store.`,
		Example: `  bulkhead add io.github.acme/weather
  bulkhead add io.github.acme/notes --set folder=/srv/notes --write /srv/notes
  bulkhead add --refresh`,
	}
	a := &adder{cmd: cmd, flags: addGrantFlags(cmd)}
	f := cmd.Flags()
	nonEmptyVar(f, &a.flags.name, "name", "call the server `NAME` in the config")
	f.StringVar(&a.address, "registry", "", registryHelp)
	f.StringVar(&a.kind, "type", "", "use its package or URL of this `KIND`: npm, pypi, oci or remote (default the first of those)")
	f.StringArrayVar(&a.settings, "set", nil, "give a declared argument, variable or header its value, as `KEY=VALUE` (repeats)")
	f.BoolVar(&a.refresh, "refresh", false, "ask the registry again about the servers that the config has from it")
	f.BoolVar(&a.dryRun, "dry-run", false, "show what would be added, and leave the config and the secrets alone")
	f.BoolVar(&a.yes, "yes", false, "don't ask")
	f.BoolVar(&a.asJSON, "json", false, "report as JSON")
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if a.config, a.client, err = openRegistry(cmd, config.LoadOrEmpty, a.flags.config, a.address); err != nil {
			return err
		}
		switch {
		case a.refresh:
			return a.refreshAll(args)
		case len(args) != 1:
			return fault.Usage("add takes one name from the registry, such as io.github.acme/weather").Fix("find one with: bulkhead search WORD")
		case a.kind != "" && !slices.Contains(mcpregistry.Kinds(), mcpregistry.Kind(a.kind)):
			return fault.Usage("--type is not npm, pypi, oci or remote").Fix("leave it out for the first that the server has")
		}
		return a.add(args[0])
	}
	return cmd
}

// asks reports whether there is a person to ask for values.
func (a *adder) asks() bool { return !a.yes && !a.dryRun && term.IsTerminal(int(os.Stdin.Fd())) }

func (a *adder) add(ref string) error {
	if file := a.config.File; clients.IsConfig(file) || clients.IsConfig(dirs.Real(file)) {
		return fault.Usage("%s is a client's own config, and that client would start the server with no sandbox", file).
			Fix("leave --config out, and have the client run: bulkhead run NAME")
	}
	server, err := a.client.Get(a.cmd.Context(), ref)
	if err == nil {
		err = tier.Open(a.client.Dirs.State).Keep(server.Receipt())
	}
	if err != nil {
		return err
	}
	plan, err := a.plan(server)
	if err != nil {
		return err
	}
	secrets, grants, err := a.chooseSecrets(server, plan)
	if err != nil {
		return err
	}
	entry, err := a.config.With(plan.Entry, grants)
	if err == nil {
		_, err = a.config.Extended(entry)
	}
	if err != nil {
		return err
	}
	m, err := a.config.Try(entry)
	if err != nil {
		return err
	}
	notes := append(plan.Notes, a.notesOn(m)...)
	shown := describeAddition(server, m, notes)
	out := a.cmd.OutOrStdout()
	if a.asJSON {
		out = io.Discard
	}
	if a.yes || a.dryRun {
		fmt.Fprint(out, shown)
	} else if err := confirm(shown + "Add it to " + text.Line(a.config.File) + "?"); err != nil {
		if fault.From(err).Code != "declined" {
			fmt.Fprint(out, shown)
		}
		return err
	}
	if !a.dryRun {
		if err := a.save(entry, m, secrets); err != nil {
			return err
		}
		fmt.Fprintf(out, "added %s to %s\n  try it: %s\n", m.Name, text.Line(a.config.File), text.Line(tier.Command(m, "tools", m.Name)))
	}
	if a.asJSON {
		return printJSON(a.cmd.OutOrStdout(), map[string]any{
			"server": m.Name, "file": a.config.File, "added": !a.dryRun, "registry": server.Ref(), "type": plan.Kind, "tier": m.Trust.Tier, "summary": tier.Summary(m),
			"settings": append([]mcpregistry.Setting{}, plan.Settings...), "secrets": append([]mcpregistry.Secret{}, plan.Secrets...), "notes": append([]string{}, notes...),
		})
	}
	return nil
}

func (a *adder) notesOn(m *manifest.Manifest) (notes []string) {
	if _, err := os.Stat(filepath.Join(a.client.Dirs.Homes(), m.Name)); err == nil && m.Remote == nil {
		notes = append(notes, "it will get the private home that an earlier server called "+m.Name+" left; another --name avoids that")
	}
	return append(notes, caveats(a.client.Dirs, m)...)
}

// caveats are what explain would warn of.
func caveats(d dirs.Dirs, m *manifest.Manifest) []string {
	report := explain.Describe(d, m)
	if f := report.Refusal; f != nil {
		return append(report.Warnings, strings.TrimSuffix("it would not start yet: "+f.Reason+"; "+f.Remedy, "; "))
	}
	return report.Warnings
}

func describeAddition(server *mcpregistry.Server, m *manifest.Manifest, notes []string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, from %s\n", m.Name, text.Line(server.Registry))
	if server.Description != "" {
		fmt.Fprintf(&b, "  %-13s%s\n", "it says", server.Description)
	}
	b.WriteString(indent(tier.Summary(m)))
	for _, note := range notes {
		fmt.Fprintf(&b, "  %-13s%s\n", "note", text.Line(note))
	}
	return b.String()
}

// save counts the person's answer as the approval of the summary that they saw.
func (a *adder) save(entry config.Entry, m *manifest.Manifest, secrets []storedSecret) error {
	if err := a.readValues(secrets); err != nil {
		return err
	}
	return a.config.Add(a.cmd.Context(), entry, func() error {
		records := tier.Open(a.client.Dirs.State).Of(m)
		err := recordApproval(m.Name, "added "+m.Trust.Registry+" at the tier "+string(m.Trust.Tier))
		if err == nil {
			err = records.Forget()
		}
		if err == nil {
			err = a.store(secrets)
		}
		if err == nil && m.Trust.Tier.NeedsApproval() {
			err = records.Approve(tier.TermsOf(m))
		}
		return err
	})
}
