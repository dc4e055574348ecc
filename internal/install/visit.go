package install

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/install/registry"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// access is what a step can reach in place of the registries.
type access struct {
	network manifest.Network
	secrets map[string]manifest.Secret
}

// baseNetwork has the server's install.allow, and no more.
func (j *job) baseNetwork() manifest.Network {
	asked := j.server.Install
	return manifest.Network{Mode: manifest.Allowlist, CA: j.roots, Proxy: j.config.Proxy, Allow: slices.Clone(asked.Allow), Private: slices.Clone(asked.Private)}
}

// allowed is what a package's own code can reach as it is installed.
func (j *job) allowed() *access {
	if len(j.server.Install.Allow) == 0 {
		return nil
	}
	return &access{network: j.baseNetwork()}
}

// visit gets an address on a source's host. It also returns the network in which
// a step can do the same: that host, and those that it redirects to.
func (j *job) visit(ctx context.Context, s launcher.Source, address string) (*http.Response, manifest.Network, error) {
	network := j.baseNetwork()
	cred, err := j.credentialFor(s)
	if err != nil {
		return nil, network, err
	}
	origin := originOf(address)
	scout, err := j.newScout(&network, "to fetch a source that the server's command needs", origin)
	if err != nil {
		return nil, network, unfetched(s, fault.From(err).Reason)
	}
	config := &registry.Config{}
	if cred.Secret != "" {
		config.Credentials = []registry.Credential{cred}
	}
	prober := registry.Prober{Config: config, Transport: scout.dialer.Transport(scout)}
	resp, err := prober.Get(ctx, origin, address, "*/*")
	if err != nil {
		return nil, network, unfetched(s, fault.From(err).Reason)
	}
	scout.admitAll(&network, prober.Seen())
	return resp, network, nil
}

func originOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host + "/"
}

// credentialFor returns the one in a source's URL, else that of ~/.netrc for its host.
func (j *job) credentialFor(s launcher.Source) (registry.Credential, error) {
	return registry.CredentialAt(j.user, originOf(s.URL), s.User, s.Password)
}
