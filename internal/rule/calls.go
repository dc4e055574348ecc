package rule

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// toolRules are the allow rules that are open only during calls to the tools that match.
type toolRules struct {
	match string
	rules []Rule
}

// perCall is the part of a policy that is the same whichever calls are in flight.
type perCall struct {
	tools    []toolRules
	named    manifest.Tools
	idleNone bool
	// standing has the rules that belong to no tool, and is never idle.
	standing *Policy
}

// PerCall reports whether any verdict depends on the calls in flight.
func (p *Policy) PerCall() bool { return p.perCall != nil }

// During returns the policy while these calls, and no others, are in flight.
// A compiled policy is the one between calls.
func (p *Policy) During(calls []*inflight.Call) *Policy {
	if p.perCall == nil {
		return p
	}
	open := map[string]bool{}
	for _, c := range calls {
		if len(c.Network) == 0 {
			continue
		}
		for _, written := range p.perCall.named.NetworkFor(c.Tool) {
			if slices.Contains(c.Network, written) {
				open[strings.TrimSpace(written)] = true
			}
		}
	}
	next := p.with(slices.DeleteFunc(p.toolRules(), func(r Rule) bool { return !open[r.text] }))
	next.idle = p.perCall.idleNone && len(calls) == 0
	return next
}

// with returns the standing rules and these.
func (p *Policy) with(rules []Rule) *Policy {
	next := *p.perCall.standing
	hosts, urls := split(rules)
	next.allow, next.allowURL = slices.Concat(next.allow, hosts), slices.Concat(next.allowURL, urls)
	next.grants = slices.Concat(next.grants, rules)
	return &next
}

func split(rules []Rule) (hosts, urls []Rule) {
	for _, r := range rules {
		if r.path != nil {
			urls = append(urls, r)
		} else {
			hosts = append(hosts, r)
		}
	}
	return hosts, urls
}

// toolRules lists the rules of all tools, open or not.
func (p *Policy) toolRules() (rules []Rule) {
	if p.perCall != nil {
		for _, t := range p.perCall.tools {
			rules = append(rules, t.rules...)
		}
	}
	return rules
}

// everGranted lists the rules that open a port at some time. What a sandbox is
// built from goes by these, so that a call changes nothing but verdicts.
func (p *Policy) everGranted() []Rule { return slices.Concat(p.grants, p.toolRules()) }

// timed adds to a verdict what the calls in flight have to do with it.
func (p *Policy) timed(decide func(*Policy) Verdict) Verdict {
	v := decide(p)
	switch {
	case p.perCall == nil, v.Allowed && !p.idle:
		return v
	case v.Allowed:
		return Block(v.Target, CodeOutsideCall, "this server has no network between tool calls").fix("to allow it at any time: remove network.idle")
	}
	var tools []string
	for _, t := range p.perCall.tools {
		if during := decide(p.with(t.rules)); during.Allowed {
			tools, v.Target = append(tools, t.match), during.Target
		}
	}
	if tools == nil {
		return v
	}
	return Block(v.Target, CodeOutsideCall, "it is allowed only during a call to %s", strings.Join(tools, " or ")).
		fix("to allow it at any time: move that tool's rule to network.allow")
}

// Name decides whether a name may be looked up: whether any port of it is allowed.
func (p *Policy) Name(h Host) Verdict { return p.timed(func(p *Policy) Verdict { return p.name(h) }) }

// Service is Name for SRV and TXT records, where _service._proto.host goes with host.
func (p *Policy) Service(h Host) Verdict {
	return p.timed(func(p *Policy) Verdict { return p.service(h) })
}

// Connect decides on a connection by its target alone. Each address that is
// dialled for it must also pass Address.
func (p *Policy) Connect(t Target) Verdict {
	return p.timed(func(p *Policy) Verdict { return p.connect(t) })
}

// Request decides on one request, and on the connection that it needs.
func (p *Policy) Request(req Request) Verdict {
	return p.timed(func(p *Policy) Verdict { return p.request(req) })
}
