// Package rule gives network rules their meaning. It parses hosts and rules,
// classifies addresses and hands down verdicts. It sends nothing and looks
// nothing up.
package rule

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	maxName  = 253
	maxLabel = 63
	// maxShown bounds the text from a server that a message repeats.
	maxShown = 200
)

// Host is a name or an address in its one canonical spelling, so == compares hosts.
type Host struct {
	name string
	addr netip.Addr
}

// ParseHost reads a name or an address, with no port. IPv6 may be in brackets.
func ParseHost(s string) (Host, error) {
	if len(s) > 4*maxName {
		return Host{}, fmt.Errorf("the host name is longer than %d bytes", maxName)
	}
	if strings.ContainsAny(s, ":[]") {
		inner := s
		if len(s) > 2 && s[0] == '[' && s[len(s)-1] == ']' {
			inner = s[1 : len(s)-1]
		}
		addr, err := netip.ParseAddr(inner)
		if err != nil || addr.Is4() || addr.Zone() != "" {
			return Host{}, fmt.Errorf("%s is not a host name or an address", quote(s))
		}
		return HostOf(addr), nil
	}
	name, err := toASCII(s)
	if err != nil {
		return Host{}, fmt.Errorf("%s is not a valid international name", quote(s))
	}
	name = strings.TrimSuffix(name, ".")
	if addr, err := netip.ParseAddr(name); err == nil && addr.Is4() {
		return HostOf(addr), nil
	}
	if err := checkName(name); err != nil {
		return Host{}, fmt.Errorf("%s is not a host name: %w", quote(s), err)
	}
	return Host{name: name}, nil
}

func toASCII(s string) (string, error) {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(s), nil
	}
	if !utf8.ValidString(s) {
		return "", errors.New("not UTF-8")
	}
	return idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(s)
}

func checkName(name string) error {
	if len(name) > maxName {
		return fmt.Errorf("it is longer than %d bytes", maxName)
	}
	var label string
	for label = range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabel {
			return errors.New("each part between dots has 1 to 63 characters")
		}
		if strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return errors.New("only letters, digits, - and _ can be part of one")
		}
	}
	// Resolvers read 127.1, 0x7f.1 and 2130706433 as addresses, each in its own way.
	hex, isHex := strings.CutPrefix(label, "0x")
	if strings.Trim(label, "0123456789") == "" || isHex && strings.Trim(hex, "0123456789abcdef") == "" {
		return errors.New("an IPv4 address is written as four decimal numbers")
	}
	return nil
}

// HostOf returns the host at an address.
func HostOf(addr netip.Addr) Host { return Host{addr: addr.WithZone("").Unmap()} }

// Addr returns the address, if the host is one.
func (h Host) Addr() (netip.Addr, bool) { return h.addr, h.addr.IsValid() }

// String returns the name in ASCII, or the address without brackets.
func (h Host) String() string {
	if h.addr.IsValid() {
		return h.addr.String()
	}
	return h.name
}

// Loopback reports whether h is a loopback address, or a name that always means one.
func (h Host) Loopback() bool { return h.addr.IsLoopback() || h.under("localhost") }

// Same is ==, except that localhost, 127.0.0.1 and ::1 are one host.
func (h Host) Same(other Host) bool { return h == other || h.localhost() && other.localhost() }

func (h Host) localhost() bool {
	return h.under("localhost") || h.addr == loopback4() || h.addr == netip.IPv6Loopback()
}

// LocalAddrs lists the addresses at which h may be found if it means
// localhost, its own first. A service may listen on either family alone.
func (h Host) LocalAddrs() []netip.Addr {
	switch {
	case !h.localhost():
		return nil
	case h.addr.Is6():
		return []netip.Addr{h.addr, loopback4()}
	}
	return []netip.Addr{loopback4(), netip.IPv6Loopback()}
}

func (h Host) under(domain string) bool {
	rest, ok := strings.CutSuffix(h.name, domain)
	return ok && domain != "" && (rest == "" || strings.HasSuffix(rest, "."))
}

func loopback4() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// Target is where a connection goes.
type Target struct {
	Host Host
	Port uint16
}

// ParseTarget reads host:port. Without a port it takes defaultPort, unless that is zero.
func ParseTarget(s string, defaultPort uint16) (Target, error) {
	name, port, hasPort := cutPort(s)
	host, err := ParseHost(name)
	if err != nil {
		return Target{}, err
	}
	if !hasPort {
		if defaultPort == 0 {
			return Target{}, fmt.Errorf("%s has no port", quote(s))
		}
		return Target{host, defaultPort}, nil
	}
	n, err := parsePort(port)
	return Target{host, n}, err
}

// TargetOf returns the target at an address.
func TargetOf(ap netip.AddrPort) Target { return Target{HostOf(ap.Addr()), ap.Port()} }

func (t Target) String() string {
	return net.JoinHostPort(t.Host.String(), strconv.Itoa(int(t.Port)))
}

// cutPort leaves a bare IPv6 address whole.
func cutPort(s string) (host, port string, found bool) {
	i := strings.LastIndexByte(s, ':')
	if i < 0 || strings.Contains(s[:i], ":") && !strings.HasSuffix(s[:i], "]") {
		return s, "", false
	}
	return s[:i], s[i+1:], true
}

func parsePort(s string) (uint16, error) {
	n, err := strconv.ParseUint(s, 10, 16)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%s is not a port from 1 to 65535", quote(s))
	}
	return uint16(n), nil
}

func quote(s string) string { return strconv.Quote(text.Cut(s, maxShown)) }
