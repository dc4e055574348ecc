package rule

import (
	"net/netip"
	"slices"
)

// PortRange is a range of ports on loopback addresses.
type PortRange struct {
	Addrs    netip.Prefix
	From, To uint16
}

// HostPorts lists the loopback ports that rules open to the host at any time.
func (p *Policy) HostPorts() []PortRange {
	var ranges []PortRange
	for _, r := range p.everGranted() {
		for _, prefix := range r.prefixes {
			if pr := (PortRange{prefix, r.from, r.to}); r.loopback() && !slices.Contains(ranges, pr) {
				ranges = append(ranges, pr)
			}
		}
	}
	return ranges
}

// Scope is the hosts that a CA may vouch for. A domain includes all below it,
// as in a certificate's name constraints.
type Scope struct {
	Domains []string
	Addrs   []netip.Prefix
}

// Intercepted returns the hosts whose TLS the gateway ends: those with a secret or a URL rule.
func (p *Policy) Intercepted() Scope {
	rules := slices.Concat(p.governing, p.denyURL)
	for _, s := range p.secrets {
		rules = append(rules, s.Rule)
	}
	var s Scope
	for _, r := range rules {
		if r.scheme == "http" && !slices.ContainsFunc(p.denyURL, func(d Rule) bool { return d.text == r.text }) {
			continue
		}
		name := r.name
		if r.loopback() {
			name = "localhost"
		}
		if name != "" && !slices.Contains(s.Domains, name) {
			s.Domains = append(s.Domains, name)
		}
		for _, prefix := range r.prefixes {
			if !slices.Contains(s.Addrs, prefix) {
				s.Addrs = append(s.Addrs, prefix)
			}
		}
	}
	return s
}

// Empty reports whether s holds no host.
func (s Scope) Empty() bool { return len(s.Domains)+len(s.Addrs) == 0 }

// Has reports whether s holds h.
func (s Scope) Has(h Host) bool {
	return slices.ContainsFunc(s.Domains, h.under) || Rule{prefixes: s.Addrs}.hasAddr(h.addr)
}

// Beyond returns a host of s that other doesn't hold, if there is one.
func (s Scope) Beyond(other Scope) (string, bool) {
	for _, domain := range s.Domains {
		if !other.Has(Host{name: domain}) {
			return domain, true
		}
	}
	for _, prefix := range s.Addrs {
		if !slices.Contains(other.Addrs, prefix) {
			return prefix.Addr().String(), true
		}
	}
	return "", false
}
