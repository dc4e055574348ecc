package rule

import (
	"net/netip"
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// MaxDirectRules is how many allow and deny rules the mode direct takes.
const MaxDirectRules = 500

// Filterable refuses what a packet filter, which sees only addresses and ports, can't enforce.
func (p *Policy) Filterable() error {
	refuse := func(what string) *fault.Error {
		return fault.NoSandbox("not_enforced", "network.mode: direct filters packets by address and port, so it can't enforce %s", what)
	}
	const otherwise = ", or use network.mode: all or allowlist, which are TCP alone"
	if p.PerCall() {
		return refuse("a tool's network, or network.idle").Fix("remove that" + otherwise)
	}
	if len(p.secrets) > 0 {
		return refuse("the hosts of the brokered secret " + p.secrets[0].secret).Fix("expose the secret" + otherwise)
	}
	if rules := slices.Concat(p.allowURL, p.denyURL); len(rules) > 0 {
		return refuse("the URL rule " + quote(rules[0].text)).Fix("remove it" + otherwise)
	}
	rules := slices.Concat(p.allow, p.deny, p.private)
	if r, ok := find(rules, func(r Rule) bool { return r.prefixes == nil }); ok {
		return refuse("the rule by name " + quote(r.text)).Fix("name an address instead" + otherwise)
	}
	if len(rules) > MaxDirectRules {
		return fault.NoSandbox("not_enforced", "network.mode: direct takes at most %d rules", MaxDirectRules).Fix("join addresses into ranges, as in 10.1.0.0/16")
	}
	return nil
}

// Machine is what a packet's verdict depends on besides the rules.
type Machine struct {
	Own Own
	// Listening holds the ports of Bulkhead's own listeners.
	Listening []uint16
}

// Packet decides on a packet that a server sends in the mode direct. Its port is zero if it has none.
func (p *Policy) Packet(dst netip.AddrPort, m Machine) Verdict {
	t := TargetOf(dst)
	addr := t.Host.addr
	var v Verdict
	switch {
	case p.mode != manifest.Direct:
		v = Block(t.String(), CodeNotAllowed, "the network mode is no longer direct")
	case Classify(addr) == Loopback:
		// Rules for loopback lead through the gateway. On a link, such a packet is forged.
		v = Block(t.String(), CodeInward, "a loopback address can't be reached over a link")
	case m.Own.Contains(addr) && slices.Contains(m.Listening, t.Port):
		v = OwnListener(t)
	default:
		v = p.Address(t, addr, m.Own)
	}
	if t.Port == 0 {
		if v.Target = addr.String(); v.Code == CodeInward && v.Remedy != "" {
			v.Remedy = p.toAllow(v.Target)
		}
	}
	return v
}

// OwnListener is the verdict on a target where Bulkhead itself listens.
func OwnListener(t Target) Verdict {
	return Block(t.String(), CodeOwnListener, "Bulkhead itself listens there, and no rule opens that")
}

// Ports is a range of ports, both ends included.
type Ports struct{ From, To uint16 }

// Row holds for the addresses of Prefix that no row with a longer prefix has.
type Row struct {
	Prefix netip.Prefix
	Open   []Ports
	// Neighbour is set where IPv6 neighbour discovery may go.
	Neighbour bool
}

// Table is Packet as data. It cuts addresses and ports wherever a verdict can
// change, and asks Packet about each piece.
func (p *Policy) Table(m Machine) []Row {
	linkScope := netip.MustParsePrefix("ff02::/16")
	cuts := p.cuts(m.Own, linkScope)
	var rows []Row
	for i, prefix := range cuts {
		if addr, ok := uncovered(prefix, cuts[i+1:]); ok {
			class := Classify(addr)
			rows = append(rows, Row{prefix, p.openPorts(addr, m),
				addr.Is6() && class != Metadata && (linkScope.Contains(addr) || addr.IsLinkLocalUnicast() || slices.Contains(m.Own, addr))})
		}
	}
	return rows
}

// Reaches reports whether any port of addr is open to packets.
func (p *Policy) Reaches(addr netip.Addr, own Own) bool {
	return len(p.openPorts(addr, Machine{Own: own})) > 0
}

// cuts lists each prefix that matters, every one before those inside it.
func (p *Policy) cuts(own Own, more ...netip.Prefix) []netip.Prefix {
	cuts := append(more, netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0))
	for _, r := range inwardRanges() {
		cuts = append(cuts, r.prefix)
	}
	for _, r := range slices.Concat(p.allow, p.deny) {
		cuts = append(cuts, r.prefixes...)
	}
	for _, addr := range own {
		cuts = append(cuts, single(addr))
	}
	for _, prefix := range slices.Clone(cuts) {
		if prefix.Addr().Is4() {
			cuts = append(cuts, insideIPv6(prefix)...)
		}
	}
	slices.SortFunc(cuts, func(a, b netip.Prefix) int {
		if order := a.Addr().Compare(b.Addr()); order != 0 {
			return order
		}
		return a.Bits() - b.Bits()
	})
	return slices.Compact(cuts)
}

// insideIPv6 is the reverse of embedded and of Unmap. Local NAT64 needs no
// cut: it is inward as a whole, and only a rule for one address opens any of it.
func insideIPv6(p netip.Prefix) (forms []netip.Prefix) {
	for _, head := range [][]byte{{0x20, 0x02}, {11: 0}, {8: 0xff, 9: 0xff, 11: 0}, {10: 0xff, 11: 0xff}, {0, 0x64, 0xff, 0x9b, 11: 0}} {
		var b [16]byte
		copy(b[:], append(head, p.Addr().AsSlice()...))
		forms = append(forms, netip.PrefixFrom(netip.AddrFrom16(b), 8*len(head)+p.Bits()))
	}
	return forms
}

// uncovered returns an address of p that none of the later cuts holds.
func uncovered(p netip.Prefix, later []netip.Prefix) (netip.Addr, bool) {
	addr := p.Addr()
	for _, cut := range later {
		if addr.Less(cut.Addr()) || !addr.IsValid() {
			break
		}
		if cut.Contains(addr) {
			addr = lastOf(cut).Next()
		}
	}
	return addr, p.Contains(addr)
}

func lastOf(p netip.Prefix) netip.Addr {
	b := p.Addr().AsSlice()
	for i := p.Bits(); i < 8*len(b); i++ {
		b[i/8] |= 0x80 >> (i % 8)
	}
	addr, _ := netip.AddrFromSlice(b)
	return addr
}

func (p *Policy) openPorts(addr netip.Addr, m Machine) (open []Ports) {
	starts := []int{0, 1 << 16}
	inner, _ := embedded(addr)
	for _, rules := range [][]Rule{p.allow, p.deny} {
		for _, r := range rules {
			if r.from != 0 && (r.hasAddr(addr.Unmap()) || r.hasAddr(inner)) {
				starts = append(starts, int(r.from), int(r.to)+1)
			}
		}
	}
	if m.Own.Contains(addr.Unmap()) {
		for _, port := range m.Listening {
			starts = append(starts, int(port), int(port)+1)
		}
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)
	for i, end := range starts[1:] {
		piece := Ports{uint16(starts[i]), uint16(end - 1)}
		if !p.Packet(netip.AddrPortFrom(addr, piece.From), m).Allowed {
			continue
		}
		if n := len(open); n > 0 && open[n-1].To+1 == piece.From {
			open[n-1].To = piece.To
		} else {
			open = append(open, piece)
		}
	}
	return open
}
