package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/telemetry"
	"github.com/bulkhead/bulkhead/internal/transport/endpoint"
)

// observation is this process's telemetry. Every command that opens the audit log has it.
type observation struct {
	auditTo []string
	metrics string
	// stdoutFree is set if standard output carries no protocol.
	stdoutFree bool
	running    []*telemetry.Telemetry
}

var observed observation

// addTelemetryFlags is for the commands that serve.
func addTelemetryFlags(cmd *cobra.Command) {
	nonEmptyListVar(cmd.Flags(), &observed.auditTo, "audit-to", "also send audit records to `PLACE`: otlp, or with --http stdout (repeats)")
	nonEmptyVar(cmd.Flags(), &observed.metrics, "metrics", "serve Prometheus metrics at /metrics on this `address`; a port alone is on loopback")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) { observed.stdoutFree = cmd.Flags().Changed("http") }
}

// follow starts what the flags and the OTEL variables ask for.
func (o *observation) follow(d dirs.Dirs, log *audit.Log) error {
	s := telemetry.Settings{Environment: os.Getenv, Scraped: o.metrics != "", Notify: warn}
	for _, place := range slices.Compact(slices.Sorted(slices.Values(o.auditTo))) {
		switch {
		case place == "otlp":
			s.AuditCollectors = append(s.AuditCollectors, os.Getenv)
		case place != "stdout":
			return fault.Usage("--audit-to: %q is neither stdout nor otlp", place).Fix("for a file, use: bulkhead audit --follow --json")
		case !o.stdoutFree:
			return fault.Usage("--audit-to stdout needs --http, since standard output carries the protocol").Fix("add --http, or use: bulkhead audit --follow --json")
		default:
			s.AuditWriters = append(s.AuditWriters, os.Stdout)
		}
	}
	t, err := telemetry.Start(log, s)
	if t == nil {
		return err
	}
	if o.running = append(o.running, t); o.metrics == "" {
		return nil
	}
	_, addr, err := endpoint.ListenAddr("--metrics", o.metrics)
	if err != nil {
		return err
	}
	l, err := listeners.Listen(d, addr.String())
	if err != nil {
		return fault.New(fault.ExitFailed, "listen_failed", "%w", err).Fix("choose another address with --metrics; port 0 picks a free one")
	}
	warn("metrics are at http://" + l.Addr().String() + "/metrics")
	go t.ServeMetrics(l)
	return nil
}

func (o *observation) close() {
	for _, t := range o.running {
		t.Close()
	}
}
