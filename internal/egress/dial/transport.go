package dial

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/rule"
)

// Gatekeeper is how a Transport gets its routes and connections.
type Gatekeeper interface {
	// Order gives the terms for a target.
	Order(t rule.Target, plain bool) Order
	// Route is Dialer.Route, put on record.
	Route(context.Context, Order) (*Route, error)
	// Open is Route, dialled.
	Open(context.Context, Order) (net.Conn, error)
}

// Transport sends requests over screened connections, with verified TLS. It
// changes no header, decodes no body and follows no redirect.
type Transport struct {
	d             *Dialer
	keeper        Gatekeeper
	plain, secure *http.Transport
	// forward speaks to the company's proxy, which seldom allows CONNECT for plain HTTP.
	forward *http.Transport
	once    sync.Once
}

type proxyKey struct{}

// Transport returns a transport with connections of its own.
func (d *Dialer) Transport(keeper Gatekeeper) *Transport {
	open := func(plain bool) func(context.Context, string) (net.Conn, error) {
		return func(ctx context.Context, address string) (net.Conn, error) {
			t, err := rule.ParseTarget(address, 0)
			if err != nil {
				return nil, err
			}
			return keeper.Open(ctx, keeper.Order(t, plain))
		}
	}
	t := &Transport{d: d, keeper: keeper, plain: pooled(open(true)), secure: pooled(open(false))}
	t.forward = pooled(func(ctx context.Context, _ string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, Timeout)
		defer cancel()
		return d.dialProxy(ctx, ctx.Value(proxyKey{}).(*url.URL))
	})
	t.forward.Proxy = func(req *http.Request) (*url.URL, error) {
		proxy := *req.Context().Value(proxyKey{}).(*url.URL)
		proxy.Scheme = "http" // any TLS is dialProxy's
		return &proxy, nil
	}
	return t
}

func pooled(dial func(ctx context.Context, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext:            func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
		TLSClientConfig:        &tls.Config{},
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxIdleConns:           128,
		MaxIdleConnsPerHost:    32,
		IdleConnTimeout:        90 * time.Second,
		TLSHandshakeTimeout:    Timeout,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme == "https" {
		t.once.Do(func() { t.secure.TLSClientConfig.RootCAs = t.d.roots() })
		return t.secure.RoundTrip(req)
	}
	target, err := rule.ParseTarget(req.URL.Host, 80)
	if err != nil {
		return nil, err
	}
	order := t.keeper.Order(target, true)
	if !t.d.Proxied(order) {
		return t.plain.RoundTrip(req)
	}
	route, err := t.keeper.Route(req.Context(), order)
	if err != nil {
		return nil, err
	}
	resp, err := t.forward.RoundTrip(req.WithContext(context.WithValue(req.Context(), proxyKey{}, route.proxy)))
	if err == nil && resp.StatusCode == http.StatusProxyAuthRequired {
		resp.Body.Close()
		return nil, errors.New("the upstream proxy answered 407, and wants a valid user and password in the URL in HTTP_PROXY")
	}
	return resp, err
}

// CloseIdleConnections closes the connections that carry no request.
func (t *Transport) CloseIdleConnections() {
	t.plain.CloseIdleConnections()
	t.secure.CloseIdleConnections()
	t.forward.CloseIdleConnections()
}
