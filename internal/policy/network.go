package policy

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Compile gives a manifest's network rules their meaning, under the ceiling.
func (p *Policy) Compile(m *manifest.Manifest) (*rule.Policy, error) {
	if m.Origin.Install {
		return rule.CompileUnder(p.InstallHosts, m)
	}
	return rule.CompileUnder(p.Hosts, m)
}

func (p *Policy) hostRule() string {
	if p.Hosts == nil {
		return ""
	}
	return cmp.Or(p.Hosts.Allow.Name, p.Hosts.Deny.Name)
}

// CheckNetwork is the part of Check that is about hosts. What the catalog or
// an install has put in a manifest is left to each connection.
func (p *Policy) CheckNetwork(m *manifest.Manifest) error {
	if p.Hosts == nil || m.Origin.Install {
		return nil
	}
	if m.Network.Mode == manifest.Direct && p.hostRule() != "" {
		return exceeds("network.mode: direct", "it can't be held to the machine policy's "+p.hostRule())
	}
	if len(m.Publish) > 0 && p.hostRule() != "" {
		return exceeds("publish", "what passes a published port can't be held to the machine policy's "+p.hostRule())
	}
	var refusal error
	note := func(key string, v rule.Verdict) {
		if refusal == nil && !v.Allowed {
			refusal = exceeds(key+" "+v.Target, v.Reason)
		}
	}
	each := func(key string, rules []string, admit func(rule.Rule) rule.Verdict) {
		for _, written := range rules {
			// A rule that can't be parsed opens nothing.
			if r, err := rule.ParseDeny(written); err == nil && !fromCatalog(m, key, written) {
				note(key, admit(r))
			}
		}
	}
	if m.Remote != nil {
		if u, err := url.Parse(m.Remote.URL); err == nil {
			if req, err := rule.RequestFor("POST", u); err == nil {
				note("the url's host", p.Hosts.Connect(req.Target))
			}
		}
	}
	each("network.allow", m.Network.Allow, p.Hosts.Admit)
	each("network.private", m.Network.Private, p.Hosts.AdmitPrivate)
	each("install.allow", m.Install.Allow, p.InstallHosts.Admit)
	each("install.private", m.Install.Private, p.InstallHosts.AdmitPrivate)
	for _, tool := range m.Tools.Grants() {
		each("tools.rules."+tool.Match+".network", tool.Network, p.Hosts.Admit)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		for _, host := range m.Secrets[name].Hosts {
			if !fromCatalog(m, "secrets", name) {
				note("secrets."+name+".hosts", p.Hosts.AdmitSecretHost(host))
			}
		}
	}
	return refusal
}

func fromCatalog(m *manifest.Manifest, key, value string) bool {
	return strings.HasPrefix(m.SourceOf(key, value), "the catalog")
}

// Narrowed says which of a manifest's network grants the ceiling cuts down, if any.
func (p *Policy) Narrowed(m *manifest.Manifest) string {
	if p.hostRule() == "" || m.Origin.Install {
		return ""
	}
	var wide []string
	if m.Network.Mode == manifest.All {
		wide = append(wide, "the network mode all")
	}
	rules := slices.Clone(m.Network.Allow)
	for _, tool := range m.Tools.Grants() {
		rules = append(rules, tool.Network...)
	}
	for _, written := range rules {
		if r, err := rule.ParseDeny(written); err == nil && p.Hosts.Narrows(r) {
			wide = append(wide, written)
		}
	}
	if wide == nil {
		return ""
	}
	return "the machine policy's ceilings.network (" + File + ") narrows " + strings.Join(wide, ", ")
}
