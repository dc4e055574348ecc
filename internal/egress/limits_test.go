package egress

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWhatAServerHasUnderWayIsBounded(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		n.HTTP("a.test:80", &witness{})
		n.TXT("a.test", "text")
		get := func(r *rig) bool { return send(r.client(false), "GET http://a.test/").body == "ok" }
		for _, c := range []struct {
			limit *limit
			most  int
			rule  string
			works func(*rig) bool
		}{
			{connections, 1024, "allow a.test", get},
			{requests, 1024, "allow http://a.test/", get},
			{lookups, 32, "allow a.test", func(r *rig) bool {
				records, _ := r.resolver.LookupTXT(t.Context(), "a.test.")
				return len(records) == 1
			}},
			{addressLookups, 256, "mode direct", func(r *rig) bool {
				addrs, _ := r.resolver.LookupNetIP(t.Context(), "ip4", "a.test.")
				return len(addrs) == 1
			}},
		} {
			testbed.Limit(t, c.most, fmt.Sprint(c.most, " ", c.limit.what, " open already"), func(n int) error {
				r := start(t, c.rule)
				for range n - 1 {
					_, leave, err := r.enter(c.limit, "other")
					testbed.Must(t, err)
					defer leave()
				}
				if c.works(r) {
					return nil
				}
				return errors.New(r.reported())
			})
		}
	})
}

func TestTheNamesInOneTunnelAreBounded(t *testing.T) {
	r := start(t, "mode all")
	// Nothing is dialled.
	tun := &tunnel{g: r.Gate, target: rule.TargetOf(netip.MustParseAddrPort("203.0.113.7:443"))}
	claim := func(n int) error { return tun.claim(fmt.Sprint("n", n, ".test")) }
	for n := range 15 {
		testbed.Must(t, claim(n))
	}
	testbed.Limit(t, 16, "at most 16 hosts", claim)
}

func TestAnInspectedHeadIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := New(Config{Manifest: withRules("allow http://a.test/open"), Audit: inert{}, Dirs: dirs.Under(t.TempDir(), ""), Calls: &inflight.Set{}, Notify: func(string) {}})
		testbed.Must(t, err)
		defer g.Close()
		target, err := rule.ParseTarget("a.test:80", 0)
		testbed.Must(t, err)
		p := testbed.NewPipes()
		inspect := func(sent string) net.Conn {
			client := p.Send(t, sent)
			conn, _ := p.Accept()
			go g.inspect(t.Context(), conn, target)
			return client
		}
		// The path is refused, so nothing is dialled.
		const head = "GET /closed HTTP/1.1\r\nHost: a.test\r\nPad: "
		for what, sent := range map[string]string{"an unfinished handshake": "\x16\x03\x01", "an unfinished head": head} {
			testbed.Lasts(t, what, 2*time.Minute, func() { _, _ = io.Copy(io.Discard, inspect(sent)) })
		}
		// net/http allows itself a buffer or two beyond the limit.
		for size, want := range map[int]string{256 << 10: "403 ", 268 << 10: "431 "} {
			if err := testbed.Status(inspect(head + strings.Repeat("x", size-len(head)-4) + "\r\n\r\n")); !strings.HasPrefix(fmt.Sprint(err), want) {
				t.Errorf("a head of %d bytes: %v, want %s", size, err, want)
			}
		}
		time.Sleep(time.Minute) // net/http lingers after a 431
	})
}
