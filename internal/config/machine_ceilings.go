package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/rule"
)

func (r *policyReader) ceilings(p pair, label string) {
	var allow, deny, private, install policy.Limit
	limit := func(l *policy.Limit, check func(string) error) field {
		return r.shown(func(p pair, label string) {
			if p.value.kind == null && p.value.text != "~" {
				r.add(p.key.line, "%s: has no value; write [] to allow nothing, or remove it", label)
			} else if slices.ContainsFunc(append([]*node{p.value}, p.value.items...), func(n *node) bool { return n.kind == null && n.text == "~" }) {
				r.add(p.key.line, "%s: a bare ~ means nothing in YAML; for the home folder write \"~\"", label)
			} else {
				r.scalars(check)(p, label)
			}
			*l = limitOf(p, label)
		})
	}
	host := checks(rule.ParseBound)
	r.section(nil, fields{
		"isolation": limit(&r.Isolation, func(s string) error {
			_, err := parseChoice(s, manifest.Native, manifest.Container, manifest.GVisor, manifest.WASM, manifest.Kubernetes, manifest.Process)
			return err
		}),
		"network":    r.section(nil, fields{"allow": limit(&allow, host), "deny": limit(&deny, host), "private": limit(&private, rule.CheckPrivate)}),
		"install":    r.section(nil, fields{"allow": limit(&install, host)}),
		"filesystem": r.section(nil, fields{"read": limit(&r.Read, checkCeilingPath), "write": limit(&r.Write, checkCeilingPath)}),
		"sockets":    limit(&r.Sockets, checkCeilingPath),
		"pin": r.shown(func(p pair, label string) {
			r.scalar(func(s string) error { _, err := parseChoice(s, "required"); return err })(p, label)
			r.Pin = limitOf(p, label)
		}),
	})(p, label)

	for i, kind := range r.Isolation.Values {
		r.Isolation.Values[i] = strings.ToLower(kind)
	}
	r.boundHosts(allow, deny, private, install)
	r.boundPaths(cmp.Or(allow.Line, deny.Line))
	if name := r.NeedsSandbox(); name != "" && slices.Contains(r.Isolation.Values, string(manifest.Process)) {
		r.add(r.Isolation.Line, "%s: process can't be held to %s; remove one of the two", r.Isolation.Key, name)
	}
}

// implied is a limit that is not written, and that another would be got round without.
func implied(l policy.Limit, key string, line int) policy.Limit {
	if l.Set() || line == 0 {
		return l
	}
	return policy.Limit{Key: key, Line: line}
}

func (r *policyReader) boundHosts(allow, deny, private, install policy.Limit) {
	if install.Set() && !allow.Set() {
		r.add(install.Line, "%s: adds to ceilings.network.allow, so it has no effect without that", install.Key)
	}
	if !allow.Set() && !deny.Set() && !private.Set() {
		return
	}
	bound := func(l policy.Limit) rule.Bound {
		b := rule.Bound{Name: l.Name()}
		for _, s := range l.Values {
			parsed, _ := rule.ParseBound(s) // reported above
			b.Rules = append(b.Rules, parsed)
		}
		return b
	}
	r.Hosts = &rule.Ceiling{Allow: bound(allow), Deny: bound(deny), Private: bound(implied(private, "ceilings.network.private", allow.Line))}
	wider := *r.Hosts
	if r.InstallHosts = &wider; install.Set() {
		wider.Allow = rule.Bound{Name: install.Name(), Rules: slices.Concat(wider.Allow.Rules, bound(install).Rules)}
	}
}

// boundPaths takes the line of a ceiling on hosts, if there is one.
func (r *policyReader) boundPaths(hosts int) {
	files := cmp.Or(r.Read.Line, r.Write.Line)
	r.Read, r.Write = implied(r.Read, "ceilings.filesystem.read", files), implied(r.Write, "ceilings.filesystem.write", files)
	r.Sockets = implied(r.Sockets, "ceilings.sockets", cmp.Or(files, hosts))
	r.Read.Values = slices.Concat(r.Read.Values, r.Write.Values)
	for _, l := range []*policy.Limit{&r.Read, &r.Write, &r.Sockets} {
		for _, written := range l.Values {
			if place := policy.Place(written); place != "" {
				l.Places = append(l.Places, place)
			}
		}
	}
}

func checkCeilingPath(s string) error {
	switch s = strings.TrimSpace(s); {
	case strings.ContainsAny(s, "$*\x00"):
		return fmt.Errorf("%s has a variable or a wildcard; name a folder, which includes all below it", quote(s))
	case !path.IsAbs(s) && s != "~" && !strings.HasPrefix(s, "~/"):
		return errors.New(quote(s) + " must start with / or ~/")
	}
	return nil
}
