package egress

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/egress/journal"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/splice"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestATunnelCarriesAnyProtocol(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		n.TCP("a.test:7", echo)
		n.TCP("a.test:25", func(conn net.Conn) {
			fmt.Fprintln(conn, "220 ready")
			got, _ := io.ReadAll(conn)
			fmt.Fprint(conn, len(got))
		})
		r := start(t, "allow a.test")
		if conn := r.dial("a.test:7"); !echoes(conn, "hello") || !echoes(conn, " there\n") || !echoes(conn, "\x00") {
			t.Error("short writes stall")
		}
		conn := r.dial("a.test:25")
		if line, _ := bufio.NewReader(conn).ReadString('\n'); line != "220 ready\n" {
			t.Errorf("greeting: %q", line)
		}
		if got := exchange(conn, strings.Repeat("\x01", 3<<20)); got != fmt.Sprint(3<<20) {
			t.Errorf("after a half-close: %q", got)
		}
		if echoes(r.dial("a.test:9"), "x") || !strings.Contains(r.reported(), "can't reach a.test:9") {
			t.Errorf("a closed port: %s", r.reported())
		}
	})
}

func TestAddressesAreScreenedAtEachConnection(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		for _, addr := range []string{"203.0.113.7", "10.99.0.7", "127.0.0.1", testbed.OwnAddr} {
			n.TCP(addr+":7", func(conn net.Conn) { fmt.Fprint(conn, addr) })
		}
		r, private := start(t, "allow a.test:7"), start(t, "allow a.test:7", "private a.test")
		n.Name("a.test", "10.99.0.7", "203.0.113.7")
		if got := exchange(r.dial("a.test:7"), ""); got != "203.0.113.7" {
			t.Errorf("of two addresses it reached %q", got)
		}
		for _, inward := range []string{"10.99.0.7", "127.0.0.1", testbed.OwnAddr} {
			n.Name("a.test", inward)
			mark := r.Mark()
			if got := exchange(r.dial("a.test:7"), ""); got != "" {
				t.Errorf("it reached %s", got)
			}
			r.wantBlocked(mark, rule.CodeInward)
			if got := exchange(private.dial("a.test:7"), ""); got != inward {
				t.Errorf("listed as private, it reached %q", got)
			}
		}
		all := start(t, "mode all")
		if exchange(all.dial(testbed.OwnAddr+":7"), "") != "" || exchange(all.dial("203.0.113.7:7"), "") == "" {
			t.Error("all means every outside address, and not the machine's own")
		}
	})
}

func TestEitherFamilyWillDo(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		// This network has no route to the first address.
		n.Name("a.test", "2001:db8:1::1", "203.0.113.7")
		n.TCP("203.0.113.7:7", echo)
		r := start(t, "allow *.a.test", "allow localhost:7")
		if !echoes(r.dial("a.test:7"), "x") {
			t.Errorf("without IPv6: %s", r.reported())
		}
		if n.IPv6 {
			n.Name("six.a.test", "2001:db8::7")
			n.TCP("six.a.test:7", echo)
			n.TCP("[::1]:7", echo)
			if !echoes(r.dial("six.a.test:7"), "x") || !echoes(r.dial("127.0.0.1:7"), "x") {
				t.Errorf("with IPv6 alone: %s", r.reported())
			}
		}
	})
}

func TestATunnelCantNameAnotherHost(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site := &witness{}
		n.HTTPS("a.test:443", site)
		n.HTTP("a.test:80", site)
		addr := n.Addr("a.test").String()
		r := start(t, "allow a.test", "allow "+addr)
		for _, via := range []string{"a.test", addr} {
			testbed.Must(t, r.dialTLS(via+":443", "a.test").Handshake())
			mark := r.Mark()
			if err := r.dialTLS(via+":443", "b.test").Handshake(); err == nil || strings.Contains(err.Error(), "certificate") {
				t.Errorf("the ClientHello got through: %v", err)
			}
			r.wantBlocked(mark, rule.CodeHostMismatch)
		}
		client, mark := r.client(false), r.Mark()
		send(client, "GET http://a.test/").want(t, http.StatusOK, "ok")
		send(client, "GET http://a.test/", "Host", "b.test").want(t, 0, "")
		if r.wantBlocked(mark, rule.CodeHostMismatch); site.count() != 1 {
			t.Error("a second request on the connection got through")
		}
	})
}

func TestOnlyAllowedNamesAreLookedUpOutside(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		long := strings.Repeat("x", 255)
		for _, name := range []string{"db.a.test", "db.b.test"} {
			n.SRV("_mongodb._tcp."+name, "node."+name, 27017)
			n.TXT(name, long, long, "end")
		}
		r := start(t, "allow db.a.test:27017")
		if _, err := r.resolver.LookupHost(t.Context(), "db.a.test"); err != nil || n.Asked("db.a.test") {
			t.Errorf("an address is made up, with no query outside: %v", err)
		}
		_, srv, err := r.resolver.LookupSRV(t.Context(), "mongodb", "tcp", "db.a.test")
		if err != nil || len(srv) != 1 || srv[0].Target != "node.db.a.test." || srv[0].Port != 27017 {
			t.Errorf("SRV: %v, %v", srv, err)
		}
		if txt, err := r.resolver.LookupTXT(t.Context(), "db.a.test"); err != nil || len(txt) != 1 || txt[0] != long+long+"end" {
			t.Errorf("TXT: %v, %v", txt, err)
		}
		if !strings.Contains(r.reported(), "Target:_mongodb._tcp.db.a.test Code:allowed") {
			t.Errorf("not on record: %s", r.reported())
		}
		_, _, srvErr := r.resolver.LookupSRV(t.Context(), "mongodb", "tcp", "db.b.test")
		_, txtErr := r.resolver.LookupTXT(t.Context(), "db.b.test")
		_, hostErr := r.resolver.LookupHost(t.Context(), "data.db.a.test")
		if srvErr == nil || txtErr == nil || hostErr == nil || n.Asked("b.test") || n.Asked("data") {
			t.Errorf("denied names: %v, %v, %v", srvErr, txtErr, hostErr)
		}
		r.wantBlocked(0, rule.CodeNotAllowed)

		query := "\x00\x1b" + "id\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00" + "\x02db\x01a\x04test\x00" + "\x00\x01\x00\x01"
		if got := exchange(r.dial(r.Resolver().String()+":53"), "\x00\x03bad"+query); !strings.HasSuffix(got, "\xc6\x12\x01\x00") {
			t.Errorf("over TCP, after a malformed query: %q", got)
		}
	})
}

func TestAReusedAddressLosesItsOldName(t *testing.T) {
	var table names
	host := func(i int) rule.Host {
		h, _ := rule.ParseHost(fmt.Sprint("n", i, ".test"))
		return h
	}
	for i := range maxNames + 2 {
		if addr := table.addr(host(i)); table.target(netip.AddrPortFrom(addr, 1)).Host != host(i) {
			t.Fatalf("%s doesn't lead back to %s", addr, host(i))
		}
	}
	if _, kept := table.index[host(0)]; kept || len(table.index) != maxNames {
		t.Errorf("%d names are kept", len(table.index))
	}
}

func TestNothingLeavesOffTheRecord(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site := &witness{}
		n.HTTPS("a.test:443", site)
		n.TCP("b.test:7", echo)
		r := start(t, "secret a.test", "allow *.b.test")
		setBroken := func(broken bool) {
			r.state.Lock()
			defer r.state.Unlock()
			r.broken = broken
		}
		client := r.client(true)
		send(client, "GET https://a.test/").want(t, http.StatusOK, "ok")
		setBroken(true)
		send(client, "GET https://a.test/", "X-Api-Key", r.placeholder).want(t, http.StatusForbidden, "audit log")
		if echoes(r.dial("b.test:7"), "x") || echoes(r.dial("data.b.test:7"), "x") || n.Asked("data") || site.count() != 1 {
			t.Error("something left")
		}
		if denials := r.DenialsSince(0); denials[0].Code != journal.CodeNoAudit {
			t.Errorf("%+v", denials)
		}
		if setBroken(false); !echoes(r.dial("b.test:7"), "x") {
			t.Error("it doesn't recover")
		}
	})
}

func TestBulkheadsOwnListenersStayClosed(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		r := start(t, "allow localhost:1-65535", "allow a.test:8080", "private a.test", "allow "+testbed.OwnAddr)
		n.Name("a.test", "127.0.0.1")
		ln, err := listeners.Listen(r.config.Dirs, ":8080")
		testbed.Must(t, err)
		for _, address := range []string{"127.0.0.1:8080", "a.test:8080", testbed.OwnAddr + ":8080"} {
			mark := r.Mark()
			exchange(r.dial(address), "")
			r.wantBlocked(mark, rule.CodeOwnListener)
		}
		ln.Close()
		if n.TCP("127.0.0.1:8080", echo); !echoes(r.dial("a.test:8080"), "x") {
			t.Error("the port stays closed for another program")
		}
	})
}

func TestOneServersConnectionsAreBounded(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		n.TCP("203.0.113.7:7", func(conn net.Conn) { _, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}) })
		connections.max = 20
		greedy, other := start(t, "mode all"), start(t, "mode all")
		var held net.Conn
		for i := range connections.max {
			if held = greedy.dial("203.0.113.7:7"); !echoes(held, "x") {
				t.Fatalf("connection %d failed", i)
			}
		}
		if echoes(greedy.dial("203.0.113.7:7"), "x") || !greedy.has(audit.LimitHit, CodeTooMany) || !echoes(other.dial("203.0.113.7:7"), "x") {
			t.Errorf("past the limit: %s", greedy.reported())
		}
		held.Close()
		testbed.Eventually(t, "a place is free", func() bool { return echoes(greedy.dial("203.0.113.7:7"), "x") })
	})
}

func TestAHintAboutLoopbackIsTaughtUnlessThePortIsGranted(t *testing.T) {
	r := start(t, "allow 127.0.0.1:5432")
	for _, dst := range []string{"[::1]:5432", "203.0.113.1:80", "127.0.0.1:0", "127.0.0.1:6379", "[::1]:6379"} {
		r.Refused(netip.MustParseAddrPort(dst))
	}
	if d := r.DenialsSince(0); len(d) != 1 || d[0].Code != CodeOwnLoopback || !strings.Contains(d[0].Remedy, "--allow localhost:6379") {
		t.Errorf("%+v", d)
	}
}

func TestATunnelEndsWithItsClientThoughTheUpstreamStaysSilent(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		halfOpenCheck = time.Millisecond
		heard := make(chan struct{})
		n.TCP("a.test:7", func(conn net.Conn) {
			_, _ = io.Copy(io.Discard, conn)
			close(heard)
			<-t.Context().Done()
		})
		r := start(t, "allow a.test")
		open := func() int {
			r.mu.Lock()
			defer r.mu.Unlock()
			return r.load[connections]
		}
		conn := r.dial("a.test:7")
		splice.CloseWrite(conn)
		<-heard
		if time.Sleep(20 * halfOpenCheck); open() != 1 {
			t.Fatal("a half-close ended the tunnel")
		}
		splice.Reset(conn)
		testbed.Eventually(t, "its place is free", func() bool { return open() == 0 })
	})
}
