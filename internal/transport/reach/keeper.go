package reach

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"net/url"

	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/text"
)

// keeper screens and records the connections of one transport.
type keeper struct {
	site   *Site
	dialer *dial.Dialer
	policy *rule.Policy
	// confidential keeps plain HTTP to inward addresses, and away from a proxy.
	confidential bool
}

func (k keeper) Order(t rule.Target, plain bool) dial.Order {
	inClear := plain && k.confidential
	return dial.Order{
		Target: t, Plain: plain, NoProxy: inClear,
		// A person may put one Bulkhead behind another. Behind itself, it would loop.
		ToBulkhead: t == k.site.Origin.Target && !listeners.Mine(t.Port),
		Screen: func(addr netip.Addr, own rule.Own) rule.Verdict {
			if inClear && rule.Classify(addr) == rule.Outside && !own.Contains(addr) {
				v := rule.Block(t.String(), rule.CodeInClear, "it is an outside address, and credentials don't go there in clear")
				v.Remedy = "use an https URL"
				return v
			}
			return k.policy.Address(t, addr, own)
		},
	}
}

func (k keeper) Route(ctx context.Context, o dial.Order) (route *dial.Route, err error) {
	err = k.site.journal.LookUp(k.policy.Connect(o.Target), func() (err error) {
		route, err = k.dialer.Route(ctx, o)
		return k.report(err)
	})
	return route, err
}

// report returns the dialer's error, reported if it is a refusal.
func (k keeper) report(err error) error {
	if blocked, ok := errors.AsType[*rule.Blocked](err); ok {
		k.site.journal.Blocked(blocked.Verdict)
	}
	return err
}

func (k keeper) Open(ctx context.Context, o dial.Order) (net.Conn, error) {
	route, err := k.Route(ctx, o)
	if err != nil {
		return nil, err
	}
	conn, err := route.Dial(ctx)
	return conn, k.report(err)
}

// failure words the error of a request that got no response.
func (s *Site) failure(at Origin, err error) error {
	e := *fault.From(err)
	if _, blocked := errors.AsType[*rule.Blocked](err); !blocked {
		e = *fault.New(fault.ExitFailed, "unreachable", "can't reach %s: %w", at, err)
		e.Remedy = "check the server's url, and the network"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		e.Remedy = "if a private CA signed its certificate, name that CA's file in network.ca"
	}
	e.Reason, e.Remedy = s.Mask(e.Reason), s.Mask(e.Remedy)
	return &e
}

// Screen judges a URL that something else, such as a browser, is about to be sent to.
func (c *Client) Screen(ctx context.Context, u *url.URL) error {
	at, err := OriginOf(u)
	if err != nil {
		return fault.New(fault.ExitFailed, "bad_url", "refused to open %q: %w", text.Cut(u.Redacted(), 200), err)
	}
	if v := c.policy.Connect(at.Target); !v.Allowed {
		c.site.journal.Blocked(v)
		return c.site.failure(at, v.Err())
	}
	if _, err := c.strict.Route(ctx, c.strict.Order(at.Target, !at.TLS)); err != nil {
		return c.site.failure(at, err)
	}
	return nil
}
