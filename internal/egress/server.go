package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/bulkhead/bulkhead/internal/splice"
)

func newServer(ctx context.Context, handler http.HandlerFunc) *http.Server {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler: handler, Protocols: protocols, DisableGeneralOptionsHandler: true,
		ReadHeaderTimeout: headTimeout, MaxHeaderBytes: maxHeader,
		BaseContext: func(net.Listener) context.Context { return ctx },
		// What a client gets wrong is answered to it, and must not fill the person's terminal.
		ErrorLog: log.New(io.Discard, "", 0),
	}
}

// serveOne serves conn until it is closed. It reports false if the client spoke, and made no request that could be read.
func serveOne(server *http.Server, conn net.Conn, closed <-chan struct{}) bool {
	var spoke, understood atomic.Bool
	handler := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		understood.Store(true)
		handler.ServeHTTP(w, r)
	})
	if tlsConn, ok := conn.(*tls.Conn); !ok || tlsConn.ConnectionState().NegotiatedProtocol != "h2" {
		server.ConnState = func(_ net.Conn, s http.ConnState) { spoke.Store(spoke.Load() || s == http.StateActive) }
	}
	_ = server.Serve(&oneConn{conn: conn})
	<-closed
	return !spoke.Load() || understood.Load()
}

// noteClose returns conn, and a channel that is closed with it.
func noteClose(conn net.Conn) (net.Conn, <-chan struct{}) {
	closed := make(chan struct{})
	return &notingConn{Conn: conn, closed: sync.OnceFunc(func() { close(closed) })}, closed
}

// readAhead is a connection of which some has been read into a buffer.
type readAhead struct {
	net.Conn
	buffered *bufio.Reader
}

func (c *readAhead) Read(p []byte) (int, error) {
	if c.buffered.Buffered() > 0 {
		return c.buffered.Read(p)
	}
	return c.Conn.Read(p)
}

func (c *readAhead) CloseWrite() error {
	splice.CloseWrite(c.Conn)
	return nil
}

// oneConn is a listener that yields one connection. A server keeps serving that after Serve returns.
type oneConn struct {
	conn  net.Conn
	taken bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
