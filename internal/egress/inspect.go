package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/bulkhead/bulkhead/internal/rule"
)

const (
	// headTimeout is how long a client may take over a handshake or a request's head.
	// Nothing limits a body, a response or a pause between requests.
	headTimeout = 2 * time.Minute
	maxHeader   = 256 << 10
	tlsRecord   = 22
)

// CodeCertificate is the code for a client that won't have its TLS ended by the gateway.
const CodeCertificate = "ca_not_trusted"

// inspect ends a connection to t here, and judges each request on it.
func (g *Gate) inspect(ctx context.Context, conn net.Conn, t rule.Target) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(headTimeout))
	buffered := bufio.NewReader(conn)
	first, err := buffered.Peek(1)
	if err != nil {
		return
	}
	secure := first[0] == tlsRecord
	client, closed := noteClose(&readAhead{conn, buffered})
	defer client.Close()
	if secure {
		if client, err = g.endTLS(ctx, client, t); err != nil {
			return
		}
	}
	_ = conn.SetDeadline(time.Time{})
	server := newServer(ctx, func(w http.ResponseWriter, r *http.Request) { g.serveInspected(w, r, t, secure) })
	if !serveOne(server, client, closed) && ctx.Err() == nil {
		_ = g.block(noTunnel(t))
	}
}

func noTunnel(t rule.Target) rule.Verdict {
	return rule.Block(t.String(), rule.CodeURLRulesOnly, "requests to this host are inspected, so only HTTP passes")
}

func (g *Gate) endTLS(ctx context.Context, conn net.Conn, t rule.Target) (net.Conn, error) {
	offered := false
	secure := tls.Server(conn, &tls.Config{
		NextProtos: []string{"h2", "http/1.1"},
		// A resumed session would skip the check of the name.
		SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			host := t.Host
			if hello.ServerName != "" {
				named, err := rule.ParseHost(hello.ServerName)
				if err != nil || !named.Same(host) {
					return nil, g.block(rule.Mismatch(t, hello.ServerName))
				}
				host = named
			}
			if !g.scope.Has(host) || g.authority == nil {
				v := rule.Block(t.String(), rule.CodeURLRulesOnly, "its rules were for plain HTTP alone when this server started")
				v.Remedy = "use http://, or add a rule for https:// and start the server again"
				return nil, g.block(v)
			}
			offered = true
			return g.authority.Certificate(host)
		},
	})
	err := secure.HandshakeContext(ctx)
	// A client that merely hangs up may have changed its mind. One that objects sends an alert.
	if opErr, ok := errors.AsType[*net.OpError](err); ok && offered && (opErr.Op == "remote error" || opErr.Op == "local error") {
		v := rule.Block(t.String(), CodeCertificate, "the client doesn't accept the sandbox's CA, which this host's secret or URL rules need")
		v.Remedy = "have it trust the file in SSL_CERT_FILE; a client of a secret's host can also use http://, which the gateway upgrades"
		_ = g.block(v)
	}
	return secure, err
}

func (g *Gate) serveInspected(w http.ResponseWriter, r *http.Request, t rule.Target, secure bool) {
	if r.Method == http.MethodConnect {
		refuse(w, g.block(noTunnel(t)))
		return
	}
	if r.Host != "" {
		named, err := rule.ParseTarget(r.Host, t.Port)
		if err != nil || !named.Host.Same(t.Host) {
			refuse(w, g.block(rule.Mismatch(t, r.Host)))
			return
		}
		// Of the spellings of localhost, this is the one that the upstream's certificate must bear.
		t.Host = named.Host
	}
	g.forward(w, r, t, secure)
}
