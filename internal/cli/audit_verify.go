package cli

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

func auditVerifyCommand() *cobra.Command {
	var kept []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check the audit log's hash chain, and print its head hashes",
		Long: "Check that no record was edited, removed, moved or inserted, and print the head hash of each file.\n" +
			"Keep the last one elsewhere: given back with --head, it shows a rewrite of the whole log too.",
		Example: "  bulkhead audit verify\n  bulkhead audit verify --json > heads.json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return verifyAudit(cmd.OutOrStdout(), kept, asJSON) },
	}
	cmd.Flags().StringArrayVar(&kept, "head", nil, "a `hash` from an earlier check, which must still be in the chain (repeats)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the outcome as JSON")
	return cmd
}

func verifyAudit(out io.Writer, kept []string, asJSON bool) error {
	for i, hash := range kept {
		sum, err := hex.DecodeString(hash)
		if err != nil || len(sum) != sha256.Size {
			return fault.Usage("--head %q is not a hash", hash).Fix("give the 64 hex digits that bulkhead audit verify printed")
		}
		kept[i] = hex.EncodeToString(sum)
	}
	d, err := dirs.Find()
	if err != nil {
		return err
	}
	report, err := audit.Verify(d.Audit(), kept...)
	if err != nil {
		return err
	}
	intact := len(report.Problems) == 0
	if asJSON {
		err = printJSON(out, struct {
			OK bool `json:"ok"`
			audit.Report
		}{intact, report})
	} else {
		printAuditReport(out, report)
	}
	if err == nil && !intact {
		return fault.New(fault.ExitFailed, "audit_broken", "the audit log is not as Bulkhead wrote it").
			Fix("to keep it as evidence and start a new one, move %s elsewhere", d.Audit())
	}
	return err
}

func printAuditReport(out io.Writer, report audit.Report) {
	for _, f := range report.Problems {
		fmt.Fprintln(out, text.Line(f.String()))
	}
	for _, f := range report.Notes {
		fmt.Fprintln(out, "note: "+text.Line(f.String()))
	}
	for _, h := range report.Heads {
		fmt.Fprintf(out, "head %s  record %d  %s\n", h.Hash, h.Seq, text.Line(h.File))
	}
	if len(report.Problems) == 0 {
		fmt.Fprintf(out, "ok: the chain is intact (records: %d)\n", report.Records)
	}
}
