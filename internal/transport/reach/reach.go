// Package reach sends the HTTP requests of a remote server. Each passes the same
// screening as a sandbox's traffic, and credentials go to the server's own origin alone.
package reach

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/egress/journal"
	"github.com/bulkhead/bulkhead/internal/egress/trust"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Site is the way to one remote server.
type Site struct {
	// URL may hold a token, so messages name only the Origin.
	URL    *url.URL
	Origin Origin
	// Messages reaches the server, and what its manifest allows.
	Messages *Client
	// Auth reaches any outside host too, since only discovery tells where the
	// authorization server is. A manifest that states its network mode holds it to that.
	Auth *Client

	credentials *credentials
	// box is set for a server in a sandbox, which has no Auth and no journal.
	box     Sandbox
	journal *journal.Journal
	// Calls holds the tool calls that the records are tied to.
	Calls inflight.Set
}

// Origin is a scheme, a host and a port.
type Origin struct {
	TLS    bool
	Target rule.Target
}

// OriginOf refuses what is not an http or https URL.
func OriginOf(u *url.URL) (Origin, error) {
	port := rule.DefaultPort(u.Scheme)
	if port == 0 || u.User != nil {
		return Origin{}, errors.New("it is not a plain http or https URL")
	}
	target, err := rule.ParseTarget(u.Host, port)
	return Origin{u.Scheme == "https", target}, err
}

// Holds reports whether u is on this origin.
func (o Origin) Holds(u *url.URL) bool {
	other, err := OriginOf(u)
	return err == nil && other == o
}

func (o Origin) String() string { return o.Target.String() }

func parseURL(m *manifest.Manifest) (*url.URL, Origin, error) {
	if u, err := url.Parse(m.Remote.URL); err == nil {
		if origin, err := OriginOf(u); err == nil {
			return u, origin, nil
		}
	}
	return nil, Origin{}, fault.Usage("the url is not an http or https URL")
}

// WithOwnRule returns m with the rule that a url implies: to write it is to
// name its host and port.
func WithOwnRule(m *manifest.Manifest) *manifest.Manifest {
	named := *m
	if m.Remote == nil {
		return &named
	}
	if _, origin, err := parseURL(m); err == nil {
		named.Network.Allow = append(slices.Clone(m.Network.Allow), origin.String())
	}
	return &named
}

// Open reads the manifest's secrets, and sends nothing yet.
func Open(ctx context.Context, d dirs.Dirs, log audit.Recorder, m *manifest.Manifest) (*Site, error) {
	u, origin, err := parseURL(m)
	if err != nil {
		return nil, err
	}
	s, named := &Site{URL: u, Origin: origin}, WithOwnRule(m)
	machine, err := config.Machine()
	if err != nil {
		return nil, err
	}
	messages, err := machine.Compile(named)
	if err != nil {
		return nil, err
	}
	if !m.Origin.StatesMode {
		named.Network.Mode = manifest.All
	}
	auth, err := machine.Compile(named)
	if err != nil {
		return nil, err
	}
	var roots []byte
	if m.Network.CA != "" {
		if roots, err = trust.Load(m.Network.CA); err != nil {
			return nil, err
		}
	}
	if s.credentials, err = newCredentials(ctx, d, m, messages.Secrets(rule.Request{Target: s.Origin.Target, TLS: s.Origin.TLS})); err != nil {
		return nil, err
	}
	s.journal = journal.New(journal.Config{Server: m.Name, Audit: log, Mask: s.Mask, Calls: &s.Calls})
	dialer := dial.New(d, roots)
	s.Messages, s.Auth = newClient(s, dialer, messages, false), newClient(s, dialer, auth, true)
	return s, nil
}

// Close releases idle connections, and writes what the audit log is still owed.
func (s *Site) Close() {
	if s.box != nil {
		s.Messages.inside.CloseIdleConnections()
		return
	}
	for _, c := range []*Client{s.Messages, s.Auth} {
		c.open.CloseIdleConnections()
		c.confidential.CloseIdleConnections()
	}
	s.journal.Flush()
}
