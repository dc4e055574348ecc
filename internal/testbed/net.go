package testbed

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// OwnAddr is the address of the machine that an isolated test runs on.
const OwnAddr = "192.0.2.1"

// Net is a small internet with no route out. Test hosts live across a link, at
// addresses in 203.0.113.0/24, 2001:db8::/64 and, to be inward, 10.99.0.0/24.
type Net struct {
	t testing.TB
	// CA signs the test hosts' certificates. The test process trusts it, through SSL_CERT_FILE.
	CA *CA
	// IPv6 is set if the kernel has it.
	IPv6 bool
	// Backend is set by OnEachBackend.
	Backend Backend
	use     func(*User)
	ownEtc  bool
	// far runs a function in the test hosts' network namespace, with addr assigned there.
	far func(addr netip.Addr, do func() error) error

	mu      sync.Mutex
	last    netip.Addr
	zone    map[string]*records
	queries []string
}

// Isolate runs the calling test again, alone, in fresh user, network and mount
// namespaces; that needs no root. There it returns the network. In the first
// process it returns nil, once the second has ended:
//
//	testbed.Binary(t) // and NPM: whatever needs the real network comes first
//	n := testbed.Isolate(t)
//	if n == nil {
//		return
//	}
//	n.HTTPS("api.example.test:443", handler)
func Isolate(t *testing.T) *Net {
	t.Helper()
	if os.Getenv(isolatedVariable) != t.Name() {
		rerun(t)
		return nil
	}
	n := &Net{t: t, CA: NewCA(t), last: netip.MustParseAddr("203.0.113.100"), zone: map[string]*records{}}
	Must(t, os.Setenv("SSL_CERT_FILE", n.CA.File))
	n.connect()
	const server = "203.0.113.53"
	for name, content := range map[string]string{
		"hosts": "127.0.0.1 localhost\n::1 localhost\n", "resolv.conf": "nameserver " + server + "\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	} {
		if _, err := os.Stat("/etc/" + name); err == nil {
			Must(t, cover("/etc/"+name, WriteFile(t, filepath.Join(t.TempDir(), name), content)))
		}
	}
	n.serveDNS(netip.MustParseAddr(server))
	return n
}

const (
	isolatedVariable = "BULKHEAD_TEST_ISOLATED"
	builtVariable    = "BULKHEAD_TEST_BUILT"
)

// An isolated test needn't build again what its first process did, nor any test what the Makefile did.
func init() {
	for _, pkg := range strings.Fields(os.Getenv(builtVariable)) {
		built.Store(pkg, true)
	}
}

// User is NewUser on a machine that trusts the test CA.
func (n *Net) User(t testing.TB) *User {
	u := NewUser(t)
	u.Env = append(u.Env, "SSL_CERT_FILE="+n.CA.File, "NODE_EXTRA_CA_CERTS="+n.CA.File)
	if n.use != nil {
		n.use(u)
	}
	return u
}

// Listen opens host:port on a test host. A name that has no address yet gets an outside one.
func (n *Net) Listen(address string) net.Listener {
	n.t.Helper()
	host, port, err := net.SplitHostPort(address)
	Must(n.t, err)
	addr, err := netip.ParseAddr(host)
	if err != nil {
		addr = n.Addr(host)
	}
	var ln net.Listener
	listen := func() (err error) {
		ln, err = net.Listen("tcp", net.JoinHostPort(addr.String(), port))
		return err
	}
	if addr.IsLoopback() || addr.String() == OwnAddr {
		Must(n.t, listen())
	} else {
		Must(n.t, n.far(addr, listen))
	}
	n.t.Cleanup(func() { ln.Close() })
	return ln
}

// TCP serves each connection to address with handle, and then closes it.
func (n *Net) TCP(address string, handle func(net.Conn)) {
	n.t.Helper()
	ln := n.Listen(address)
	go func() {
		for {
			conn, err := ln.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
}

// HTTP serves HTTP/1.1 and HTTP/2 without TLS at address.
func (n *Net) HTTP(address string, handler http.Handler) {
	n.t.Helper()
	n.serve(n.Listen(address), handler)
}

// HTTPS serves HTTP/2 and HTTP/1.1 at address, or the protocols given, with a certificate for its host.
func (n *Net) HTTPS(address string, handler http.Handler, protocols ...string) {
	n.t.Helper()
	host, _, _ := net.SplitHostPort(address)
	if protocols == nil {
		protocols = []string{"h2", "http/1.1"}
	}
	config := &tls.Config{Certificates: []tls.Certificate{n.CA.Certificate(host)}, NextProtos: protocols}
	n.serve(tls.NewListener(n.Listen(address), config), handler)
}

func (n *Net) serve(ln net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	n.t.Cleanup(func() { server.Close() })
	go func() { _ = server.Serve(ln) }()
}
