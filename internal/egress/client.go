package egress

import (
	"net/http"
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Transport carries the gateway's own requests for a remote server and its
// OAuth. It reaches the URL that the person configured, any outside address,
// and the inward ones that the manifest grants. So a server can't aim the
// gateway at the machine or its network through a redirect or its metadata.
//
// It honours deny rules, network.ca and the company's proxy, and records each
// connection. It adds no header and decodes no body. A refusal is a
// *rule.Blocked, in which fault.From finds reason and remedy.
type Transport struct{ g *Gate }

// NewTransport takes a Config whose manifest has a Remote. It needs no Secrets.
func NewTransport(c Config) (*Transport, error) {
	m := *c.Manifest
	own, _, err := rule.ParseQuestion(m.Remote.URL)
	if err != nil {
		return nil, err
	}
	m.Secrets = nil
	m.Network.Mode = manifest.All
	m.Network.Allow = append(slices.Clone(m.Network.Allow), own.Target.String())
	// The caller gets each refusal as an error, and reports it.
	c.Manifest, c.Notify = &m, nil
	g, err := New(c)
	if err != nil {
		return nil, err
	}
	g.trusted = own.Target
	return &Transport{g}, nil
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	err := t.check(r)
	if err == nil {
		return t.g.transport.RoundTrip(r)
	}
	if r.Body != nil {
		r.Body.Close()
	}
	return nil, err
}

func (t *Transport) check(r *http.Request) error {
	req, err := rule.RequestFor(r.Method, r.URL)
	if err != nil {
		return err
	}
	if v := t.g.rules.Load().Request(req); !v.Allowed {
		return t.g.block(v)
	}
	return nil
}

// Close ends the transport's connections.
func (t *Transport) Close() error { return t.g.Close() }
