package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress"
	"github.com/bulkhead/bulkhead/internal/explain"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/transport/reach"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain SERVER",
		Short: "Say what a server may touch, or whether it may reach one target",
		Example: `  bulkhead explain github
  bulkhead explain github --target 'POST https://api.github.com/repos/acme/site/issues'
  bulkhead explain --write . -- node server.js`,
	}
	flags := addServerFlags(cmd)
	target := cmd.Flags().String("target", "", "give the verdict on `TARGET` (host:port, a URL or \"METHOD URL\") and exit 0 or 1; nothing is sent")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := flags.manifest(cmd, args)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("target") {
			return explainTarget(m, *target, *asJSON)
		}
		d, err := dirs.Find()
		if err != nil {
			return err
		}
		report := explain.Describe(d, m)
		if err := printReport(report, *asJSON); err != nil || report.Refusal == nil {
			return err
		}
		return report.Refusal.Within("a start would be refused")
	}
	return cmd
}

func explainTarget(m *manifest.Manifest, target string, asJSON bool) error {
	if compartment.Isolation(m) == manifest.Process {
		return fault.Usage("isolation: process has no network rules: the server can reach everything").Fix("use isolation: auto")
	}
	if compartment.Isolation(m) == manifest.WASM {
		if _, err := compartment.Choose(m); err != nil {
			return err
		}
	}
	d, err := dirs.Find()
	if err != nil {
		return err
	}
	// Unlike the gateway, the filter is not to be had everywhere, and a verdict without it would be empty.
	if m.Network.Mode == manifest.Direct {
		if refusal := explain.Describe(d, m).Refusal; refusal != nil {
			return refusal.Within("a start would be refused")
		}
	}
	verdict, err := egress.Explain(d, reach.WithOwnRule(m), target)
	if err != nil {
		return err
	}
	if asJSON {
		err = printJSON(os.Stdout, verdict)
	} else {
		_, err = fmt.Println(text.Block((&fault.Error{Reason: verdict.String(), Remedy: verdict.Remedy}).Error()))
	}
	if err == nil && !verdict.Allowed {
		return exitStatus(fault.ExitFailed)
	}
	return err
}
