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

// giveRoots notes the user's own CAs, for every step that has a network.
func (j *job) giveRoots() error {
	roots, err := j.config.Roots()
	if err == nil && len(roots) > 0 {
		j.roots, err = j.give("roots.pem", string(roots))
	}
	return err
}

// openRegistries decides what the online steps can reach, and with which credentials.
func (j *job) openRegistries(ctx context.Context) error {
	j.network, j.secrets = j.baseNetwork(), map[string]manifest.Secret{}
	j.kind.lend(j)
	if j.confined() {
		s, err := j.newScout(&j.network, "to ask the registry where its files are", j.config.URLs()...)
		if err == nil {
			err = s.openFileHosts(ctx)
		}
		if err != nil {
			return err
		}
	}
	for _, s := range j.sources {
		s.work.network, s.work.secrets = j.network, j.secrets
	}
	return nil
}

// newScout allows the addresses that the user has named, wherever they are.
func (j *job) newScout(n *manifest.Network, purpose string, addresses ...string) (*scout, error) {
	roots, err := j.config.Roots()
	if err != nil {
		return nil, err
	}
	s := &scout{job: j, purpose: purpose, dialer: dial.New(j.host.Dirs, roots).Via(j.config.Proxy)}
	for _, address := range addresses {
		u, err := url.Parse(address)
		if err != nil {
			return nil, err
		}
		t, err := registry.Target(u)
		if err != nil {
			return nil, err
		}
		s.configured = append(s.configured, t)
		open(n, t, true)
	}
	return s, nil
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
	j.secrets[variable] = j.lent(address, s)
}

func (j *job) lent(address string, s manifest.Secret) manifest.Secret {
	if !j.confined() {
		return manifest.Secret{From: s.From, Expose: true}
	}
	s.Hosts = []string{strings.TrimSuffix(originOf(address), "/")}
	return s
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
