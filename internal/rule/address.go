package rule

import (
	"net"
	"net/netip"
	"slices"
	"sync"
)

// Class says what kind of place an address leads to. It reads as an adjective.
type Class string

// The classes. All but Outside are inward.
const (
	Outside     Class = "outside"
	Loopback    Class = "loopback"
	Private     Class = "private"
	LinkLocal   Class = "link-local"
	CarrierNAT  Class = "carrier-grade NAT"
	UniqueLocal Class = "unique-local"
	Multicast   Class = "multicast"
	Unspecified Class = "unspecified"
	Reserved    Class = "reserved"
	Metadata    Class = "cloud metadata"
)

type addressRange struct {
	prefix netip.Prefix
	class  Class
}

// inwardRanges lists narrow ranges before those that contain them.
var inwardRanges = sync.OnceValue(func() (table []addressRange) {
	add := func(class Class, prefixes ...string) {
		for _, p := range prefixes {
			table = append(table, addressRange{netip.MustParsePrefix(p), class})
		}
	}
	add(Metadata,
		"169.254.169.254/32",                    // nearly every cloud
		"fd00:ec2::254/128",                     // AWS
		"169.254.170.2/32",                      // AWS container credentials
		"169.254.170.23/32", "fd00:ec2::23/128", // AWS pod identity
		"fd20:ce::254/128", "169.254.169.252/32", // Google
		"168.63.129.16/32",                         // Azure's host agent
		"100.100.100.200/32",                       // Alibaba
		"192.0.0.192/32", "fd00:c1::a9fe:a9fe/128", // Oracle
		"169.254.0.23/32",                     // Tencent
		"169.254.42.42/32", "fd00:42::42/128", // Scaleway
		"fd00:a9fe:a9fe::1/128", // Akamai
		"fe80::a9fe:a9fe/128",   // OpenStack
	)
	add(Loopback, "127.0.0.0/8", "::1/128")
	add(Unspecified, "0.0.0.0/8", "::/128")
	add(Private, "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fec0::/10")
	add(LinkLocal, "169.254.0.0/16", "fe80::/10")
	add(CarrierNAT, "100.64.0.0/10")
	add(UniqueLocal, "fc00::/7")
	add(Multicast, "224.0.0.0/4", "ff00::/8")
	add(Reserved, "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "64:ff9b:1::/48", "100::/64", "2001::/32")
	return table
})

// Classify looks through the forms that carry an IPv4 address inside an IPv6 one.
func Classify(addr netip.Addr) Class {
	addr = addr.WithZone("").Unmap()
	if !addr.IsValid() {
		return Unspecified
	}
	class := lookUp(addr)
	if inner, ok := embedded(addr); ok {
		if c := lookUp(inner); class == Outside || c == Metadata {
			return c
		}
	}
	return class
}

func lookUp(addr netip.Addr) Class {
	for _, r := range inwardRanges() {
		if r.prefix.Contains(addr) {
			return r.class
		}
	}
	return Outside
}

// embedded returns the IPv4 address that a NAT64, 6to4, IPv4-compatible or
// IPv4-translated address stands for.
func embedded(addr netip.Addr) (netip.Addr, bool) {
	if !addr.Is6() || addr.IsLoopback() || addr.IsUnspecified() {
		return netip.Addr{}, false
	}
	b := addr.As16()
	switch head := [12]byte(b[:12]); {
	case b[0] == 0x20 && b[1] == 0x02:
		return netip.AddrFrom4([4]byte(b[2:6])), true
	case head == [12]byte{}, head == [12]byte{8: 0xff, 9: 0xff},
		head == [12]byte{0, 0x64, 0xff, 0x9b}, [6]byte(b[:6]) == [6]byte{0, 0x64, 0xff, 0x9b, 0, 1}:
		return netip.AddrFrom4([4]byte(b[12:])), true
	}
	return netip.Addr{}, false
}

// Metadata reports whether h is the name or address of a cloud's metadata service.
func (h Host) Metadata() bool {
	if h.addr.IsValid() {
		return Classify(h.addr) == Metadata
	}
	return slices.Contains([]string{
		"metadata", "metadata.google.internal", "metadata.goog", "metadata.tencentyun.com",
		"instance-data", "instance-data.ec2.internal",
	}, h.name)
}

// Own lists the addresses of this machine's interfaces.
type Own []netip.Addr

// OwnAddrs asks the system.
func OwnAddrs() (Own, error) {
	addrs, err := net.InterfaceAddrs()
	var own Own
	for _, a := range addrs {
		if n, ok := a.(*net.IPNet); ok {
			if addr, ok := netip.AddrFromSlice(n.IP); ok {
				own = append(own, addr.Unmap())
			}
		}
	}
	return own, err
}

// Contains reports whether addr, or the IPv4 address inside it, leads to this machine.
func (o Own) Contains(addr netip.Addr) bool {
	inner, _ := embedded(addr)
	return addr.IsLoopback() || slices.Contains(o, addr) || slices.Contains(o, inner)
}

// wide reports whether p reaches beyond an inward range that it contains, as
// 0.0.0.0/0 does. Such a prefix doesn't name inward addresses.
func wide(p netip.Prefix) bool {
	if slices.ContainsFunc(inwardRanges(), func(r addressRange) bool {
		return r.prefix.Bits() <= p.Bits() && r.prefix.Contains(p.Addr())
	}) {
		return false
	}
	return slices.ContainsFunc(inwardRanges(), func(r addressRange) bool { return r.prefix.Overlaps(p) })
}
