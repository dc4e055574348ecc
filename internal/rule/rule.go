package rule

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const maxRule = 2048

// Rule is one entry of an allow or deny list. The zero Rule matches nothing.
type Rule struct {
	text string

	// A rule has a name, with or without all below it, or else addresses.
	name     string
	below    bool
	prefixes []netip.Prefix
	// from is zero for any port.
	from, to uint16

	// The rest is set in URL rules. A secret's host has only a scheme.
	scheme       string
	explicitPort bool
	methods      []string
	path         pattern
}

// Parse reads an allow rule.
func Parse(s string) (Rule, error) {
	r, err := ParseDeny(s)
	if err != nil {
		return Rule{}, err
	}
	if _, icann := r.publicSuffix(); icann {
		return Rule{}, badRule(s, fmt.Errorf("anyone can register a name under %s", r.name)).
			Fix("name a domain, as in *.example.%s, or use the network mode all", r.name)
	}
	if r.loopback() && r.from == 0 {
		return Rule{}, badRule(s, errors.New("a loopback rule needs a port")).Fix("write it as in localhost:5432 or localhost:3000-3999")
	}
	if len(r.prefixes) == 1 && r.prefixes[0].IsSingleIP() && r.prefixes[0].Addr().IsUnspecified() {
		return Rule{}, badRule(s, errors.New("that address is no destination")).Fix("for this machine write localhost and a port")
	}
	return r, nil
}

// ParseDeny reads a deny rule, which may be wider than an allow rule.
func ParseDeny(s string) (Rule, error) {
	r, err := parse(strings.TrimSpace(s))
	if err != nil {
		return Rule{}, badRule(s, err)
	}
	return r, nil
}

func badRule(s string, err error) *fault.Error {
	return fault.New(fault.ExitUsage, "bad_rule", "bad rule %s: %w", quote(s), err).
		Fix("a rule looks like api.example.com:443, *.example.com, 10.0.0.0/8 or 'GET https://api.example.com/v1/**'")
}

func parse(s string) (Rule, error) {
	r := Rule{text: s}
	switch {
	case s == "":
		return r, errors.New("it is empty")
	case len(s) > maxRule:
		return r, fmt.Errorf("it is longer than %d bytes", maxRule)
	}
	head, rest, isURL := strings.Cut(s, "://")
	if !isURL {
		if strings.ContainsAny(s, " \t") {
			return r, errors.New("it has a space, and methods go only with a whole URL")
		}
		err := r.parseAuthority(s)
		return r, err
	}
	i := strings.LastIndexAny(head, " \t")
	if i >= 0 {
		if err := r.parseMethods(head[:i]); err != nil {
			return r, err
		}
	}
	err := r.parseURL(head[i+1:], rest)
	return r, err
}

func (r *Rule) parseMethods(list string) error {
	if strings.TrimSpace(list) == "*" {
		return nil
	}
	for method := range strings.SplitSeq(list, ",") {
		method = strings.ToUpper(strings.TrimSpace(method))
		if method == "" || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" {
			return fmt.Errorf("%s is not a list of methods such as GET,HEAD", quote(list))
		}
		r.methods = append(r.methods, method)
	}
	return nil
}

func (r *Rule) parseURL(scheme, rest string) error {
	r.scheme = strings.ToLower(scheme)
	port := DefaultPort(r.scheme)
	if port == 0 {
		return errors.New("a URL rule starts with http:// or https://; for any other protocol write host:port")
	}
	if strings.ContainsAny(rest, " \t") {
		return errors.New("the URL has a space")
	}
	authority, path, hasPath := strings.Cut(rest, "/")
	if !hasPath {
		path = "**"
	}
	if strings.Contains(authority, "@") {
		return errors.New("a rule can't hold a user name")
	}
	err := r.parseAuthority(authority)
	if err != nil {
		return err
	}
	if r.explicitPort = r.from != 0; !r.explicitPort {
		r.from, r.to = port, port
	}
	r.path, err = parsePattern("/" + path)
	return err
}

// DefaultPort returns the port of http or https, and zero for any other scheme.
func DefaultPort(scheme string) uint16 {
	switch scheme {
	case "http":
		return 80
	case "https":
		return 443
	}
	return 0
}

func (r *Rule) parseAuthority(s string) error {
	host, ports, hasPorts := cutPort(s)
	if slash, colon := strings.IndexByte(s, '/'), strings.LastIndexByte(s, ':'); slash >= 0 && colon > slash {
		host, ports, hasPorts = s[:colon], s[colon+1:], true
	}
	if strings.Contains(ports, "/") {
		return errors.New("a path goes only with a whole URL, as in https://host/path")
	}
	if hasPorts {
		if err := r.parsePorts(ports); err != nil {
			return err
		}
	}
	if strings.Contains(host, "/") {
		return r.parsePrefix(host)
	}
	if host == "*" {
		return errors.New("* alone is no host; the network mode all allows every outside host")
	}
	name, below := strings.CutPrefix(strings.Replace(host, "*.", ".", 1), ".")
	if strings.Contains(strings.TrimPrefix(host, "*."), "*") {
		return errors.New("* can only stand first in a host, as in *.example.com")
	}
	h, err := ParseHost(name)
	switch {
	case err != nil:
		return err
	case h.addr.IsValid() && below:
		return errors.New("a range of addresses is written as in 10.0.0.0/8")
	case h.addr.IsValid():
		r.prefixes = []netip.Prefix{single(h.addr)}
	case h.Loopback():
		r.name, r.below = "localhost", true
		r.prefixes = []netip.Prefix{single(loopback4()), single(netip.IPv6Loopback())}
	default:
		r.name, r.below = h.name, below
	}
	return nil
}

func (r *Rule) parsePorts(s string) (err error) {
	from, to, isRange := strings.Cut(s, "-")
	if !isRange {
		to = from
	}
	if r.from, err = parsePort(from); err != nil {
		return err
	}
	if r.to, err = parsePort(to); err != nil {
		return err
	}
	if r.to < r.from {
		return errors.New("the range of ports runs backwards")
	}
	return nil
}

func (r *Rule) parsePrefix(s string) error {
	p, err := netip.ParsePrefix(strings.NewReplacer("[", "", "]", "").Replace(s))
	if err != nil {
		return errors.New("it is not a range such as 10.0.0.0/8, and a path goes only with a whole URL")
	}
	if p != p.Masked() {
		return fmt.Errorf("the range that holds this address is %s", p.Masked())
	}
	if p.Addr().Is4In6() {
		p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
	}
	r.prefixes = []netip.Prefix{p}
	return nil
}

func single(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

// String returns the rule as it was written.
func (r Rule) String() string { return r.text }

// publicSuffix reports whether r is a wildcard over names that strangers can register.
func (r Rule) publicSuffix() (listed, icann bool) {
	if !r.below || r.prefixes != nil {
		return false, false
	}
	suffix, icann := publicsuffix.PublicSuffix("a." + r.name)
	listed = len(suffix) >= len(r.name) && (icann || strings.Contains(suffix, "."))
	return listed, listed && icann
}

func (r Rule) loopback() bool {
	return len(r.prefixes) > 0 && r.prefixes[0].Addr().IsLoopback() && !wide(r.prefixes[0])
}

func (r Rule) hasHost(h Host) bool {
	switch {
	case h.addr.IsValid():
		return r.hasAddr(h.addr)
	case h.Loopback():
		return slices.ContainsFunc(h.LocalAddrs(), r.hasAddr)
	}
	return h.name != "" && (h.name == r.name || r.below && h.under(r.name))
}

func (r Rule) hasAddr(addr netip.Addr) bool {
	return slices.ContainsFunc(r.prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}

func (r Rule) hasPort(port uint16) bool { return r.from == 0 || r.from <= port && port <= r.to }

func (r Rule) has(t Target) bool { return r.hasPort(t.Port) && r.hasHost(t.Host) }

// opens reports whether r names an inward address.
func (r Rule) opens(addr netip.Addr) bool {
	if _, inside := embedded(addr); inside {
		return slices.Contains(r.prefixes, single(addr))
	}
	return r.hasAddr(addr) && !wide(r.prefixes[0])
}

// governs reports whether a URL rule rules out tunnels to t. It does so for its
// whole host, except on loopback, where each port is a service of its own.
func (r Rule) governs(t Target) bool {
	if r.loopback() {
		return t.Host.Loopback() && r.hasPort(t.Port)
	}
	return r.hasHost(t.Host)
}

func (r Rule) hasMethod(method string) bool {
	return r.methods == nil || slices.Contains(r.methods, method)
}
