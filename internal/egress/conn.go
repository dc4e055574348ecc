package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/splice"
)

// Codes of refusals that no rule words.
const (
	CodeOwnLoopback = "own_loopback"
	CodeUnreadable  = "unreadable"
)

// firstWordTime is how long a refusal waits for the client to speak. Node's
// first fetch never settles if the reset comes while it loads its parser.
const firstWordTime = 250 * time.Millisecond

// ServeConn implements backend.Egress.
func (g *Gate) ServeConn(conn net.Conn, dst netip.AddrPort) {
	defer conn.Close()
	t := g.names.target(dst)
	ctx, leave, err := g.enter(connections, t.String())
	if err != nil {
		splice.Reset(conn)
		return
	}
	defer leave()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	switch netip.AddrPortFrom(dst.Addr().Unmap(), dst.Port()) {
	case netip.AddrPortFrom(g.Resolver(), 53):
		g.serveDNSStream(conn)
	case netip.AddrPortFrom(proxyAddr(), ProxyPort):
		g.serveProxyConn(ctx, conn, fmt.Sprint(ProxyName, ":", ProxyPort), "")
	default:
		if g.carry(ctx, conn, t, func() error { return nil }) != nil {
			_ = conn.SetReadDeadline(time.Now().Add(firstWordTime))
			_, _ = conn.Read(make([]byte, 1))
			splice.Reset(conn)
		}
	}
}

// Refused implements backend.Egress.
func (g *Gate) Refused(dst netip.AddrPort) {
	t := rule.TargetOf(dst)
	// A client of localhost tries both families, and one may be granted.
	if !t.Host.Loopback() || t.Port == 0 || slices.ContainsFunc(t.Host.LocalAddrs(), func(a netip.Addr) bool {
		return g.rules.Load().Connect(rule.Target{Host: rule.HostOf(a), Port: t.Port}).Allowed
	}) {
		return
	}
	v := g.rules.Load().Connect(t)
	if v.Allowed {
		return
	}
	if v.Code == rule.CodeInward {
		v.Target, v.Code = t.Grantable(), CodeOwnLoopback
		v.Reason = "nothing in the sandbox listens on that port, and the host's port is not granted"
	}
	_ = g.block(v)
}

// carry takes a connection to t to its end. It calls accept once the client may
// send, and returns an error only if it doesn't get that far.
func (g *Gate) carry(ctx context.Context, client net.Conn, t rule.Target, accept func() error) error {
	if g.isSelf(t) {
		return g.block(rule.OwnListener(t))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cut := func() { splice.Reset(client); cancel() }
	g.sending.Add(1)
	tun := &tunnel{g: g, target: t, sent: sync.OnceFunc(func() { g.sending.Add(-1) })}
	defer tun.sent()
	v, release, err := g.hold(&watch{cut: cut, check: func(r *rules) rule.Verdict { return g.ask(ctx, t, tun.check(r)) }})
	if err != nil {
		return err
	}
	defer release()
	// A company's proxy takes plain HTTP as requests, not as a tunnel.
	k := keeper{g}
	if v.Inspect || t.Port == 80 && g.dialer.Proxied(k.Order(t, true)) {
		tun.sent()
		if err := accept(); err != nil {
			return err
		}
		g.inspect(ctx, client, t)
		return nil
	}
	upstream, forget, err := k.open(ctx, k.Order(t, false))
	if _, blocked := errors.AsType[*rule.Blocked](err); err != nil && !blocked {
		return g.unreachable(ctx, t, err.Error())
	} else if err != nil {
		return err
	}
	defer forget()
	defer upstream.Close()
	defer context.AfterFunc(ctx, func() { upstream.Close() })()
	if err := accept(); err != nil {
		return err
	}
	tun.run(client, upstream)
	return nil
}
