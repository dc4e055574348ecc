package rule

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// CodeCeiling is the code of whatever the machine policy refuses.
const CodeCeiling = "machine_policy"

// AskAdministrator is the remedy for it.
const AskAdministrator = "only this machine's administrator can allow it"

// Bound is one list of a Ceiling.
type Bound struct {
	// Name says where it is written. A Bound without one is not in force.
	Name  string
	Rules []Rule
}

// Ceiling is the most that any policy allows. It grants nothing, and nil limits nothing.
type Ceiling struct {
	Allow, Deny Bound
	// Private holds the names that may resolve to an inward address.
	Private Bound
}

// ParseBound reads a rule of a ceiling, which may be as wide as a deny rule and names no URL.
func ParseBound(s string) (Rule, error) {
	r, err := ParseDeny(s)
	if err == nil && r.path != nil {
		return Rule{}, badRule(s, errors.New("a ceiling holds hosts, and no URLs")).Fix("write it as in api.example.com:443")
	}
	return r, err
}

// CompileUnder is Compile for a policy that allows nothing beyond c.
func CompileUnder(c *Ceiling, m *manifest.Manifest) (*Policy, error) {
	p, err := Compile(m)
	if err != nil {
		return nil, err
	}
	if p.ceiling = c; p.perCall != nil {
		p.perCall.standing.ceiling = c
	}
	return p, nil
}

func (b Bound) refuse(target, how string) Verdict {
	return Block(target, CodeCeiling, "the machine policy's %s %s", b.Name, how).fix(AskAdministrator)
}

func (b Bound) lacks(match func(Rule) bool) bool {
	return b.Name != "" && !slices.ContainsFunc(b.Rules, match)
}

func (c *Ceiling) judge(target string, denies, allows func(Rule) bool) Verdict {
	if c == nil {
		return Verdict{Allowed: true}
	}
	if r, ok := find(c.Deny.Rules, denies); ok {
		return c.Deny.refuse(target, "has "+r.text)
	}
	if c.Allow.lacks(allows) {
		return c.Allow.refuse(target, "does not include it")
	}
	return Verdict{Allowed: true}
}

func (c *Ceiling) name(h Host) Verdict {
	has := func(r Rule) bool { return r.hasHost(h) }
	return c.judge(h.String(), func(r Rule) bool { return r.from == 0 && has(r) }, has)
}

// Connect decides on a target. Each address that is dialled for it must also pass Address.
func (c *Ceiling) Connect(t Target) Verdict {
	return c.judge(t.String(), func(r Rule) bool { return r.denies(t) }, func(r Rule) bool {
		addr, literal := t.Host.Addr()
		return r.has(t) && (!literal || Classify(addr) == Outside || r.opens(addr))
	})
}

// Address decides whether a connection to t may go to addr.
func (c *Ceiling) Address(t Target, addr netip.Addr, own Own) Verdict {
	at := Target{HostOf(addr), t.Port}
	if v := c.judge(t.String(), func(r Rule) bool { return r.denies(at) }, func(Rule) bool { return true }); c == nil || !v.Allowed {
		return v
	}
	inward := Classify(at.Host.addr) != Outside || own.Contains(at.Host.addr)
	if inward && t.Host.name != "" && !t.Host.Loopback() && c.Private.lacks(func(r Rule) bool { return r.hasHost(t.Host) }) {
		return c.Private.refuse(t.String(), "does not let it resolve to an inward address")
	}
	return Verdict{Allowed: true}
}

// Admit refuses an allow rule of which the ceiling leaves nothing.
func (c *Ceiling) Admit(r Rule) Verdict {
	return c.judge(r.text, func(d Rule) bool { return d.covers(r) }, r.meets)
}

// AdmitSecretHost is Admit for an entry of a secret's hosts. It passes what Compile refuses.
func (c *Ceiling) AdmitSecretHost(s string) Verdict {
	r, err := parseSecretHost(s)
	if err != nil {
		return Verdict{Allowed: true}
	}
	return c.Admit(r)
}

// AdmitPrivate is Admit for an entry of network.private.
func (c *Ceiling) AdmitPrivate(r Rule) Verdict {
	if c != nil && c.Private.lacks(r.meets) {
		return c.Private.refuse(r.text, "does not include it")
	}
	return Verdict{Allowed: true}
}

// Narrows reports whether the ceiling takes away some of what r allows.
func (c *Ceiling) Narrows(r Rule) bool {
	return !c.judge(r.text, r.meets, func(a Rule) bool { return a.covers(r) }).Allowed
}

// meets reports whether some target is in both rules.
func (r Rule) meets(other Rule) bool {
	ports := r.from == 0 || other.from == 0 || r.from <= other.to && other.from <= r.to
	return ports && (r.holdsName(other) || other.holdsName(r) ||
		slices.ContainsFunc(r.prefixes, func(p netip.Prefix) bool { return slices.ContainsFunc(other.prefixes, p.Overlaps) }))
}

// covers reports whether each target of other is in r.
func (r Rule) covers(other Rule) bool {
	if r.from != 0 && (other.from < r.from || other.to > r.to) {
		return false
	}
	if other.prefixes == nil {
		return r.holdsName(other)
	}
	return !slices.ContainsFunc(other.prefixes, func(p netip.Prefix) bool {
		return !slices.ContainsFunc(r.prefixes, func(q netip.Prefix) bool { return q.Bits() <= p.Bits() && q.Contains(p.Addr()) })
	})
}

func (r Rule) holdsName(other Rule) bool {
	return other.name != "" && (r.below || !other.below) && r.hasHost(Host{name: other.name})
}
