// Package reach sends the HTTP requests of a remote server. Each passes the same
// screening as a sandbox's traffic, and credentials go to the server's own origin alone.
package reach

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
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
	"github.com/bulkhead/bulkhead/internal/version"
)

const maxRedirects = 5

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

// Client sends requests under one policy.
type Client struct {
	site   *Site
	policy *rule.Policy
	auth   bool
	strict keeper
	// Requests with credentials have connections of their own, screened more strictly.
	open, confidential *dial.Transport
	// inside takes the place of them, and of the policy, for a server in a sandbox.
	inside *http.Transport
}

func newClient(s *Site, dialer *dial.Dialer, policy *rule.Policy, auth bool) *Client {
	strict := keeper{s, dialer, policy, true}
	return &Client{
		site: s, policy: policy, auth: auth, strict: strict,
		open:         dialer.Transport(keeper{s, dialer, policy, false}),
		confidential: dialer.Transport(strict),
	}
}

// Do sends a request and follows its redirects. Its errors hold no secret.
func (c *Client) Do(ctx context.Context, method string, u *url.URL, h http.Header, body []byte) (*http.Response, error) {
	from, err := OriginOf(u)
	if err != nil {
		return nil, err
	}
	for at, hops := from, 0; ; hops++ {
		header := h.Clone()
		if at != from {
			header.Del("Authorization")
		}
		resp, err := c.send(ctx, method, at, u, header, body)
		if err != nil || !follows(method, resp) {
			return resp, err
		}
		resp.Body.Close()
		was := at
		if u, err = u.Parse(resp.Header.Get("Location")); err == nil {
			at, err = OriginOf(u)
		}
		switch {
		case err != nil:
			return nil, c.site.badRedirect(was, "to what is not a plain http or https URL")
		case hops == maxRedirects:
			return nil, c.site.badRedirect(was, fmt.Sprintf("more than %d times", maxRedirects))
		case was.TLS && !at.TLS:
			return nil, c.site.badRedirect(was, "from https to http")
		case at != from && c.auth && body != nil:
			return nil, c.site.badRedirect(was, "a request with credentials to another origin")
		}
	}
}

// follows leaves out the redirects that would turn a POST into a GET.
func follows(method string, resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		return method == http.MethodGet
	}
	return false
}

func (s *Site) badRedirect(from Origin, how string) error {
	f := fault.New(fault.ExitFailed, "bad_redirect", "%s redirects %s", from, how).Fix("check the server's url")
	if s.journal != nil {
		s.journal.Blocked(rule.Verdict{Target: from.String(), Code: f.Code, Reason: f.Reason, Remedy: f.Remedy})
	}
	return f
}

func (c *Client) send(ctx context.Context, method string, at Origin, u *url.URL, h http.Header, body []byte) (*http.Response, error) {
	target := *u
	req := (&http.Request{Method: method, URL: &target, Header: h, ContentLength: int64(len(body))}).WithContext(ctx)
	if len(body) > 0 {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, _ = req.GetBody()
	}
	if c.inside != nil {
		return c.sendInside(at, req)
	}
	if v := c.policy.Request(rule.Request{Target: at.Target, TLS: at.TLS, Method: method, Path: rule.WirePath(u)}); !v.Allowed {
		c.site.journal.Blocked(v)
		return nil, c.site.failure(at, v.Err())
	}
	transport := c.open
	if c.auth || h.Get("Authorization") != "" {
		transport = c.confidential
	}
	if at == c.site.Origin && c.site.credentials.any() {
		transport = c.confidential
		if err := c.site.stamp(req); err != nil {
			return nil, err
		}
	}
	if h.Get("User-Agent") == "" {
		h.Set("User-Agent", "bulkhead/"+version.String())
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, c.site.failure(at, err)
	}
	return resp, nil
}
