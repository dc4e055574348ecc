package mcpregistry

import (
	"context"
	"net"
	"net/netip"

	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// keeper lets a registry be anywhere that a person has put it, metadata endpoints aside.
type keeper struct {
	*dial.Dialer
	hasToken bool
}

func (k keeper) Order(t rule.Target, plain bool) dial.Order {
	return dial.Order{Target: t, Plain: plain, NoProxy: plain && k.hasToken, Screen: func(addr netip.Addr, own rule.Own) rule.Verdict {
		switch class := rule.Classify(addr); {
		case class == rule.Metadata || t.Host.Metadata():
			return rule.Block(t.String(), rule.CodeMetadata, "it leads to a cloud metadata endpoint")
		case plain && class == rule.Outside && !own.Contains(addr):
			// Whoever is on the way could read the token, or choose what is installed.
			v := rule.Block(t.String(), rule.CodeInClear, "it is an outside address, and a registry there is not read in clear")
			v.Remedy = "use an https URL"
			return v
		}
		return rule.Verdict{Allowed: true}
	}}
}

func (k keeper) Open(ctx context.Context, o dial.Order) (net.Conn, error) {
	route, err := k.Route(ctx, o)
	if err != nil {
		return nil, err
	}
	return route.Dial(ctx)
}
