package egress

import (
	"errors"
	"net"
	"net/netip"

	dns "golang.org/x/net/dns/dnsmessage"

	"github.com/bulkhead/bulkhead/internal/rule"
)

// In the mode direct, packets go round the gate. It is left with DNS, the
// loopback ports that rules open, and the record of what the filter drops.

// Policy returns the rules in force.
func (g *Gate) Policy() *rule.Policy { return g.rules.Load().Policy }

// Dropped reports a packet that the filter refused.
func (g *Gate) Dropped(v rule.Verdict) { g.journal.Blocked(v) }

// Overflow reports packets that the filter refused faster than it could describe them.
func (g *Gate) Overflow(packets int) { g.journal.Overflow(packets) }

// resolveDirect answers with real addresses. It leaves out those that the
// filter closes, so that the names of the host's network tell the sandbox nothing.
func (g *Gate) resolveDirect(host rule.Host, allowed rule.Verdict, kind dns.Type, reply func(dns.RCode, ...dns.ResourceBody)) {
	if kind != dns.TypeA && kind != dns.TypeAAAA {
		reply(dns.RCodeSuccess)
		return
	}
	ctx, leave, err := g.enter(addressLookups, host.String())
	if err != nil {
		reply(dns.RCodeServerFailure)
		return
	}
	go func() {
		defer leave()
		allowed.Reason = "a look-up of its addresses, " + allowed.Reason
		if g.journal.Allowed(allowed) != nil {
			reply(dns.RCodeServerFailure)
			return
		}
		addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host.String())
		if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && dnsErr.IsNotFound {
			reply(dns.RCodeNameError)
			return
		}
		own, ownErr := rule.OwnAddrs()
		if err != nil || ownErr != nil {
			reply(dns.RCodeServerFailure)
			return
		}
		var bodies []dns.ResourceBody
		var reachable bool
		for _, addr := range addrs {
			if addr = addr.Unmap(); !g.Policy().Reaches(addr, own) {
				continue
			}
			if reachable = true; addr.Is4() && kind == dns.TypeA {
				bodies = append(bodies, &dns.AResource{A: addr.As4()})
			} else if addr.Is6() && kind == dns.TypeAAAA {
				bodies = append(bodies, &dns.AAAAResource{AAAA: addr.As16()})
			}
		}
		if !reachable && len(addrs) > 0 {
			v := g.Policy().Packet(netip.AddrPortFrom(addrs[0], 0), rule.Machine{Own: own})
			v.Target, v.Reason = host.String(), "it resolves to "+v.Target+": "+v.Reason
			_ = g.block(v)
			reply(dns.RCodeNameError)
			return
		}
		reply(dns.RCodeSuccess, bodies...)
	}()
}
