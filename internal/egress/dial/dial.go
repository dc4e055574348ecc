// Package dial makes the gateway's connections. It resolves a target once,
// screens each address and dials the very addresses that passed, or goes
// through the company's proxy.
package dial

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/egress/trust"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/rule"
)

const (
	// Timeout bounds a look-up, a connect and a TLS handshake, each.
	Timeout = 30 * time.Second
	// proxiedLookup is short because behind a proxy outside names often don't resolve at all.
	proxiedLookup = 2 * time.Second
	// stagger is how long one address is tried alone (RFC 8305).
	stagger  = 250 * time.Millisecond
	maxAddrs = 16
)

// Dialer holds what all connections of one gate share. It loads nothing until it is used.
type Dialer struct {
	dirs    dirs.Dirs
	roots   func() *x509.CertPool
	proxies func() (proxyFunc, error)
	machine *policy.Policy
	// refusal is set if the machine policy can't be read.
	refusal error
}

// New returns a dialer that trusts the host's roots and those in extraRoots, which is PEM.
func New(d dirs.Dirs, extraRoots []byte) *Dialer {
	machine, err := config.Machine()
	if err != nil {
		dialer := Under(&policy.Policy{}, d, extraRoots)
		dialer.refusal = err
		return dialer
	}
	return Under(machine, d, extraRoots)
}

// Under is New for a caller that holds the machine policy.
func Under(machine *policy.Policy, d dirs.Dirs, extraRoots []byte) *Dialer {
	dialer := &Dialer{
		dirs:    d,
		machine: machine,
		roots:   sync.OnceValue(func() *x509.CertPool { return trust.Pool(slices.Concat(extraRoots, machine.Roots)) }),
		proxies: sync.OnceValues(proxiesFromEnv),
	}
	if machine.Proxy != nil {
		dialer.proxies = sync.OnceValues(dialer.machineProxy)
	}
	return dialer
}

// Order says where to connect, and on what terms.
type Order struct {
	Target rule.Target
	Screen func(netip.Addr, rule.Own) rule.Verdict
	// Plain is set for HTTP without TLS, which has a proxy variable of its own.
	Plain bool
	// NoProxy keeps the connection away from the company's proxy.
	NoProxy bool
	// ToBulkhead lets it reach one of Bulkhead's own listeners.
	ToBulkhead bool
}

// Route is a screened way to a target.
type Route struct {
	d     *Dialer
	order Order
	own   rule.Own
	addrs []netip.Addr
	proxy *url.URL
}

// Route resolves and screens. A refusal is a *rule.Blocked.
func (d *Dialer) Route(ctx context.Context, o Order) (*Route, error) {
	if err := cmp.Or(d.refusal, d.machine.InstallHosts.Connect(o.Target).Err()); err != nil {
		return nil, err
	}
	r := &Route{d: d, order: o}
	var err error
	if r.proxy, err = d.proxyFor(o); err != nil {
		return nil, err
	}
	addrs, err := r.resolve(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !a.IsLoopback() }) {
		if r.own, err = rule.OwnAddrs(); err != nil {
			return nil, fmt.Errorf("can't list this machine's addresses: %w", err)
		}
	}
	var refusal error
	for _, addr := range addrs {
		err := cmp.Or(o.Screen(addr, r.own).Err(), d.machine.InstallHosts.Address(o.Target, addr, r.own).Err())
		if err == nil {
			err = r.screenListener(addr)
		}
		if refusal = cmp.Or(refusal, err); err == nil && len(r.addrs) < maxAddrs {
			r.addrs = append(r.addrs, addr)
		}
	}
	// A proxy picks the address itself, so all must pass.
	if refusal != nil && (len(r.addrs) == 0 || r.proxy != nil) {
		return nil, refusal
	}
	return r, nil
}

func (r *Route) resolve(ctx context.Context) ([]netip.Addr, error) {
	host := r.order.Target.Host
	if addrs := host.LocalAddrs(); addrs != nil {
		return addrs, nil
	}
	if addr, ok := host.Addr(); ok {
		return []netip.Addr{addr}, nil
	}
	limit := Timeout
	if r.proxy != nil {
		limit = proxiedLookup
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host.String())
	if err != nil && r.proxy == nil {
		// The whole error would tell the sandbox where the host's DNS server is.
		if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && dnsErr.IsNotFound {
			return nil, errors.New("there is no such host")
		}
		return nil, errors.New("the DNS server gave no answer")
	}
	for i, addr := range addrs {
		addrs[i] = addr.Unmap()
	}
	return addrs, nil
}

func (r *Route) screenListener(addr netip.Addr) error {
	if r.order.ToBulkhead || !r.own.Contains(addr) {
		return nil
	}
	return ScreenListener(r.d.dirs, r.order.Target)
}

// ScreenListener refuses a target on this machine if Bulkhead listens on its port.
func ScreenListener(d dirs.Dirs, t rule.Target) error {
	found, err := listeners.Has(d, t.Port)
	if err != nil {
		return fmt.Errorf("can't tell whether Bulkhead itself listens there: %w", err)
	}
	if found {
		return rule.OwnListener(t).Err()
	}
	return nil
}

// Rescreen judges the route's addresses anew, after the rules have changed.
func (r *Route) Rescreen(screen func(netip.Addr, rule.Own) rule.Verdict) rule.Verdict {
	v := rule.Verdict{Allowed: true}
	for _, addr := range r.addrs {
		if v = screen(addr, r.own); !v.Allowed {
			break
		}
	}
	return v
}

// Dial connects, and narrows the route to the address that answered.
func (r *Route) Dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if r.proxy != nil {
		return r.d.connectThrough(ctx, r.proxy, r.order.Target)
	}
	won := race(ctx, r.addrs, r.order.Target.Port)
	if won.err != nil {
		return nil, won.err
	}
	// A listener may have opened since the route was screened.
	if err := r.screenListener(won.addr); err != nil {
		won.conn.Close()
		return nil, err
	}
	r.addrs = []netip.Addr{won.addr}
	return won.conn, nil
}

type attempt struct {
	addr netip.Addr
	conn net.Conn
	err  error
}

// race tries the addresses in turn, each as soon as the last has failed or
// dawdled, so that a family which doesn't work here costs little.
func race(ctx context.Context, addrs []netip.Addr, port uint16) attempt {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan attempt)
	try := func(addr netip.Addr) {
		conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(addr, port))
		if opErr, ok := errors.AsType[*net.OpError](err); ok {
			err = opErr.Err
		}
		select {
		case results <- attempt{addr, conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}
	addrs = alternate(addrs)
	var failure error
	for running := 0; len(addrs) > 0 || running > 0; {
		var next <-chan time.Time
		if len(addrs) > 0 {
			go try(addrs[0])
			addrs, running, next = addrs[1:], running+1, time.After(stagger)
		}
		select {
		case a := <-results:
			if a.err == nil {
				return a
			}
			running, failure = running-1, cmp.Or(failure, a.err)
		case <-next:
		case <-ctx.Done():
			return attempt{err: cmp.Or(failure, ctx.Err())}
		}
	}
	return attempt{err: cmp.Or(failure, errors.New("it has no address"))}
}

// alternate moves the first address of the other family into second place.
func alternate(addrs []netip.Addr) []netip.Addr {
	i := slices.IndexFunc(addrs, func(a netip.Addr) bool { return a.Is4() != addrs[0].Is4() })
	if i < 2 {
		return addrs
	}
	return slices.Concat(addrs[:1], addrs[i:i+1], addrs[1:i], addrs[i+1:])
}
