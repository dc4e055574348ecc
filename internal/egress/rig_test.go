package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
	"github.com/bulkhead/bulkhead/internal/splice"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const token = "ghp_Canary/0123+456789abcdefghijklmnopqr"

// isolated runs a test among test hosts, with no route out.
func isolated(t *testing.T, test func(n *testbed.Net)) {
	t.Helper()
	if n := testbed.Isolate(t); n != nil {
		test(n)
	}
}

// withRules builds a manifest from entries such as "allow x", "deny x", "private x", "mode x" and "secret HOST".
func withRules(entries ...string) *manifest.Manifest {
	m := &manifest.Manifest{Name: "s", Network: manifest.Network{Mode: manifest.Allowlist}, Secrets: map[string]manifest.Secret{}}
	lists := map[string]*[]string{"allow": &m.Network.Allow, "deny": &m.Network.Deny, "private": &m.Network.Private}
	for _, entry := range entries {
		switch kind, value, _ := strings.Cut(entry, " "); kind {
		case "mode":
			m.Network.Mode = manifest.Mode(value)
		case "secret":
			m.Secrets["T"] = manifest.Secret{From: manifest.Source{Kind: manifest.FromEnv, Ref: "T"}, Hosts: strings.Split(value, ",")}
		default:
			*lists[kind] = append(*lists[kind], value)
		}
	}
	return m
}

// rig is a gate, and real sockets that stand for a sandbox's.
type rig struct {
	*Gate
	t           *testing.T
	placeholder string
	resolver    *net.Resolver
	roots       *x509.CertPool
	calls       inflight.Set

	state   sync.Mutex
	records []audit.Record
	told    []string
	broken  bool
}

func start(t *testing.T, entries ...string) *rig { return startWith(t, withRules(entries...)) }

func startWith(t *testing.T, m *manifest.Manifest) *rig {
	t.Helper()
	t.Setenv("T", token)
	r := &rig{t: t, roots: x509.NewCertPool()}
	d := dirs.Under(t.TempDir(), "")
	secrets, err := secret.Resolve(t.Context(), d, m.Secrets)
	testbed.Must(t, err)
	r.Gate, err = New(Config{Manifest: m, Secrets: secrets, Audit: r, Dirs: d, Calls: &r.calls, Filtered: m.Network.Mode == manifest.Direct, Notify: func(message string) {
		r.state.Lock()
		defer r.state.Unlock()
		r.told = append(r.told, message)
	}})
	testbed.Must(t, err)
	supplies := r.Supplies("/ca")
	r.placeholder = supplies.Placeholders["T"]
	r.roots.AppendCertsFromPEM([]byte(supplies.Files[supplies.Trust["SSL_CERT_FILE"]]))

	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	testbed.Must(t, err)
	go r.ServeDNS(udp)
	r.resolver = &net.Resolver{PreferGo: true, Dial: func(_ context.Context, network, _ string) (net.Conn, error) {
		if network == "tcp" {
			return r.capture(netip.AddrPortFrom(r.Resolver(), 53))
		}
		return net.Dial("udp", udp.LocalAddr().String())
	}}
	t.Cleanup(func() {
		udp.Close()
		r.Close()
		if reported := r.reported(); strings.Contains(reported, token[4:10]) {
			t.Errorf("the token is in what was reported:\n%s", reported)
		}
	})
	return r
}

func (r *rig) Record(record audit.Record) error {
	r.state.Lock()
	defer r.state.Unlock()
	if r.broken {
		return errors.New("the disk is full")
	}
	r.records = append(r.records, record)
	return nil
}

func (r *rig) reported() string {
	r.state.Lock()
	defer r.state.Unlock()
	return fmt.Sprintf("%+v\n%s", r.records, strings.Join(r.told, "\n"))
}

func (r *rig) has(event audit.Event, code string) bool {
	r.state.Lock()
	defer r.state.Unlock()
	return slices.ContainsFunc(r.records, func(rec audit.Record) bool { return rec.Event == event && rec.Code == code })
}

// wantBlocked checks the latest refusal after a mark.
func (r *rig) wantBlocked(since Mark, code string) {
	r.t.Helper()
	denials := r.DenialsSince(since)
	if len(denials) == 0 || denials[len(denials)-1].Code != code || !r.has(audit.EgressBlocked, code) {
		r.t.Fatalf("want a refusal with code %s, got %+v\n%s", code, denials, r.reported())
	}
}

// capture hands the gate a connection that was aimed at dst.
func (r *rig) capture(dst netip.AddrPort) (net.Conn, error) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer ln.Close()
	client, err := net.Dial("tcp", ln.Addr().String())
	if err != nil {
		return nil, err
	}
	server, err := ln.Accept()
	if err != nil {
		return nil, err
	}
	go r.ServeConn(server, dst)
	r.t.Cleanup(func() { client.Close() })
	return client, client.SetDeadline(time.Now().Add(30 * time.Second))
}

func (r *rig) dialContext(ctx context.Context, _, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	addrs, err := r.resolver.LookupHost(ctx, host)
	if err != nil {
		return nil, err
	}
	return r.capture(netip.MustParseAddrPort(net.JoinHostPort(addrs[0], port)))
}

func (r *rig) dial(address string) net.Conn {
	r.t.Helper()
	conn, err := r.dialContext(r.t.Context(), "tcp", address)
	testbed.Must(r.t, err)
	return conn
}

func (r *rig) dialTLS(address, name string) *tls.Conn {
	return tls.Client(r.dial(address), &tls.Config{ServerName: name, RootCAs: r.roots})
}

// client speaks HTTP/2 where it can, or else HTTP/1.1 alone.
func (r *rig) client(h2 bool) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext: r.dialContext, TLSClientConfig: &tls.Config{RootCAs: r.roots}, ForceAttemptHTTP2: h2, DisableCompression: true,
	}}
}

// reply is a response read to its end. A failure has status zero, and its text as the body.
type reply struct {
	status  int
	body    string
	header  http.Header
	trailer http.Header
}

// send takes "METHOD URL" and pairs of header names and values.
func send(c *http.Client, request string, header ...string) reply {
	method, url, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, url, nil)
	if err != nil {
		return reply{body: err.Error()}
	}
	for pair := range slices.Chunk(header, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	resp, err := c.Do(req)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return reply{body: string(body) + err.Error(), header: resp.Header}
	}
	return reply{resp.StatusCode, string(body), resp.Header, resp.Trailer}
}

func (r reply) want(t *testing.T, status int, text string) reply {
	t.Helper()
	if r.status != status || !strings.Contains(r.body, text) || strings.Contains(strings.ToLower(fmt.Sprint(r)), "canary") {
		t.Fatalf("want %d with %q and no token, got %.600q", status, text, fmt.Sprintf("%+v", r))
	}
	return r
}

// witness answers "ok", and keeps the requests that it got.
type witness struct {
	mu   sync.Mutex
	seen []*http.Request
}

func (w *witness) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen = append(w.seen, r.Clone(context.Background()))
	fmt.Fprint(out, "ok")
}

func (w *witness) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.seen)
}

func (w *witness) last() *http.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen[len(w.seen)-1]
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

// echoes reports whether conn carries text there and back.
func echoes(conn net.Conn, text string) bool {
	_, _ = io.WriteString(conn, text)
	got := make([]byte, len(text))
	_, err := io.ReadFull(conn, got)
	return err == nil && string(got) == text
}

// exchange sends text, half-closes, and returns all that comes back.
func exchange(conn net.Conn, text string) string {
	_, _ = io.WriteString(conn, text)
	splice.CloseWrite(conn)
	got, _ := io.ReadAll(conn)
	return string(got)
}
