package rule

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func (p *Policy) name(h Host) Verdict {
	target := h.String()
	if h.Metadata() {
		return metadata(target)
	}
	if v := p.ceiling.name(h); !v.Allowed {
		return v
	}
	if r, ok := find(p.deny, func(r Rule) bool { return r.from == 0 && r.hasHost(h) }); ok {
		return denied(target, r)
	}
	if r, ok := find(p.grants, func(r Rule) bool { return r.hasHost(h) }); ok {
		return allow(target, "by the rule %s", r)
	}
	if p.modeOpens(h, func(r Rule) bool { return r.hasHost(h) }) {
		return allow(target, "the network mode is %s", p.mode)
	}
	return p.notAllowed(target, Target{h, 443}.String())
}

// modeOpens reports whether the mode opens a host that no rule in force allows. Matches finds the rules that could.
func (p *Policy) modeOpens(h Host, matches func(Rule) bool) bool {
	if p.learning && (p.isPrivate(h) || slices.ContainsFunc(p.toolRules(), matches)) {
		return false
	}
	return p.mode == manifest.All || p.mode == manifest.Direct
}

func (p *Policy) service(h Host) Verdict {
	v := p.name(h)
	for range 2 {
		label, rest, _ := strings.Cut(h.name, ".")
		if v.Allowed || v.Code == CodeDenied || !strings.HasPrefix(label, "_") || rest == "" {
			break
		}
		target := v.Target
		h = Host{name: rest}
		v = p.name(h)
		v.Target = target
	}
	return v
}

func (p *Policy) connect(t Target) Verdict {
	target := t.String()
	if t.Host.Metadata() {
		return metadata(target)
	}
	if r, ok := p.denies(t); ok {
		return denied(target, r)
	}
	// Port 80 of a secret's host stands for the port that requests are upgraded to.
	if up, _ := p.Upstream(t, false); up != t {
		v := p.connect(up)
		v.Target = target
		return v
	}
	if v := p.ceiling.Connect(t); !v.Allowed {
		return v
	}
	v := p.grant(t)
	if addr, ok := t.Host.Addr(); ok && Classify(addr) != Outside && v.Code != CodeURLRulesOnly {
		if screened := p.Address(t, addr, nil); !screened.Allowed {
			return screened
		}
	}
	if t.Host.Loopback() && v.Code != CodeURLRulesOnly && !slices.ContainsFunc(p.grants, func(r Rule) bool { return r.has(t) && r.loopback() }) {
		return p.inward(t, "it is on this machine")
	}
	return v
}

func (p *Policy) grant(t Target) Verdict {
	target := t.String()
	has := func(r Rule) bool { return r.has(t) }
	governs := func(r Rule) bool { return r.governs(t) }
	if slices.ContainsFunc(p.governing, governs) {
		// Where another rule opens the port, a request outside its tool's call gets as far as a refusal that names it.
		if !slices.ContainsFunc(p.governing, has) || !slices.ContainsFunc(p.grants, has) {
			return Block(target, CodeURLRulesOnly, "this host has URL rules, and none is for this port").
				fix(p.toAllow(Request{Target: t, TLS: t.Port != 80}.origin() + "/**"))
		}
		v := allow(target, "for the requests that its URL rules allow")
		v.Inspect = true
		return v
	}
	if i := slices.IndexFunc(p.secrets, func(s secretHost) bool { return s.has(t) }); i >= 0 {
		v := allow(target, "it is a host of the secret %s", p.secrets[i].secret)
		v.Inspect = true
		return v
	}
	var v Verdict
	if r, ok := find(p.allow, has); ok {
		v = allow(target, "by the rule %s", r)
	} else if p.modeOpens(t.Host, has) {
		v = allow(target, "the network mode is %s", p.mode)
	} else {
		return p.notAllowed(target, t.Grantable())
	}
	v.Inspect = slices.ContainsFunc(p.denyURL, governs)
	return v
}

// Address decides whether a connection that Connect allowed may go to addr.
func (p *Policy) Address(t Target, addr netip.Addr, own Own) Verdict {
	target := t.String()
	at := Target{HostOf(addr), t.Port}
	addr = at.Host.addr
	subject := "it is"
	if t != at {
		subject = "it resolves to " + addr.String() + ", which is"
	}
	class := Classify(addr)
	what := "an inward address (" + string(class) + ")"
	if class == Outside {
		what = "an address of this machine"
	}
	if class == Metadata {
		return metadata(target)
	}
	if v := p.ceiling.Address(t, addr, own); !v.Allowed {
		return v
	}
	if r, ok := p.denies(at); ok {
		return denied(target, r)
	}
	if class == Unspecified {
		return Block(target, CodeInward, "%s %s, and no destination", subject, what)
	}
	if class == Outside && !own.Contains(addr) {
		if p.InClear(t) {
			return Block(target, CodeInClear, "%s an outside address, and a secret doesn't go there in clear", subject).
				fix("drop http:// from the secret's host")
		}
		return allow(target, "%s an outside address", subject)
	}
	if t.Host.addr.IsValid() || t.Host.Loopback() {
		// Where localhost stands for two addresses, a secret goes only to one that it names.
		strays := slices.ContainsFunc(p.secrets, func(s secretHost) bool { return s.has(t) && !s.has(at) })
		if r, ok := find(p.grants, func(r Rule) bool { return r.has(t) && r.opens(addr) }); ok && !strays {
			return allow(target, "by the rule %s", r)
		}
		return p.inward(t, subject+" "+what)
	}
	if !p.isPrivate(t.Host) {
		return Block(target, CodeInward, "%s %s", subject, what).fix("to allow it: " + p.howToGrant("--private", t.Host.name))
	}
	if class == Loopback && !slices.ContainsFunc(p.grants, func(r Rule) bool { return r.has(t) && r.from != 0 }) {
		return p.inward(t, subject+" "+what+", and only a rule with a port leads there")
	}
	return allow(target, "%s is listed as private", t.Host)
}

// Claim decides whether a TLS server name or an HTTP Host may travel through a
// tunnel to t. Another name could select another site behind the same address.
func (p *Policy) Claim(t Target, claimed Host) Verdict {
	if t.Host.Same(claimed) {
		return allow(t.String(), "it names its own host")
	}
	// A tunnel to an address has no name of its own.
	if _, ok := t.Host.Addr(); ok {
		if v := p.Connect(Target{claimed, t.Port}); v.Allowed && !v.Inspect {
			return v
		}
		return Mismatch(t, claimed.String()).fix(p.toAllow(Target{claimed, t.Port}.String()))
	}
	return Mismatch(t, claimed.String())
}

// Mismatch refuses a connection or request to t that names another host.
func Mismatch(t Target, claimed string) Verdict {
	return Block(t.String(), CodeHostMismatch, "it names another host, %s", quote(claimed)).
		fix("connect to that host by its own name, under a rule of its own")
}

func (p *Policy) denies(t Target) (Rule, bool) {
	return find(p.deny, func(r Rule) bool { return r.denies(t) })
}

func (r Rule) denies(t Target) bool {
	inner, _ := embedded(t.Host.addr)
	return r.has(t) || r.hasPort(t.Port) && r.hasAddr(inner)
}

func (p *Policy) isPrivate(h Host) bool {
	return slices.ContainsFunc(p.private, func(r Rule) bool { return r.hasHost(h) })
}

func (p *Policy) notAllowed(target, rule string) Verdict {
	if p.mode == manifest.None {
		return Block(target, CodeNoNetwork, "this server has no network").fix(p.toAllow(rule))
	}
	return Block(target, CodeNotAllowed, "not on this server's allowlist").fix(p.toAllow(rule))
}

func (p *Policy) inward(t Target, why string) Verdict {
	return Block(t.String(), CodeInward, "%s", why).fix(p.toAllow(t.Grantable()))
}

func (p *Policy) toAllow(rule string) string { return "to allow it: " + p.howToGrant("--allow", rule) }

// Grantable words t as the rule that would allow it.
func (t Target) Grantable() string {
	if t.Host.localhost() {
		t.Host = Host{name: "localhost"}
	}
	return t.String()
}

func metadata(target string) Verdict {
	return Block(target, CodeMetadata, "it leads to a cloud metadata endpoint, which no rule opens")
}

func denied(target string, r Rule) Verdict {
	return Block(target, CodeDenied, "the deny rule %s matches", r).fix("to allow it: remove or narrow that rule")
}

func find(rules []Rule, match func(Rule) bool) (Rule, bool) {
	if i := slices.IndexFunc(rules, match); i >= 0 {
		return rules[i], true
	}
	return Rule{}, false
}
