package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// overrider is `grant` for a server with a tier.
type overrider struct {
	cmd         *cobra.Command
	config      *config.Config
	name        string
	yes, asJSON bool
}

func (o overrider) grant(grants []config.Grant) error {
	override, err := o.config.Override(o.name, grants)
	if err != nil {
		return err
	}
	report := text.Line(o.name) + " has that already\n"
	if len(override.Changes) > 0 {
		shown := "the override of " + text.Line(o.name) + ":\n" + listChanges(override.Changes) + "It will then be:\n" + indent(tier.Summary(override.After)+warningRows(nil, override.After))
		if report, err = o.settle(shown, "saved an override", override.Save); err != nil {
			return err
		}
	}
	return o.report(report, map[string]any{"server": o.name, "file": override.File(), "changes": override.Changes})
}

// reset asks too, since an override may be narrower than the tier.
func (o overrider) reset() error {
	reset, err := o.config.Reset(o.name)
	if err != nil {
		return err
	}
	report := text.Line(o.name) + " has no saved override\n"
	if reset.Needed {
		shown := "remove the override of " + text.Line(o.name) + "\n"
		if reset.After != nil {
			shown += "It will then be:\n" + indent(tier.Summary(reset.After)+warningRows(nil, reset.After))
		}
		if report, err = o.settle(shown, "removed the override", reset.Save); err != nil {
			return err
		}
	}
	return o.report(report, map[string]any{"server": o.name, "file": reset.File(), "reset": reset.Needed})
}

func (o overrider) settle(shown, deed string, save func(context.Context) error) (report string, err error) {
	if !o.yes {
		if err := confirm(shown + "Make this change?"); err != nil {
			return "", err
		}
		shown = ""
	}
	if err := recordApproval(o.name, deed); err != nil {
		return "", err
	}
	return shown + text.Line(o.name) + ": " + deed + "\n", save(o.cmd.Context())
}

func (o overrider) report(words string, data any) error {
	return printOutcome(o.cmd.OutOrStdout(), o.asJSON, words, data)
}

// recordApproval comes before the change, so that none is made off the record.
func recordApproval(server, deed string) error {
	host, err := openHost()
	if err != nil {
		return err
	}
	return host.Audit.Record(audit.Record{Server: server, Event: audit.Approval, Target: "manifest", Code: "approved", Reason: deed + " (decided on the terminal)"})
}

func indent(lines string) string {
	var b strings.Builder
	for line := range strings.Lines(lines) {
		b.WriteString("  " + line)
	}
	return b.String()
}
