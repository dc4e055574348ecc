package egress

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/splice"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Codes of refusals of what a client asks of the proxy.
const (
	codeBadTarget = "bad_target"
	codeNoToken   = "token_required"
)

// ListenProxy opens a listener for ServeProxy. It refuses any address but loopback.
func ListenProxy(d dirs.Dirs, address string) (net.Listener, error) {
	if !strings.Contains(address, ":") && strings.Trim(address, "0123456789") == "" {
		address = ":" + address
	}
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fault.Usage("%q is not an address to listen on", address).Fix("write it as in 127.0.0.1:3128")
	}
	if name == "" || strings.EqualFold(name, "localhost") {
		name = "127.0.0.1"
	}
	host, _ := rule.ParseHost(name)
	if addr, ok := host.Addr(); !ok || !addr.IsLoopback() {
		return nil, fault.Usage("the proxy listens on loopback only, and %q is not that", name).Fix("use 127.0.0.1:%s", port)
	}
	ln, err := listeners.Listen(d, net.JoinHostPort(host.String(), port))
	if err != nil {
		return nil, fault.Usage("%w", err).Fix("choose another port, or 0 for any free one")
	}
	return ln, nil
}

// ServeProxy runs the explicit proxy on ln until the gate or ln is closed.
// Clients must show the token, which may be empty only if no secret is brokered.
func (g *Gate) ServeProxy(ln net.Listener, token string) error {
	defer ln.Close()
	if token == "" && len(g.broker.Placeholders()) > 0 {
		return errors.New("a proxy that holds secrets needs a token")
	}
	defer context.AfterFunc(g.ctx, func() { ln.Close() })()
	for {
		conn, err := ln.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, until some connection ends
			continue
		}
		ctx, leave, err := g.enter(connections, ln.Addr().String())
		if err != nil {
			splice.Reset(conn)
			continue
		}
		go func() {
			defer leave()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			g.serveProxyConn(ctx, conn, ln.Addr().String(), token)
		}()
	}
}

// serveProxyConn puts what names no target on record under the proxy's own address, so that a flood of it is one kind.
func (g *Gate) serveProxyConn(ctx context.Context, conn net.Conn, self, token string) {
	noted, closed := noteClose(conn)
	server := newServer(ctx, func(w http.ResponseWriter, r *http.Request) {
		if token != "" && !showsToken(r, token) {
			v := rule.Block(self, codeNoToken, "this proxy needs its token, as the password in the proxy's URL")
			v.Remedy = "give the client the proxy's whole URL"
			w.Header().Set("Proxy-Authenticate", `Basic realm="bulkhead"`)
			refuse(w, g.turnAway(v))
			return
		}
		t, secure, err := proxyTarget(r)
		switch {
		case err != nil:
			refuse(w, g.turnAway(badTarget(self, err.Error())))
		case g.isSelf(t):
			refuse(w, g.block(rule.OwnListener(t)))
		case r.Method == http.MethodConnect:
			g.connect(ctx, w, conn, t)
		default:
			g.forward(w, r, t, secure)
		}
	})
	server.Protocols.SetUnencryptedHTTP2(false)
	if !serveOne(server, noted, closed) && ctx.Err() == nil {
		_ = g.turnAway(badTarget(self, "it is not an HTTP request"))
	}
}

// turnAway reports a request that no rule was asked about. It is nothing to learn from, or to count as a denial.
func (g *Gate) turnAway(v rule.Verdict) error {
	g.journal.Blocked(v)
	return v.Err()
}

func badTarget(at, why string) rule.Verdict {
	v := rule.Block(at, codeBadTarget, "bad target: %s", why)
	v.Remedy = "ask for an http or https URL, or CONNECT to host:port"
	return v
}

func showsToken(r *http.Request, token string) bool {
	scheme, shown, _ := strings.Cut(r.Header.Get("Proxy-Authorization"), " ")
	switch strings.ToLower(scheme) {
	case "bearer":
	case "basic":
		decoded, _ := base64.StdEncoding.DecodeString(shown)
		_, shown, _ = strings.Cut(string(decoded), ":")
	default:
		return false
	}
	return subtle.ConstantTimeCompare([]byte(shown), []byte(token)) == 1
}

func proxyTarget(r *http.Request) (t rule.Target, secure bool, err error) {
	if r.Method == http.MethodConnect {
		t, err = rule.ParseTarget(r.RequestURI, 0)
		return t, false, err
	}
	port := uint16(80)
	if r.URL.IsAbs() {
		if port = rule.DefaultPort(r.URL.Scheme); port == 0 || r.URL.Host == "" {
			return t, false, errors.New("it is not an http or https URL")
		}
	}
	t, err = rule.ParseTarget(r.Host, port)
	return t, r.URL.Scheme == "https", err
}

// isSelf reports whether t is this gate's proxy or resolver, or a listener of this process.
func (g *Gate) isSelf(t rule.Target) bool {
	addr, _ := t.Host.Addr()
	return t.Host.String() == ProxyName || addr == proxyAddr() || addr == g.Resolver() || t.Host.Loopback() && listeners.Mine(t.Port)
}

// connect serves CONNECT. It takes the bare connection back, which the kernel can splice.
func (g *Gate) connect(ctx context.Context, w http.ResponseWriter, conn net.Conn, t rule.Target) {
	hijacked, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer hijacked.Close()
	if buffered.Reader.Buffered() > 0 {
		conn = &readAhead{conn, buffered.Reader}
	}
	err = g.carry(ctx, conn, t, func() error {
		_, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
		return err
	})
	if err == nil {
		return
	}
	f := fault.From(err)
	status, body := statusOf(f), "bulkhead: "+text.Block(f.Reason)+"\n"
	fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nBulkhead-Code: %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, http.StatusText(status), f.Code, len(body), body)
}
