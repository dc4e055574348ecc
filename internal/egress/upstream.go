package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"

	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/splice"
)

// keeper makes the gate's connections, for tunnels and for its transport.
type keeper struct{ g *Gate }

func screen(r *rules, t rule.Target) func(netip.Addr, rule.Own) rule.Verdict {
	return func(addr netip.Addr, own rule.Own) rule.Verdict { return r.Address(t, addr, own) }
}

func (k keeper) Order(t rule.Target, plain bool) dial.Order {
	r := k.g.rules.Load()
	return dial.Order{Target: t, Screen: screen(r, t), Plain: plain, NoProxy: r.InClear(t)}
}

func (k keeper) Route(ctx context.Context, o dial.Order) (route *dial.Route, err error) {
	g := k.g
	v := g.rules.Load().Connect(o.Target)
	if !v.Allowed {
		return nil, g.block(v)
	}
	err = g.journal.LookUp(v, func() (err error) {
		route, err = g.dialer.Route(ctx, o)
		return k.report(err)
	})
	if _, refused := errors.AsType[*rule.Blocked](err); refused {
		return nil, err
	}
	g.witness(v)
	return route, err
}

// report returns the dialer's error, reported if it is a refusal.
func (k keeper) report(err error) error {
	if blocked, ok := errors.AsType[*rule.Blocked](err); ok {
		return k.g.block(blocked.Verdict)
	}
	return err
}

func (k keeper) Open(ctx context.Context, o dial.Order) (net.Conn, error) {
	conn, release, err := k.open(ctx, o)
	if err != nil {
		return nil, dialError{err}
	}
	return &notingConn{Conn: conn, closed: sync.OnceFunc(release)}, nil
}

// dialError is a failure from before anything was sent.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

// open returns a bare connection, which the kernel can splice. Until release,
// it is closed with the gate, or when the rules no longer allow its address, or the call that it needs has ended.
func (k keeper) open(ctx context.Context, o dial.Order) (_ net.Conn, release func(), _ error) {
	g := k.g
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.ctx, cancel)()
	route, err := k.Route(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	conn, err := route.Dial(ctx)
	if err != nil {
		return nil, nil, k.report(err)
	}
	cut := func() { conn.Close() }
	_, forget, err := g.hold(&watch{cut: cut, upstream: true, check: func(r *rules) rule.Verdict {
		if v := r.Connect(o.Target); v.Code == rule.CodeOutsideCall {
			return v
		}
		return route.Rescreen(screen(r, o.Target))
	}})
	if err != nil {
		cut()
		return nil, nil, err
	}
	stop := context.AfterFunc(g.ctx, cut)
	return conn, func() { forget(); stop() }, nil
}

// notingConn tells when it is closed.
type notingConn struct {
	net.Conn
	closed func()
}

func (c *notingConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}

// CloseWrite lets an HTTP server end its answer before it drops a request that is still arriving.
func (c *notingConn) CloseWrite() error {
	splice.CloseWrite(c.Conn)
	return nil
}

const codeUnreachable = "unreachable"

// unreachable tells the person, once, why an allowed target didn't answer.
func (g *Gate) unreachable(ctx context.Context, t rule.Target, cause string) error {
	message := "can't reach " + t.String() + ": " + cause
	if ctx.Err() == nil {
		g.journal.Tell("unreachable "+t.String(), message)
	}
	return fault.New(fault.ExitFailed, codeUnreachable, "%s", message)
}
