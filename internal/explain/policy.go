package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/policy"
)

// Policy is the machine policy, and where each of the server's rules comes from.
type Policy struct {
	File     string                `json:"file"`
	Settings []policy.Limit        `json:"settings"`
	Rules    []manifest.Provenance `json:"rules"`
}

func (r *Report) addPolicy(m *manifest.Manifest) {
	machine, err := config.Machine()
	if r.refuse(err); err != nil || !machine.Present {
		return
	}
	r.Policy = &Policy{File: policy.File, Settings: append([]policy.Limit{}, machine.Written...), Rules: sources(m)}
	if narrowed := machine.Narrowed(m); narrowed != "" {
		r.Warnings = append(r.Warnings, narrowed)
	}
}

func sources(m *manifest.Manifest) []manifest.Provenance {
	written := cmp.Or(m.Origin.File, "the command line")
	if m.Origin.Shared {
		written = policy.From
	}
	rules := []manifest.Provenance{}
	add := func(key, supplied string, values ...string) {
		for _, value := range values {
			from := cmp.Or(m.SourceOf(key, value), supplied, written)
			if i := slices.IndexFunc(m.Origin.Flags, func(f manifest.Provenance) bool { return f.Key == key && strings.EqualFold(f.Value, value) }); i >= 0 {
				from = m.Origin.Flags[i].From
			}
			rules = append(rules, manifest.Provenance{Key: key, Value: value, From: from})
		}
	}
	if m.Remote == nil && m.Isolation != manifest.Auto && m.Builtin == "" {
		add("isolation", "", string(m.Isolation))
	}
	add("filesystem.read", "", m.Filesystem.Read...)
	add("filesystem.write", "", slices.DeleteFunc(slices.Clone(m.Filesystem.Write), func(path string) bool { return slices.Contains(m.Filesystem.Git, path) })...)
	add("filesystem.git", "", m.Filesystem.Git...)
	add("sockets", "", m.Sockets...)
	if m.Network.Mode == manifest.All || m.Network.Mode == manifest.Direct {
		add("network.mode", "", string(m.Network.Mode))
	}
	add("network.allow", "", m.Network.Allow...)
	add("network.deny", "", m.Network.Deny...)
	add("network.private", "", m.Network.Private...)
	add("install.allow", "", m.Install.Allow...)
	add("install.private", "", m.Install.Private...)
	for _, tool := range m.Tools.Grants() {
		add("tools.rules."+tool.Match+".network", "", tool.Network...)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		add("secrets."+name+".hosts", m.SourceOf("secrets", name), m.Secrets[name].Hosts...)
	}
	return rules
}

func (r Report) policy(p *page) {
	if r.Policy == nil {
		return
	}
	var rules []string
	for _, s := range r.Policy.Rules {
		rules = append(rules, s.Key+" "+s.Value+", from "+s.From)
	}
	p.row("sources", rules...)
	settings := []string{r.Policy.File}
	for _, l := range r.Policy.Settings {
		settings = append(settings, fmt.Sprintf("line %d, %s: %s", l.Line, l.Key, strings.Join(orNothing(shorten(l.Values)), ", ")))
	}
	p.row("policy", settings...)
}
