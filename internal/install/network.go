package install

import (
	"context"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/install/registry"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// openRegistries decides what the online steps can reach, and with which credentials.
func (j *job) openRegistries(ctx context.Context) error {
	roots, err := j.config.Roots()
	if err == nil && len(roots) > 0 {
		j.roots, err = j.give("roots.pem", string(roots))
	}
	if err != nil {
		return err
	}
	j.network = manifest.Network{Mode: manifest.Allowlist, CA: j.roots, Proxy: j.config.Proxy}
	j.secrets = map[string]manifest.Secret{}
	j.kind.lend(j)
	if !j.confined() {
		return nil
	}
	s := &scout{job: j, dialer: dial.New(j.host.Dirs, roots).Via(j.config.Proxy)}
	for _, address := range j.config.URLs() {
		u, err := url.Parse(address)
		if err != nil {
			return err
		}
		t, err := registry.Target(u)
		if err != nil {
			return err
		}
		s.configured = append(s.configured, t)
		open(&j.network, t, true)
	}
	return s.openFileHosts(ctx)
}

// open allows a target. If private is set, its name may lead inward.
func open(n *manifest.Network, t rule.Target, private bool) {
	if !slices.Contains(n.Allow, t.String()) {
		n.Allow = append(n.Allow, t.String())
	}
	if name := t.Host.String(); private && !t.Host.Loopback() && rule.CheckPrivate(name) == nil && !slices.Contains(n.Private, name) {
		n.Private = append(n.Private, name)
	}
}

// lendSecret lets the installer use a credential toward one registry. In a
// sandbox the variable holds a placeholder, which the broker swaps.
func (j *job) lendSecret(variable, address string, s manifest.Secret) {
	scheme, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/")
	if !j.confined() {
		j.secrets[variable] = manifest.Secret{From: s.From, Expose: true}
		return
	}
	s.Hosts = []string{scheme + "://" + host}
	j.secrets[variable] = s
}

func given(value string) manifest.Source { return manifest.Source{Kind: manifest.Given, Value: value} }

// unconfinedEnv stands in for what the gateway does for a sandbox.
func (j *job) unconfinedEnv() map[string]string {
	env := map[string]string{}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "all_proxy", "no_proxy"} {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	if p := j.config.Proxy; p.URL != "" {
		env["https_proxy"], env["http_proxy"], env["no_proxy"] = p.URL, p.URL, p.Except
		env["HTTPS_PROXY"], env["HTTP_PROXY"], env["NO_PROXY"] = p.URL, p.URL, p.Except
	}
	if j.roots != "" {
		env["NODE_EXTRA_CA_CERTS"], env["SSL_CERT_FILE"] = j.roots, j.roots
	}
	return env
}
