package policy

import (
	"cmp"
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// Apply settles what a finished manifest leaves open, and refuses one that exceeds a ceiling.
func (p *Policy) Apply(m *manifest.Manifest) error {
	supply := func(key string) {
		m.Origin.Sources = append(slices.Clip(m.Origin.Sources), manifest.Provenance{Key: key, From: From})
	}
	if kind := p.choose(m); kind != m.Isolation {
		m.Isolation = kind
		supply("isolation")
	}
	if p.Pin.Set() && m.Dev {
		m.Tools.HeldInDev = true
		supply("tools.pin")
	}
	if m.Remote == nil && len(m.Command) == 0 && m.Image == "" && m.Builtin == "" && m.Isolation == manifest.Auto {
		return p.checkGrants(m) // it may be the proxy's, which has no sandbox
	}
	return p.Check(m)
}

// choose replaces auto, if that could come to a kind that is not allowed. Process is never chosen.
func (p *Policy) choose(m *manifest.Manifest) manifest.Isolation {
	usual := program.Isolation(m)
	switch {
	case m.Isolation != manifest.Auto, m.Remote != nil, usual == manifest.WASM:
		return m.Isolation
	case !p.Isolation.has(string(usual)):
	case len(m.Command) == 0 && usual == manifest.Native && !p.Isolation.has(string(manifest.GVisor)):
		return usual // the code tools would prefer gVisor
	default:
		return m.Isolation
	}
	for _, value := range p.Isolation.Values {
		kind := manifest.Isolation(value)
		if kind == manifest.Container || kind == manifest.GVisor || kind == manifest.Kubernetes {
			return kind
		}
	}
	return m.Isolation
}

// Check refuses a manifest that exceeds a ceiling. Rules that are only wider
// than one pass, and are narrowed at each connection.
func (p *Policy) Check(m *manifest.Manifest) error {
	if !p.Present {
		return nil
	}
	return cmp.Or(p.checkIsolation(m), p.checkGrants(m))
}

func (p *Policy) checkGrants(m *manifest.Manifest) error {
	return cmp.Or(p.CheckNetwork(m), p.checkFiles(m), p.checkPins(m))
}

func (p *Policy) checkIsolation(m *manifest.Manifest) error {
	kind := program.Isolation(m)
	if m.Origin.Worker {
		kind = manifest.WASM
	}
	asked := "isolation: " + string(kind)
	switch {
	case m.Remote != nil:
	case !p.Isolation.has(string(kind)):
		return p.Isolation.refuse(asked)
	case kind == manifest.Process && p.NeedsSandbox() != "":
		return exceeds(asked, "it can't be held to the machine policy's "+p.NeedsSandbox())
	case kind == manifest.Kubernetes && p.hostRule() != "" && !p.Isolation.Set():
		// The user names the cluster, and the image that proves the fence.
		return exceeds(asked, "the user's own cluster and guest image would enforce the machine policy's "+p.hostRule()+", so ceilings.isolation must list it")
	}
	return nil
}

// NeedsSandbox names a ceiling that only a sandbox can keep, if there is one.
func (p *Policy) NeedsSandbox() string {
	var private string
	if p.Hosts != nil {
		private = p.Hosts.Private.Name
	}
	return cmp.Or(p.hostRule(), private, p.Read.Name(), p.Sockets.Name())
}

func (p *Policy) checkPins(m *manifest.Manifest) error {
	why := "the machine policy's " + p.Pin.Name() + " requires pins"
	switch {
	case !p.Pin.Set(), m.Origin.Survey:
	case m.Tools.Unpinned:
		return exceeds("tools.pin: off", why)
	case m.Dev && !m.Tools.HeldInDev:
		return exceeds("dev", why)
	}
	return nil
}
