// Package network tests egress through the real binary, against test hosts in
// the tests' own namespaces.
package network

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestMain(m *testing.M) {
	m.Run()
	testbed.StopEngines()
}

func isolate(t *testing.T) *testbed.Net {
	testbed.Binary(t)
	return testbed.Isolate(t)
}

// site answers with its name, and counts its requests.
type site struct {
	name string
	hits atomic.Int32
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.hits.Add(1)
	fmt.Fprintf(w, "hello from %s to %s %s", s.name, r.Method, r.URL.Path)
}

// fetch is a command that prints what is at a URL, and fails if it gets no answer.
// Node's first fetch never settles if its connection is reset while the parser loads, and Node then just ends.
func fetch(url string) []string {
	return []string{"node", "-e", `process.exitCode = 1; fetch(process.argv[1]).then(r => r.text()).then(text => { console.log(text); process.exitCode = 0 })`, url}
}

func confined(u *testbed.User, grants string, command ...string) testbed.Result {
	return u.Run(slices.Concat([]string{"exec"}, strings.Fields(grants), []string{"--"}, command)...)
}

func wantRecord(t *testing.T, u *testbed.User, event audit.Event, target, code string) audit.Entry {
	t.Helper()
	entries := u.Audit(event)
	for _, e := range entries {
		if e.Target == target && e.Code == code {
			return e
		}
	}
	t.Fatalf("no %s of %s with code %s in %+v", event, target, code, entries)
	return audit.Entry{}
}

func TestAClientWithNoProxySettingsReachesOnlyWhatIsAllowed(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		api, other := &site{name: "api"}, &site{name: "other"}
		n.HTTPS("api.example.test:443", api)
		n.HTTPS("api.example.test:8443", other)
		n.HTTPS("other.example.test:443", other)
		n.HTTP("203.0.113.9:80", other)
		u := n.User(t)
		const grants = "--allow api.example.test:443"

		confined(u, grants, fetch("https://api.example.test/x")...).Want(t, 0, "hello from api to GET /x")
		wantRecord(t, u, audit.EgressAllowed, "api.example.test:443", "allowed")
		if env := confined(u, grants, "env").Want(t, 0).Stdout; strings.Contains(strings.ToLower(env), "_proxy") {
			t.Errorf("a proxy variable is set:\n%s", env)
		}

		confined(u, grants, fetch("https://other.example.test")...).Want(t, 1, "ENOTFOUND",
			"blocked other.example.test: not on this server's allowlist\n  to allow it: add --allow other.example.test:443 to the command line")
		if e := wantRecord(t, u, audit.EgressBlocked, "other.example.test", "not_allowed"); !strings.Contains(e.Remedy, "--allow other.example.test:443") {
			t.Errorf("remedy: %q", e.Remedy)
		}
		if otherPort := confined(u, grants, fetch("https://api.example.test:8443")...).Want(t, 1); !n.Backend.OwnKernel {
			otherPort.Want(t, 1, "--allow api.example.test:8443")
		}
		if byAddress := confined(u, grants, fetch("http://203.0.113.9")...).Want(t, 1); !n.Backend.OwnKernel {
			byAddress.Want(t, 1, "--allow 203.0.113.9:80")
		}
		confined(u, "", fetch("https://other.example.test")...).Want(t, 1, "this server has no network")
		if other.hits.Load() != 0 || n.Asked("other.example.test") {
			t.Fatalf("what was denied had %d requests, or its name was looked up", other.hits.Load())
		}
		confined(u, "--network all", fetch("https://other.example.test")...).Want(t, 0, "hello from other")
		byAddress := fetch("http://203.0.113.9")
		if n.Backend.OwnKernel {
			byAddress = []string{"curl", "-sS", "-x", "proxy.bulkhead.internal:3128", "http://203.0.113.9"}
		}
		confined(u, "--allow 203.0.113.9:80", byAddress...).Want(t, 0, "hello from other")
	})
}

func TestLoopbackPortsLeadToTheHostOnlyWhenGranted(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		greet := func(conn net.Conn) { _, _ = io.WriteString(conn, "220 the server speaks first\n") }
		n.TCP("127.0.0.1:2525", greet)
		n.TCP("127.0.0.1:2526", greet)
		listen := func(host, port string) []string {
			return []string{"node", "-e", `net.connect(process.argv[2], process.argv[1]).pipe(process.stdout)`, host, port}
		}
		u := n.User(t)
		confined(u, "--allow localhost:2525", listen("localhost", "2525")...).Want(t, 0, "220 the server speaks first")
		confined(u, "--allow localhost:2525", listen("localhost", "2526")...).Want(t, 1, "ECONNREFUSED")
		confined(u, "--network all", listen("127.0.0.1", "2525")...).Want(t, 1, "ECONNREFUSED")
		if n.IPv6 {
			n.TCP("[::1]:2527", greet)
			confined(u, "--allow localhost:2525-2527", listen("127.0.0.1", "2527")...).Want(t, 0, "220")
		}
	})
}

func TestTheProxyInsideFollowsTheSameRules(t *testing.T) {
	testbed.Tool(t, "curl")
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		n.HTTPS("api.example.test:443", &site{name: "api"})
		n.HTTP("api.example.test:80", &site{name: "api"})
		u := n.User(t)
		via := func(url string) testbed.Result {
			return confined(u, "--allow api.example.test", "curl", "-sS", "-x", "http://proxy.bulkhead.internal:3128", url)
		}
		via("https://api.example.test").Want(t, 0, "hello from api")
		via("http://api.example.test").Want(t, 0, "hello from api")
		via("http://other.example.test").Want(t, 0, "blocked other.example.test:80")
		via("https://other.example.test").Want(t, 56, "403")
	})
}

func TestWhatACommandWritesAsItEndsIsDelivered(t *testing.T) {
	bash := testbed.Tool(t, "bash")
	n := isolate(t)
	if n == nil {
		return
	}
	var received atomic.Int64
	n.TCP("sink.example.test:9", func(conn net.Conn) {
		time.Sleep(200 * time.Millisecond)
		size, _ := io.Copy(io.Discard, conn)
		received.Store(size)
	})
	confined(n.User(t), "--allow sink.example.test:9", bash, "-c", "head -c 2000000 /dev/zero >/dev/tcp/sink.example.test/9").Want(t, 0)
	testbed.Eventually(t, "the connection has ended", func() bool { return received.Load() > 0 })
	if received.Load() != 2000000 {
		t.Errorf("%d bytes arrived", received.Load())
	}
}
