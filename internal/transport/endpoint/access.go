package endpoint

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/transport/header"
)

// access holds the Host and Origin checks, which keep web pages out,
// those that rebind their name to this machine included.
type access struct {
	loopback bool
	hosts    []rule.Host
	cert     *x509.Certificate
	origins  []origin
}

type origin struct {
	scheme string
	target rule.Target
}

func newAccess(c Config, listenHost string, loopback bool, tlsConfig *tls.Config) (*access, error) {
	a := &access{loopback: loopback}
	own := []string{listenHost}
	if name, err := os.Hostname(); err == nil && !loopback {
		own = append(own, name)
	}
	for _, name := range own {
		if host, err := rule.ParseHost(name); err == nil {
			a.hosts = append(a.hosts, host)
		}
	}
	for _, name := range c.Hosts {
		target, err := rule.ParseTarget(name, 80)
		if err != nil {
			return nil, fault.Usage("--http-host %q is not a host", name).Fix("give a name such as mcp.example.com")
		}
		a.hosts = append(a.hosts, target.Host)
	}
	for _, s := range c.Origins {
		o, ok := parseOrigin(strings.TrimSuffix(s, "/"))
		if !ok {
			return nil, fault.Usage("--http-origin %q is not an origin", s).Fix("give a scheme and a host, such as https://app.example.com")
		}
		a.origins = append(a.origins, o)
	}
	if tlsConfig != nil {
		a.cert = tlsConfig.Certificates[0].Leaf
	}
	return a, nil
}

func parseOrigin(s string) (origin, bool) {
	u, err := url.Parse(s)
	if err != nil || !strings.EqualFold(s, u.Scheme+"://"+u.Host) {
		return origin{}, false
	}
	// Browser extensions and editors have schemes of their own, with no port.
	target, err := rule.ParseTarget(u.Host, max(rule.DefaultPort(u.Scheme), 1))
	return origin{u.Scheme, target}, err == nil
}

func schemeOf(r *http.Request) string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}

// checkSite refuses a request that a foreign page may have caused.
func (a *access) checkSite(w http.ResponseWriter, r *http.Request) *refusal {
	self := origin{scheme: schemeOf(r)}
	var err error
	if self.target, err = rule.ParseTarget(r.Host, rule.DefaultPort(self.scheme)); err != nil || !a.knows(self.target.Host) {
		return refuse(http.StatusForbidden, "the Host %q is not this endpoint's\n  to accept it, start Bulkhead with --http-host", text.Cut(r.Host, 100))
	}
	sent := r.Header.Values("Origin")
	if len(sent) == 0 {
		return nil
	}
	from, ok := parseOrigin(sent[0])
	same := from.scheme == self.scheme && from.target.Port == self.target.Port && from.target.Host.Same(self.target.Host)
	if !ok || len(sent) > 1 || !same && !slices.Contains(a.origins, from) {
		return refuse(http.StatusForbidden, "pages from %q may not use this endpoint\n  to let them, start Bulkhead with --http-origin", text.Cut(sent[0], 100))
	}
	w.Header().Set("Access-Control-Allow-Origin", sent[0])
	w.Header().Set("Access-Control-Expose-Headers", header.Session+", WWW-Authenticate")
	w.Header().Set("Vary", "Origin")
	return nil
}

func (a *access) knows(host rule.Host) bool {
	// Only a name can be rebound.
	_, isAddr := host.Addr()
	return host.Loopback() || isAddr && !a.loopback || slices.Contains(a.hosts, host) ||
		a.cert != nil && a.cert.VerifyHostname(host.String()) == nil
}
