package policy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/egress"
	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/sandbox"
)

func TestWideRulesAreNarrowedAtEachConnection(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.Name("db.example.test", "10.99.0.7")
	w.site("api.example.test", "www.example.test", "db.example.test", "203.0.113.9")
	reaches := func(host string, flags ...string) {
		t.Helper()
		w.fetch(host, flags...).Want(t, 0, "hello from "+host)
	}
	w.Policy(v1)
	reaches("www.example.test", "--network", "all")
	reaches("203.0.113.9", "--network", "all")
	reaches("db.example.test", "--network", "all", "--private", "*.example.test")

	w.Policy(v1 + "ceilings: {network: {allow: [api.example.test, db.example.test], private: [api.example.test]}}\n")
	for _, flags := range [][]string{{"--network", "all"}, {"--allow", "*.example.test"}} {
		w.fetch("api.example.test", flags...).Want(t, 0, "hello from", "narrows")
		w.fetch("www.example.test", flags...).Want(t, 1, "blocked www.example.test", "ceilings.network.allow")
	}
	w.fetch("203.0.113.9", "--network", "all").Want(t, 1, "ceilings.network.allow")
	w.fetch("db.example.test", "--network", "all", "--private", "*.example.test").Want(t, 1, "ceilings.network.private")
	w.Run("explain", "--network", "all", "--target", "www.example.test:443", "--", "true").Want(t, 1, "ceilings.network.allow")
	if blocked := w.Audit(audit.EgressBlocked); len(blocked) == 0 || blocked[0].Code != "machine_policy" {
		t.Errorf("the log has %+v", blocked)
	}

	// A denied address is closed by any name.
	w.Policy(v1 + "ceilings: {network: {deny: [" + w.Addr("www.example.test").String() + "]}}\n")
	reaches("api.example.test", "--network", "all")
	w.fetch("www.example.test", "--network", "all").Want(t, 1, "ceilings.network.deny")
}

func TestALoginStaysUnderTheCeiling(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	var asked atomic.Int32
	w.HTTPS("auth.other.test:443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { asked.Add(1); http.NotFound(w, r) }))
	w.HTTPS("mcp.example.test:443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "oauth-protected-resource") {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"resource":"https://mcp.example.test/mcp","authorization_servers":["https://auth.other.test"]}`)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	w.Config("servers: {far: {url: 'https://mcp.example.test/mcp'}}\n")
	w.Policy(v1 + "ceilings: {network: {allow: [mcp.example.test]}}\n")
	if w.Run("login", "far", "--no-browser").Want(t, 1, "auth.other.test", "ceilings.network.allow"); asked.Load() > 0 {
		t.Error("the authorization server was reached")
	}
	w.Policy(v1 + "ceilings: {network: {allow: [mcp.example.test, auth.other.test]}}\n")
	if w.Run("login", "far", "--no-browser"); asked.Load() == 0 {
		t.Error("the authorization server is allowed, and was not reached")
	}
}

func TestThePublicPackagesAreBound(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	testbed.Must(t, errors.Join(os.Setenv("BULKHEAD_HOME", w.Bulkhead), os.Setenv("PATH", "/usr/bin:/bin")))
	w.site("api.example.test", "www.example.test")
	records := w.collector("audit.example.test")
	w.Policy(v1 + "ceilings: {network: {allow: [api.example.test]}, filesystem: {read: []}}\n" +
		"ca: ca.pem\naudit: {endpoint: 'https://audit.example.test', protocol: http/json}\n")
	w.giveCA()

	ctx := context.Background()
	if _, err := sandbox.New(ctx, sandbox.Manifest{Read: []string{w.Dir}}); err == nil || !strings.Contains(err.Error(), "ceilings.filesystem.read") {
		t.Errorf("a grant beyond the policy gave %v", err)
	}
	box, err := sandbox.New(ctx, sandbox.Manifest{Name: "embedded"})
	testbed.Must(t, err)
	if err := box.SetNetwork(sandbox.Network{Allow: []string{"www.example.test"}}); err == nil || !strings.Contains(err.Error(), "ceilings.network.allow") {
		t.Errorf("a rule beyond the policy gave %v", err)
	}
	testbed.Must(t, box.SetNetwork(sandbox.Network{Allow: []string{"api.example.test"}}))
	testbed.Eventually(t, "the collector has the sandbox's records", func() bool { return strings.Contains(records(), "embedded") })
	testbed.Must(t, box.Close())

	var denied atomic.Pointer[egress.Denial]
	proxy, err := egress.Start(egress.Config{Allow: func(context.Context, egress.Target) (bool, error) { return true, nil }, OnDeny: denied.Store})
	testbed.Must(t, err)
	defer proxy.Close()
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy.URL())}}
	for host, allowed := range map[string]bool{"api.example.test": true, "www.example.test": false} {
		resp, err := client.Get("https://" + host)
		if err == nil {
			resp.Body.Close()
		}
		if (err == nil) != allowed {
			t.Errorf("%s gave %v", host, err)
		}
	}
	if d := denied.Load(); d == nil || d.Code != "machine_policy" {
		t.Errorf("the denial is %+v", d)
	}
}
