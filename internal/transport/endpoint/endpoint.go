// Package endpoint serves a gateway to clients over Streamable HTTP, in both
// protocol eras.
package endpoint

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/transport"
)

// The defaults of Config.
const (
	DefaultMaxSessions = 64
	DefaultSessionIdle = 30 * time.Minute
	// DefaultDrain fits the 30 seconds that Kubernetes gives a pod.
	DefaultDrain = 20 * time.Second
)

const (
	maxConnections = 8192
	maxRequests    = 4096 // open at once; below maxConnections, so that a refusal can be sent
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	bodyTimeout    = 2 * time.Minute
	idleTimeout    = 2 * time.Minute
	shutdownGrace  = time.Second
)

// Config says where to listen, and for whom.
type Config struct {
	// Addr is PORT, :PORT or HOST:PORT. Without a host it is on loopback.
	Addr string
	// NoAuth serves without a token, which only loopback may.
	NoAuth            bool
	CertFile, KeyFile string
	// Hosts and Origins are accepted beside the endpoint's own.
	Hosts, Origins []string
	MaxSessions    int
	SessionIdle    time.Duration
	// Drain is how long running requests may take after ErrDrain.
	Drain time.Duration
}

// Endpoint is an open listener.
type Endpoint struct {
	config   Config
	listener net.Listener
	tls      *tls.Config
	access   *access
}

// Listen checks the config and opens its address, which is then closed to the user's sandboxes.
func Listen(d dirs.Dirs, c Config) (*Endpoint, error) {
	if c.MaxSessions < 1 || c.SessionIdle <= 0 {
		return nil, fault.Usage("--max-sessions and --session-idle must be above zero")
	}
	if c.Drain < 0 {
		return nil, fault.Usage("--drain can't be below zero")
	}
	host, addr, err := ListenAddr("--http", c.Addr)
	if err != nil {
		return nil, err
	}
	if c.NoAuth && !addr.IP.IsLoopback() {
		return nil, fault.Usage("--no-auth is for loopback only, and other machines can reach %s", c.Addr).
			Fix("leave out --no-auth, or listen on 127.0.0.1:%d", addr.Port)
	}
	e := &Endpoint{config: c}
	if e.tls, err = loadTLS(c.CertFile, c.KeyFile); err != nil {
		return nil, err
	}
	if e.access, err = newAccess(c, host, addr.IP.IsLoopback(), e.tls); err != nil {
		return nil, err
	}
	if e.listener, err = listeners.Listen(d, addr.String()); err != nil {
		return nil, fault.New(fault.ExitFailed, "listen_failed", "%w", err).Fix("choose another address with --http; port 0 picks a free one")
	}
	return e, nil
}

// ListenAddr reads a flag's PORT, :PORT or HOST:PORT. Without a host it is on loopback.
func ListenAddr(flag, s string) (host string, addr *net.TCPAddr, err error) {
	host, port, err := net.SplitHostPort(s)
	if err != nil {
		host, port = "", s
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", nil, fault.Usage("%s %q is not an address", flag, s).Fix("give a port, or a host and a port such as 127.0.0.1:8080")
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if addr, err = net.ResolveTCPAddr("tcp", net.JoinHostPort(host, port)); err != nil {
		return "", nil, fault.Usage("%s %s: %w", flag, s, err).Fix("give an address of this machine, such as 127.0.0.1:%s", port)
	}
	return host, addr, nil
}

func loadTLS(certFile, keyFile string) (*tls.Config, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	if certFile == "" || keyFile == "" {
		return nil, fault.Usage("--tls-cert and --tls-key go together")
	}
	cert, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fault.Usage("can't load the TLS certificate: %w", err).Fix("--tls-cert and --tls-key take PEM files, the key without a passphrase")
	}
	return &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}, nil
}

// Addr is where the endpoint listens.
func (e *Endpoint) Addr() netip.AddrPort {
	addr := e.listener.Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}

// URL is what a client is given.
func (e *Endpoint) URL() string {
	if e.tls != nil {
		return "https://" + e.Addr().String() + mcpPath
	}
	return "http://" + e.Addr().String() + mcpPath
}

// Close releases the address.
func (e *Endpoint) Close() error { return e.listener.Close() }

// Serve answers clients that hold the token until ctx ends, and returns once
// the gateway has let go of them all.
func (e *Endpoint) Serve(ctx context.Context, gateway transport.Gateway, token string, notify func(string)) error {
	if token == "" && !e.config.NoAuth {
		return errors.New("the endpoint has no token")
	}
	room := NewRoom(gateway, e.config.SessionIdle, sessionLimit(e.config.MaxSessions))
	defer room.Close()
	return e.ServeBehind(ctx, tokenDoor{room, e.config.NoAuth, sha256.Sum256([]byte(token))}, notify)
}

// ServeBehind answers those whom the door admits until ctx ends. The caller then closes their rooms.
func (e *Endpoint) ServeBehind(ctx context.Context, door Door, notify func(string)) error {
	serving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	h := &front{access: e.access, door: door, requests: make(chan struct{}, maxRequests)}
	server := &http.Server{
		Handler:           h,
		TLSConfig:         e.tls,
		BaseContext:       func(net.Listener) context.Context { return serving },
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          log.New(serverLog(notify), "", 0),
	}
	failed := make(chan error, 1)
	go func() {
		if l := netutil.LimitListener(e.listener, maxConnections); e.tls != nil {
			failed <- server.ServeTLS(l, "", "")
		} else {
			failed <- server.Serve(l)
		}
	}()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), ErrDrain) {
			h.work.drain(e.config.Drain, notify)
		}
	}
	cancel()
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer stop()
	_ = server.Shutdown(grace)
	_ = server.Close()
	return err
}

// serverLog leaves out what any stranger can cause, such as a failed handshake.
type serverLog func(string)

func (notify serverLog) Write(p []byte) (int, error) {
	if s := strings.TrimSpace(string(p)); strings.Contains(s, "panic serving") || strings.Contains(s, "Accept error") {
		notify(s)
	}
	return len(p), nil
}
