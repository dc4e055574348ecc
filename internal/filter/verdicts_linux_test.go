//go:build full

package filter

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const flagSYN = 0x02

var (
	addr   = netip.MustParseAddr
	target = netip.MustParseAddrPort
)

func TestDestinations(t *testing.T) {
	needFilter(t)
	p := policyOf(t,
		[]string{"10.1.2.3:53", "10.2.0.0/16", "[fd00::1]:8000-8100", "169.254.0.0/16", "169.254.169.254", "fd00:ec2::/32", "198.51.100.7", "0.0.0.0/0", "localhost:80"},
		[]string{"10.2.3.0/24", "10.2.0.0/16:25", "203.0.113.9"})
	m := rule.Machine{Own: rule.Own{addr("198.51.100.7"), addr("198.51.100.8"), addr("2001:db8::8")}, Listening: []uint16{8080}}
	b := newBench(t, p, m)
	defer b.close()
	for code, targets := range map[string][]string{
		rule.CodeAllowed: {
			"203.0.113.8:443", "[2001:db8::1]:443", "9.255.255.255:1", "11.0.0.0:65535", "172.32.0.0:80", "[64:ff9b::cb00:7108]:80",
			"10.1.2.3:53", "10.2.9.9:24", "10.2.9.9:26", "[fd00::1]:8000", "[fd00::1]:8100", "169.254.1.1:80", "198.51.100.7:8081", "203.0.113.8:8080",
		},
		rule.CodeInward: {
			"10.1.2.3:54", "10.1.2.4:53", "[fd00::1]:7999", "[fd00::1]:8101", "172.16.0.1:80", "192.168.1.1:80", "100.64.0.1:80", "127.0.0.1:80", "[::1]:80",
			"0.0.0.0:80", "224.0.0.251:5353", "255.255.255.255:67", "[fe80::1]:80", "[ff02::fb]:5353", "198.51.100.8:80", "[2001:db8::8]:80",
			"[::ffff:192.168.1.1]:80", "[64:ff9b::a01:203]:53", "[2002:a01:203::1]:53", "[::a01:203]:53", "[::ffff:0:a01:203]:53",
			"[64:ff9b:1::cb00:7108]:80", "[2001::1]:80", "[64:ff9b::c633:6408]:80",
		},
		rule.CodeDenied:      {"10.2.3.4:80", "10.2.9.9:25", "203.0.113.9:443", "[64:ff9b::cb00:7109]:443", "[2002:cb00:7109::]:443"},
		rule.CodeOwnListener: {"198.51.100.7:8080"},
		rule.CodeMetadata: {
			"169.254.169.254:80", "169.254.170.2:80", "168.63.129.16:80", "[fd00:ec2::254]:80", "[::ffff:169.254.169.254]:80",
			"[64:ff9b::a9fe:a9fe]:80", "[2002:a9fe:a9fe::]:80", "[64:ff9b::a83f:8110]:80",
		},
	} {
		for _, s := range targets {
			for _, frame := range [][]byte{udp(target(s)), tcp(target(s), flagSYN)} {
				action, _, d := b.run(frame)
				got := rule.CodeAllowed
				if action != actPass {
					got = d.verdict(p, m).Code
				}
				if got != code {
					t.Errorf("%s: %s, want %s", s, got, code)
				}
			}
		}
	}
	for s, want := range map[string]bool{"203.0.113.8": true, "2001:db8::1": true, "10.2.9.9": true, "10.1.2.3": false, "169.254.169.254": false} {
		if action, _, _ := b.run(ping(addr(s))); (action == actPass) != want {
			t.Errorf("an echo request to %s got action %d", s, action)
		}
	}
}

func TestKindsOfPacket(t *testing.T) {
	needFilter(t)
	b := newBench(t, policyOf(t, nil, nil), rule.Machine{Own: rule.Own{addr("fd00::1")}})
	defer b.close()
	v4, v6 := target("203.0.113.8:443"), target("[2001:db8::1]:443")
	udp4, udp6, tcp4 := udp(v4), udp(v6), tcp(v4, flagSYN)
	const passes cause = 0
	for name, c := range map[string]struct {
		frame []byte
		want  cause
	}{
		"don't fragment":          {with(udp4, ethSize+6, 0x40), passes},
		"padding":                 {append(slices.Clone(udp4), 0, 0, 0), passes},
		"ARP":                     {ethernet(unix.ETH_P_ARP, make([]byte, arpSize)), passes},
		"solicitation":            {icmp(addr("ff02::1:ff00:1"), solicitation), passes},
		"advertisement":           {icmp(addr("fe80::1"), advertised), passes},
		"advertisement to host":   {icmp(addr("fd00::1"), advertised), passes},
		"discovery off the link":  {icmp(addr("fd00::2"), solicitation), protocol},
		"discovery of metadata":   {icmp(addr("fe80::a9fe:a9fe"), solicitation), protocol},
		"discovery, routed":       {with(icmp(addr("fe80::1"), solicitation), ethSize+7, 64), malformed},
		"router advertisement":    {icmp(addr("ff02::1"), 134), protocol},
		"redirect":                {icmp(addr("fe80::1"), 137), protocol},
		"ICMP redirect":           {icmp(v4.Addr(), 5), protocol},
		"ICMPv6 in IPv4":          {ip(v4.Addr(), unix.IPPROTO_ICMPV6, []byte{0: solicitation, 23: 0}), protocol},
		"first fragment":          {with(udp4, ethSize+6, 0x20), fragment},
		"last fragment":           {with(udp4, ethSize+6, 0, 1), fragment},
		"IPv6 fragment":           {with(udp6, ethSize+6, unix.IPPROTO_FRAGMENT), fragment},
		"options":                 {with(tcp4, ethSize, 0x46), options},
		"hop-by-hop header":       {with(udp6, ethSize+6, unix.IPPROTO_HOPOPTS), options},
		"routing header":          {with(udp6, ethSize+6, unix.IPPROTO_ROUTING), options},
		"destination options":     {with(udp6, ethSize+6, unix.IPPROTO_DSTOPTS), options},
		"authentication header":   {with(udp6, ethSize+6, unix.IPPROTO_AH), protocol},
		"IP in IP":                {ip(v4.Addr(), unix.IPPROTO_IPIP, udp4[ethSize:]), protocol},
		"GRE":                     {with(udp4, ethSize+9, unix.IPPROTO_GRE), protocol},
		"SCTP":                    {with(udp6, ethSize+6, unix.IPPROTO_SCTP), protocol},
		"VLAN":                    {ethernet(unix.ETH_P_8021Q, append([]byte{0, 1}, udp4[12:]...)), notIP},
		"QinQ":                    {ethernet(unix.ETH_P_8021AD, append([]byte{0, 1}, udp4[12:]...)), notIP},
		"MPLS":                    {ethernet(unix.ETH_P_MPLS_UC, udp4[ethSize:]), notIP},
		"short ARP":               {ethernet(unix.ETH_P_ARP, make([]byte, arpSize-1)), malformed},
		"short IPv4 header":       {with(udp4, ethSize, 0x44), malformed},
		"IPv6 marked as IPv4":     {with(udp6, 12, 0x08, 0), malformed},
		"IPv4 marked as IPv6":     {with(udp6, ethSize, 0x45), malformed},
		"cut UDP header":          {udp4[:len(udp4)-1], malformed},
		"cut TCP header":          {tcp4[:len(tcp4)-1], malformed},
		"port beyond the length":  {with(udp4, ethSize+2, 0, ip4Size+2), malformed},
		"length below the header": {with(udp4, ethSize+2, 0, 0), malformed},
		"length beyond the frame": {with(udp6, ethSize+4, 1, 0), malformed},
	} {
		if action, _, d := b.run(c.frame); d.Cause != c.want || c.want != passes && action != actDrop {
			t.Errorf("%s: action %d with cause %d, want cause %d", name, action, d.Cause, c.want)
		}
	}
}

// sum is the Internet checksum's sum, which a change that mends the checksum leaves as it was.
func sum(data []byte) (s uint32) {
	for ; len(data) > 1; data = data[2:] {
		s += uint32(be.Uint16(data))
	}
	return s % 0xffff
}

func TestRefusedSegmentBecomesItsReset(t *testing.T) {
	needFilter(t)
	b := newBench(t, policyOf(t, nil, nil), rule.Machine{})
	defer b.close()
	for _, dst := range []netip.AddrPort{target("10.0.0.1:80"), target("[fd00::1]:80")} {
		in := tcp(dst, flagSYN)
		action, out, _ := b.run(in)
		size := dst.Addr().BitLen() / 8
		header, source := out[len(out)-tcpSize:], out[len(out)-tcpSize-2*size:][:size]
		if action != actRedirect || !bytes.Equal(out[:6], in[6:12]) || !bytes.Equal(source, dst.Addr().AsSlice()) || be.Uint16(header) != 80 ||
			be.Uint32(header[tcpSeq:]) != 77 || be.Uint32(header[tcpAck:]) != 0x01030000 || header[tcpFlags] != flagRST|flagACK || sum(in) != sum(out) {
			t.Errorf("action %d on\n%x, leaving\n%x", action, in, out)
		}
		if action, _, _ := b.run(tcp(dst, flagRST)); action != actDrop {
			t.Errorf("a reset got action %d", action)
		}
	}
}

func TestFullRingStillDropsAndCounts(t *testing.T) {
	needFilter(t)
	b := newBench(t, policyOf(t, nil, nil), rule.Machine{})
	defer b.close()
	const sent = 5000
	action, err := b.program.Run(&ebpf.RunOptions{Data: udp(target("10.0.0.1:53")), Repeat: sent})
	must(t, err)
	must(t, b.reports.reader.Flush())
	read := 0
	for _, err := b.reports.next(); err == nil; _, err = b.reports.next() {
		read++
	}
	if missed := b.reports.missed(); action != actDrop || missed == 0 || read+missed < sent {
		t.Errorf("action %d, %d read and %d counted", action, read, missed)
	}
}

// nearby draws addresses at and beside the edges of ranges, in all forms.
func nearby() *rapid.Generator[netip.Addr] {
	return rapid.Custom(func(t *rapid.T) netip.Addr {
		a := addr(rapid.SampledFrom([]string{
			"0.0.0.0", "10.0.0.0", "10.1.2.3", "11.0.0.0", "100.64.0.0", "100.100.100.200", "127.0.0.1", "168.63.129.16", "169.254.169.254", "172.32.0.0",
			"192.0.0.192", "192.168.0.0", "198.20.0.0", "203.0.113.8", "224.0.0.0", "255.255.255.255",
			"::", "2001::", "2001:db8::1", "2002::", "64:ff9b:1::", "fc00::", "fd00:ec2::254", "fe80::", "fec0::", "ff02::1",
		}).Draw(t, "base"))
		for range rapid.IntRange(0, 2).Draw(t, "steps") {
			if next := rapid.SampledFrom([]netip.Addr{a.Next(), a.Prev()}).Draw(t, "step"); next.IsValid() {
				a = next
			}
		}
		if a.Is6() || rapid.Bool().Draw(t, "plain") {
			return a
		}
		b := a.As4()
		form := rapid.SampledFrom([]string{"::%s", "::ffff:%s", "::ffff:0:%s", "64:ff9b::%s", "64:ff9b:1::%s", "64:ff9b:1:2::%s", "2002:%s::", "2002:%s::7"}).Draw(t, "form")
		return addr(fmt.Sprintf(form, fmt.Sprintf("%x:%x", b[:2], b[2:])))
	})
}

func TestProgramAgreesWithTheRules(t *testing.T) {
	needFilter(t)
	port := rapid.SampledFrom([]uint16{1, 52, 53, 54, 255, 256, 1000, 8080, 32768, 65534, 65535})
	text := rapid.Custom(func(t *rapid.T) string {
		a := nearby().Draw(t, "addr").Unmap()
		prefix, _ := a.Prefix(max(0, a.BitLen()-rapid.SampledFrom([]int{0, 0, 1, 8, 16, 24, 32, 80, 120}).Draw(t, "free bits")))
		from, to := port.Draw(t, "from"), port.Draw(t, "to")
		return prefix.String() + rapid.SampledFrom([]string{"", fmt.Sprint(":", from), fmt.Sprint(":", min(from, to), "-", max(from, to))}).Draw(t, "ports")
	})
	allowable := text.Filter(func(s string) bool {
		_, err := rule.Parse(s)
		return err == nil
	})
	testbed.Property(t, func(t *rapid.T) {
		p := policyOf(t, rapid.SliceOfN(allowable, 0, 12).Draw(t, "allow"), rapid.SliceOfN(text, 0, 3).Draw(t, "deny"))
		m := rule.Machine{Own: rapid.SliceOfN(rapid.Map(nearby(), netip.Addr.Unmap), 0, 4).Draw(t, "own"), Listening: rapid.SliceOfN(port, 0, 2).Draw(t, "listening")}
		b := newBench(t, p, m)
		defer b.close()
		for range 150 {
			dst := netip.AddrPortFrom(nearby().Draw(t, "dst"), port.Draw(t, "port"))
			for _, frame := range [][]byte{udp(dst), tcp(dst, flagSYN)} {
				action, _, d := b.run(frame)
				if v := p.Packet(dst, m); v.Allowed != (action == actPass) || !v.Allowed && d.dst() != dst {
					t.Fatalf("%s: action %d, reported as %s, but the rules say: %s", dst, action, d.dst(), v)
				}
				if at := rule.TargetOf(dst); action == actPass && (!p.Connect(at).Allowed || !p.Address(at, dst.Addr(), m.Own).Allowed) {
					t.Fatalf("%s passes, and the gateway would refuse it", dst)
				}
			}
			action, _, _ := b.run(ping(dst.Addr()))
			if v := p.Packet(netip.AddrPortFrom(dst.Addr(), 0), m); v.Allowed != (action == actPass) {
				t.Fatalf("an echo request got action %d, but the rules say: %s", action, v)
			}
		}
	})
}
