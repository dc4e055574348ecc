// Package egress is Bulkhead's outbound HTTP proxy, for programs that run
// untrusted code by their own means.
//
//	allow, err := egress.Allowlist("api.github.com", "*.example.com:443")
//	proxy, err := egress.Start(egress.Config{
//		Allow:       allow,
//		Credentials: []egress.Credential{{Host: "api.github.com", Header: "Authorization", Value: "Bearer " + token}},
//	})
//	defer proxy.Close()
//	cmd.Env = append(cmd.Env, "http_proxy="+proxy.URL().String(), "https_proxy="+proxy.URL().String())
//
// The code asks for http://api.github.com/user. The proxy adds the header,
// sends the request over verified TLS, and takes any echo of the token out of
// the response. It never ends a client's TLS: CONNECT gives a plain tunnel, with
// no credential.
//
// The proxy binds only those who use it. Keeping code from going round it is
// the caller's job. It chains through HTTPS_PROXY and HTTP_PROXY, if this
// process has them. Beyond 1024 open connections, or 1000 different targets in a
// minute, it refuses more.
package egress

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
	gate "github.com/bulkhead/bulkhead/internal/egress"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Config describes a proxy. The zero Config denies everything.
type Config struct {
	// Addr is a loopback address to listen on. The default is a free port of 127.0.0.1.
	Addr string
	// Allow is asked about each request and each tunnel, before any look-up. Nil denies.
	Allow AllowFunc
	// Inward lists the inward places that Allow may say yes to: addresses, as
	// in "localhost:5432" or "10.0.0.0/8", and names that may resolve to a private
	// address, as in "db.corp.example". Cloud metadata endpoints stay closed.
	Inward []string
	// Credentials are added to the allowed requests for their hosts. With any,
	// clients must show the token that URL carries.
	Credentials []Credential
	// DisableUpgrade sends plain HTTP for a credential's host on as it is,
	// without the credential, instead of over HTTPS with it.
	DisableUpgrade bool
	// CAFile names a PEM file of roots to trust beside the system's.
	CAFile string
	// OnDeny learns of each denial before the client does. Calls may overlap, and must not call Close.
	OnDeny func(*Denial)
}

// Credential is a header that the proxy sets, in place of any that the client sent.
type Credential struct {
	// Host is "api.example.com" or "*.example.com", with a port if that is not
	// 443. Only an inward host, written as "http://localhost:8080", gets it in clear.
	Host   string
	Header string
	Value  string
}

// Proxy is a running proxy. Its methods are safe for concurrent use.
type Proxy struct {
	gate    *gate.Gate
	url     url.URL
	allow   atomic.Pointer[AllowFunc]
	denials atomic.Uint64
	served  chan error
}

// Start listens and serves until Close.
func Start(c Config) (*Proxy, error) {
	p := &Proxy{served: make(chan error, 1)}
	p.allow.Store(&c.Allow)
	m, values := c.manifest()
	// Without a state folder, only this process's listeners are known.
	d, _ := dirs.Find()
	var err error
	p.gate, err = gate.New(gate.Config{Manifest: m, Audit: unrecorded{}, Dirs: d, Embed: &gate.Embedding{
		Values: values, Ask: p.ask, NoUpgrade: c.DisableUpgrade,
		Blocked: func(v rule.Verdict) {
			if p.denials.Add(1); c.OnDeny != nil {
				c.OnDeny(denial(v))
			}
		},
	}})
	if err != nil {
		return nil, fmt.Errorf("egress: %w", err)
	}
	ln, err := gate.ListenProxy(dirs.Dirs{}, cmp.Or(c.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("egress: %w", err), p.gate.Close())
	}
	p.url = url.URL{Scheme: "http", Host: ln.Addr().String()}
	token := ""
	if len(c.Credentials) > 0 {
		token = rand.Text()
		p.url.User = url.UserPassword("bulkhead", token)
	}
	go func() {
		p.served <- p.gate.ServeProxy(ln, token)
		close(p.served)
	}()
	return p, nil
}

func (c Config) manifest() (*manifest.Manifest, map[string]string) {
	m := &manifest.Manifest{Name: "proxy", Network: manifest.Network{Mode: manifest.All, CA: c.CAFile}, Secrets: map[string]manifest.Secret{}}
	for _, entry := range c.Inward {
		if h, _ := rule.ParseHost(entry); rule.CheckPrivate(entry) == nil && !h.Loopback() {
			m.Network.Private = append(m.Network.Private, entry)
		} else {
			m.Network.Allow = append(m.Network.Allow, entry)
		}
	}
	values := map[string]string{}
	for i, cred := range c.Credentials {
		// The scheme is no secret, and the token is scrubbed without it.
		format, value := "{}", cred.Value
		if scheme, token, ok := strings.Cut(value, " "); ok && strings.EqualFold(cred.Header, "Authorization") && !strings.Contains(scheme, "{}") {
			format, value = scheme+" {}", token
		}
		name := fmt.Sprintf("Credentials[%d]", i)
		m.Secrets[name], values[name] = manifest.Secret{Hosts: []string{cred.Host}, Header: cred.Header, Format: format}, value
	}
	return m, values
}

type unrecorded struct{}

func (unrecorded) Record(audit.Record) error { return nil }

func (p *Proxy) ask(ctx context.Context, t rule.Target) rule.Verdict {
	allow := *p.allow.Load()
	if allow != nil {
		ok, err := allow(ctx, Target{t.Host.String(), t.Port})
		if err != nil {
			// The client reads the reason, so the error's text stays out of it.
			return rule.Block(t.String(), codeAllowFailed, "the allowlist could not be asked")
		}
		if ok {
			return rule.Verdict{Allowed: true}
		}
	}
	return rule.Block(t.String(), rule.CodeNotAllowed, "not on the allowlist")
}

// URL is what clients take as their proxy. It holds the token, if there is one.
func (p *Proxy) URL() *url.URL {
	u := p.url
	return &u
}

// SetAllow replaces the allowlist, and ends the tunnels and requests that the new one refuses.
func (p *Proxy) SetAllow(allow AllowFunc) {
	p.allow.Store(&allow)
	p.gate.Recheck()
}

// Denials is the number of denials so far.
func (p *Proxy) Denials() uint64 { return p.denials.Load() }

// Close stops listening, ends every open tunnel and request, and waits for them.
func (p *Proxy) Close() error { return errors.Join(p.gate.Close(), <-p.served) }
