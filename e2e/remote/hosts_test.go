package remote_test

import (
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// These tests have hosts of their own, on a network with no route out.
func isolate(t *testing.T) *testbed.Net {
	testbed.Binary(t)
	return testbed.Isolate(t)
}

func TestNamesAreScreened(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	n.Name("corp.example.test", "10.99.0.7")
	outside, inward := unstarted(t, modern(newServer())), unstarted(t, modern(newServer()))
	for host, s := range map[string]*site{"mcp.example.test": outside, "corp.example.test": inward} {
		n.HTTP(host+":80", s.Config.Handler)
		n.HTTPS(host+":443", s.Config.Handler)
	}
	u := n.User(t)
	u.Env = append(u.Env, "TOKEN=a-secret-token")
	const private, secret, header = "network: {private: [corp.example.test]}", "secrets: {TOKEN: {}}", "headers: {X-Key: a-plain-key}"

	echo(configure(u, "https://corp.example.test")).Want(t, 1, "--private corp.example.test")
	echo(configure(u, "https://mcp.example.test", "network: {deny: [mcp.example.test]}")).Want(t, 1, "deny rule")
	echo(configure(u, "http://mcp.example.test", header)).Want(t, 1, "in clear")
	echo(configure(u, "http://mcp.example.test", secret)).Want(t, 2, "in clear")
	echo(configure(u, "http://mcp.example.test", secret, "network: {private: [mcp.example.test]}")).Want(t, 1, "in clear")
	if outside.saw("") || inward.saw("") {
		t.Fatal("a refused request arrived")
	}
	echo(configure(u, "http://mcp.example.test")).Want(t, 0, echoed)
	echo(configure(u, "https://mcp.example.test", secret, header)).Want(t, 0, echoed)
	echo(configure(u, "https://corp.example.test", private)).Want(t, 0, echoed)
	echo(configure(u, "http://corp.example.test", private, secret)).Want(t, 0, echoed)

	n.HTTPS("moved.example.test:443", http.RedirectHandler("http://mcp.example.test", http.StatusTemporaryRedirect))
	echo(configure(u, "https://moved.example.test", "network: {allow: [mcp.example.test]}")).Want(t, 1, "from https to http")
}

func TestTheUpstreamProxyIsUsed(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	n.HTTPS("mcp.example.test:443", modern(newServer()))
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		far, err := net.Dial("tcp", r.Host)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	u := configure(n.User(t), "https://mcp.example.test")
	u.Env = append(u.Env, "HTTPS_PROXY="+proxy.URL)
	echo(u).Want(t, 0, echoed)
	if !proxy.saw("CONNECT") {
		t.Error("the proxy was passed by")
	}
}

func TestLoginAtAnOutsideHost(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	a := newAuthority(t)
	n.HTTPS("auth.example.test:443", a.auth.Config.Handler)
	n.HTTP("auth.example.test:80", a.auth.Config.Handler)
	n.HTTPS("mcp.example.test:443", a.far.Config.Handler)
	a.change(func() { a.auth.URL, a.far.URL = "http://auth.example.test", "https://mcp.example.test" })
	u := configure(n.User(t), a.url())
	login(t, u).Want(t, 1, "in clear")

	a.change(func() { a.auth.URL = "https://auth.example.test" })
	login(t, configure(u, a.url(), "network: {mode: allowlist}")).Want(t, 1, "--allow auth.example.test:443")
	if a.auth.saw("") {
		t.Fatal("a refused request arrived")
	}
	login(t, configure(u, a.url())).Want(t, 0)
	echo(u).Want(t, 0, echoed)
}
