package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/doctor"
	"github.com/bulkhead/bulkhead/internal/fault"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Find what this machine really enforces, by trying it",
		Example: "  bulkhead doctor\n  bulkhead doctor --config team.yaml --json",
		Args:    cobra.NoArgs,
	}
	var configFile string
	addConfigFlag(cmd, &configFile, "check the config")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		d, err := dirs.Find()
		if err != nil {
			return err
		}
		report := doctor.Examine(cmd.Context(), d, configFile)
		if err := printReport(report, *asJSON); err != nil || report.OK {
			return err
		}
		return exitStatus(fault.ExitFailed)
	}
	return cmd
}

func doctorProbeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    doctor.ProbeCommand,
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return doctor.Probe(os.Stdin, os.Stdout) },
	}
}
