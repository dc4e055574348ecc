package config

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// Unapproved is the approval.Source of the manifests that await a person: those
// whose start was refused, and the others in the same configs and in the user's own.
type Unapproved struct{}

// request has its manifest if it was made here, and not filed by a start.
type request struct {
	tier.Request
	manifest *manifest.Manifest
}

func (Unapproved) requests(d dirs.Dirs) (pending []request) {
	if d.Tenant != "" { // a manifest is the operator's
		return nil
	}
	filed := tier.Open(d.State).Requests()
	files := []string{d.ConfigFile()}
	for _, r := range filed {
		files = append(files, r.Config)
	}
	slices.Sort(files)
	caller, _ := FindCaller()
	caller.Dirs = d
	for _, file := range slices.Compact(files) {
		// A config with a fault starts nothing, and says so to whoever tries.
		cfg, err := Load(caller, file)
		if err != nil {
			continue
		}
		for _, s := range cfg.servers {
			if !s.claim.tiered() || s.disabled {
				continue
			}
			// A start's own request knows its flags and its folder.
			m, err := cfg.Server(s.name)
			i := slices.IndexFunc(filed, func(r tier.Request) bool {
				return r.Config == file && r.Item.Server == s.name && r.Current() && (err != nil || r.Standing == m.Trust.Reason)
			})
			if i >= 0 && !filed[i].Declined {
				pending = append(pending, request{Request: filed[i]})
			} else if i < 0 && err == nil && tier.Unapproved(m) {
				pending = append(pending, request{tier.NewRequest(m), m})
			}
		}
	}
	return pending
}

// Pending implements approval.Source.
func (u Unapproved) Pending(d dirs.Dirs) (items []approval.Item, _ error) {
	for _, r := range u.requests(d) {
		items = append(items, r.Item)
	}
	return items, nil
}

// Unstarted maps the ids of items to their manifests, but for those that a start has filed, with its own warnings.
func (u Unapproved) Unstarted(d dirs.Dirs) map[string]*manifest.Manifest {
	manifests := map[string]*manifest.Manifest{}
	for _, r := range u.requests(d) {
		if r.manifest != nil {
			manifests[r.Item.ID] = r.manifest
		}
	}
	return manifests
}

// Decide implements approval.Source.
func (u Unapproved) Decide(d dirs.Dirs, id string, decision approval.Decision) error {
	for _, r := range u.requests(d) {
		if r.Item.ID == id {
			return tier.Open(d.State).Decide(r.Request, decision.Approved)
		}
	}
	return approval.ErrGone
}
