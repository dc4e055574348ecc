package telemetry

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"golang.org/x/net/http/httpproxy"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/egress/trust"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/telemetry/otlp"
)

// MachineCollector returns the machine policy's collector of audit records, or
// nil. No variable has a say in where its records go, or in whom it trusts.
func MachineCollector() (*otlp.Exporter, error) {
	machine, err := config.Machine()
	if err != nil || machine.Audit == nil {
		return nil, err
	}
	host, _ := os.Hostname()
	e, err := otlp.Environment(func(name string) string {
		if name == "OTEL_RESOURCE_ATTRIBUTES" {
			return fmt.Sprintf("host.name=%s,user.id=%d", url.PathEscape(host), os.Getuid())
		}
		return machine.Audit[name]
	}).Exporter(otlp.Logs)
	if err != nil {
		return nil, fault.New(fault.ExitUsage, "bad_policy", "the machine policy can't be used, so nothing starts: %s: audit: %v", policy.File, err).
			Fix("ask this machine's administrator to correct it")
	}
	proxies := &httpproxy.Config{NoProxy: machine.NoProxy}
	if machine.Proxy != nil {
		proxies.HTTPProxy, proxies.HTTPSProxy = machine.Proxy.String(), machine.Proxy.String()
	}
	choose := proxies.ProxyFunc()
	e.Route(func(r *http.Request) (*url.URL, error) { return choose(r.URL) }, func() *x509.CertPool { return trust.SystemPool(machine.Roots) })
	return e, nil
}
