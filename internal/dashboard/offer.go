package dashboard

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/egress"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/text"
)

// offer is the grant that would allow what was denied.
type offer struct {
	// Flag is the grant as it is typed.
	Flag string `json:"flag"`
	// File is the config that would get it. A command line has none.
	File string `json:"file,omitempty"`
	// Granted is set once every running server that it could be for has it.
	Granted bool `json:"granted,omitempty"`

	grant config.Grant
}

// offer gives each denial its offer, if it has one.
func (d *Dashboard) offer(processes []status.Process) {
	running := map[who][]*manifest.Manifest{}
	for _, p := range processes {
		for _, s := range p.Servers {
			if w := (who{s.Name, s.Tenant}); s.Manifest != nil {
				running[w] = append(running[w], s.Manifest)
			}
		}
	}
	for _, den := range d.activity.denials.values {
		den.Offer = den.offer(running[den.who], d.caller.Dirs.ConfigFile())
	}
}

// offer builds a grant from the denial's code and parsed target. The log doesn't say which
// config a name came from, so the recorded remedy, of which nothing is read, must be the
// very one that this grant in this file would have had.
func (den *denial) offer(running []*manifest.Manifest, ownFile string) *offer {
	files := []string{"", ownFile}
	for _, m := range running {
		files = append(files, m.Origin.File)
	}
	for _, g := range den.grants() {
		for _, file := range files {
			m := manifest.Manifest{Name: den.Server, Origin: manifest.Origin{File: file, DefaultFile: file == ownFile}}
			if den.Remedy != "to allow it: "+m.HowToGrant("--"+g.Flag, g.Value) {
				continue
			}
			theirs := slices.DeleteFunc(slices.Clone(running), func(m *manifest.Manifest) bool { return m.Origin.File != file })
			granted := len(theirs) > 0 && !slices.ContainsFunc(theirs, func(m *manifest.Manifest) bool { return !den.settledBy(m, g) })
			return &offer{Flag: text.Shell("--"+g.Flag, g.Value), File: file, Granted: granted, grant: g}
		}
	}
	return nil
}

// grants lists what could allow the target. The server chose that, so none has a wildcard of its making.
func (den *denial) grants() []config.Grant {
	req, isURL, err := rule.ParseQuestion(den.What)
	if err != nil || den.Event != audit.EgressBlocked || strings.Contains(den.What, "*") || isURL != (den.Code == rule.CodeRequest) {
		return nil
	}
	allow := func(rule string) config.Grant { return config.Grant{Flag: "allow", Value: rule} }
	switch den.Code {
	case rule.CodeNoNetwork, rule.CodeNotAllowed, egress.CodeOwnLoopback:
		return []config.Grant{allow(req.Target.Grantable())}
	case rule.CodeInward:
		return []config.Grant{allow(req.Target.Grantable()), {Flag: "private", Value: req.Target.Host.String()}}
	case rule.CodeURLRulesOnly:
		req.TLS = req.Target.Port != 80
		return []config.Grant{allow(map[bool]string{true: "https://", false: "http://"}[req.TLS] + req.Authority() + "/**")}
	case rule.CodeRequest:
		if !strings.Contains(req.Method, ",") {
			return []config.Grant{allow(req.String())}
		}
	}
	return nil
}

func (den *denial) settledBy(m *manifest.Manifest, g config.Grant) bool {
	if g.Flag == "private" {
		return slices.Contains(m.Network.Private, g.Value)
	}
	if den.Code == rule.CodeInward { // where a name leads is known only when it is dialled
		return slices.Contains(m.Network.Allow, g.Value)
	}
	policy, err := rule.Compile(m)
	if err != nil {
		return false
	}
	v, err := policy.Explain(den.What)
	return err == nil && v.Allowed
}
