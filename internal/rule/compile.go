package rule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Policy is the network rules of one manifest. It never changes.
type Policy struct {
	mode       manifest.Mode
	learning   bool
	howToGrant func(flag, value string) string
	ceiling    *Ceiling

	allow, allowURL []Rule
	deny, denyURL   []Rule
	private         []Rule
	secrets         []secretHost
	// grants is every rule that opens a port: allow rules of both kinds, and secrets' hosts.
	grants []Rule
	// governing is every URL rule that allows, open or not. Only those allow requests to their hosts.
	governing []Rule

	// perCall is nil unless verdicts depend on calls. Idle is set while there is no network for want of one.
	perCall *perCall
	idle    bool
}

type secretHost struct {
	Rule
	secret string
}

// Check reports all that is wrong with a manifest's rules and its secrets' hosts.
func Check(m *manifest.Manifest) error {
	_, err := Compile(m)
	return err
}

// Compile reports all faults at once, joined.
func Compile(m *manifest.Manifest) (*Policy, error) {
	p := &Policy{mode: m.Network.Mode, learning: m.Network.Learning, howToGrant: m.HowToGrant}
	var errs []error
	parseAll := func(list []string, parse func(string) (Rule, error)) (hosts, urls []Rule) {
		var rules []Rule
		for _, s := range list {
			if r, err := parse(s); err != nil {
				errs = append(errs, err)
			} else {
				rules = append(rules, r)
			}
		}
		return split(rules)
	}
	p.allow, p.allowURL = parseAll(m.Network.Allow, Parse)
	p.deny, p.denyURL = parseAll(m.Network.Deny, ParseDeny)
	p.private, _ = parseAll(m.Network.Private, parsePrivate)
	p.grants = slices.Concat(p.allow, p.allowURL)
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		s := m.Secrets[name]
		if s.Expose && len(s.Hosts) > 0 {
			errs = append(errs, fault.Usage("secret %s is exposed, so nothing can hold it to its hosts", name).
				Fix("remove expose, or move the hosts to network.allow"))
			continue
		}
		hosts, _ := parseAll(s.Hosts, parseSecretHost)
		p.grants = append(p.grants, hosts...)
		for _, r := range hosts {
			p.secrets = append(p.secrets, secretHost{r, name})
			if r.scheme == "http" && r.prefixes == nil && !p.isPrivate(Host{name: r.name}) {
				errs = append(errs, inClear(r.text).Fix("drop http://, or list %s under network.private", r.name))
			}
		}
	}
	p.governing = slices.Clone(p.allowURL)
	if grants := m.Tools.Grants(); len(grants) > 0 || m.Network.Idle == manifest.IdleNone {
		p.perCall = &perCall{named: manifest.Tools{Rules: grants}, idleNone: m.Network.Idle == manifest.IdleNone, standing: p}
		for _, tool := range grants {
			hosts, urls := parseAll(tool.Network, Parse)
			p.perCall.tools = append(p.perCall.tools, toolRules{tool.Match, slices.Concat(hosts, urls)})
			p.governing = append(p.governing, urls...)
		}
	}
	if err := errors.Join(append(errs, p.checkMode())...); err != nil {
		return nil, err
	}
	return p.During(nil), nil
}

func (p *Policy) checkMode() error {
	switch p.mode {
	case "", manifest.Allowlist, manifest.All, manifest.Direct:
	case manifest.None:
		if len(p.allow)+len(p.allowURL)+len(p.toolRules()) > 0 {
			return fault.Usage("the network mode is none, yet there is an allow rule").Fix("remove one of the two")
		}
		if len(p.secrets) > 0 {
			return fault.Usage("the network mode is none, yet secret %s is brokered to a host", p.secrets[0].secret).Fix("remove one of the two")
		}
	default:
		return fault.Usage("%s is not a network mode", quote(string(p.mode))).Fix("use none, allowlist, all or direct")
	}
	return nil
}

// Caveat returns a warning if a manifest has a rule that can't hold against a
// hostile server, and else nothing. A server that may reach any address can
// reach a host without its name, or through a relay.
func Caveat(m *manifest.Manifest) string {
	if m.Network.Mode != manifest.All {
		return ""
	}
	p, err := Compile(m)
	if err != nil {
		return "" // the start is refused
	}
	// The catalog's rule against a telemetry host is none that a person relies on.
	quiet := func(r Rule) bool {
		return slices.Contains(m.Network.Quiet, r.text) && m.SourceOf("network.deny", r.text) != ""
	}
	// A request for a secret's host that goes round the broker has no secret.
	narrowing := slices.Concat(p.deny, p.denyURL, p.governing)
	if p.learning {
		narrowing = append(narrowing, p.toolRules()...)
	}
	r, ok := find(narrowing, func(r Rule) bool {
		guardsSecret := r.path != nil && slices.ContainsFunc(p.secrets, func(s secretHost) bool { return s.hasHost(Host{name: r.name}) })
		return r.prefixes == nil && !guardsSecret && !quiet(r) && !p.isPrivate(Host{name: r.name})
	})
	if !ok {
		return ""
	}
	return fmt.Sprintf("in the network mode all, a server can get round the rule %s by using the host's address or another name for it; an allowlist has no such gap", quote(r.text))
}

// CheckPrivate checks an entry of network.private.
func CheckPrivate(s string) error {
	_, err := parsePrivate(s)
	return err
}

func parsePrivate(s string) (Rule, error) {
	r, err := parse(strings.TrimSpace(s))
	if _, icann := r.publicSuffix(); err == nil && icann {
		err = fmt.Errorf("anyone can register a name under %s", r.name)
	}
	if err == nil && (r.name == "" || r.from != 0) {
		err = errors.New("it takes a name alone, and an inward address is opened by an allow rule")
	}
	if err != nil {
		return Rule{}, fault.New(fault.ExitUsage, "bad_rule", "bad private name %s: %w", quote(s), err).
			Fix("write it as in db.corp.example or *.corp.example")
	}
	return r, nil
}

// CheckSecretHost checks an entry of a secret's hosts.
func CheckSecretHost(s string) error {
	_, err := parseSecretHost(s)
	return err
}

func parseSecretHost(s string) (Rule, error) {
	written := strings.TrimSpace(s)
	bad := func(err error) (Rule, error) {
		return Rule{}, fault.New(fault.ExitUsage, "bad_rule", "bad host %s for a secret: %w", quote(s), err).
			Fix("write it as in api.example.com, api.example.com:8443 or http://localhost:8080")
	}
	scheme, authority, isURL := strings.Cut(written, "://")
	if !isURL {
		scheme, authority = "https", written
	}
	r := Rule{text: written, scheme: strings.ToLower(scheme)}
	if DefaultPort(r.scheme) == 0 {
		return bad(errors.New("only HTTP requests can be brokered; for any other protocol the secret must be exposed"))
	}
	if authority = strings.TrimSuffix(authority, "/"); strings.Contains(authority, "/") {
		return bad(errors.New("it takes no path and no range; narrow its use with a URL rule"))
	}
	if err := r.parseAuthority(authority); err != nil {
		return bad(err)
	}
	if listed, _ := r.publicSuffix(); listed {
		return bad(fmt.Errorf("anyone can get a name under %s", r.name))
	}
	if r.from != r.to {
		return bad(errors.New("it takes one port"))
	}
	if r.from == 0 {
		r.from, r.to = DefaultPort(r.scheme), DefaultPort(r.scheme)
	}
	if r.scheme == "http" && r.prefixes != nil && Classify(r.prefixes[0].Addr()) == Outside {
		return Rule{}, inClear(s).Fix("drop http://")
	}
	return r, nil
}

func inClear(host string) *fault.Error {
	return fault.New(fault.ExitUsage, CodeInClear, "%s would send a secret in clear, which is allowed only to an inward address", quote(host))
}
