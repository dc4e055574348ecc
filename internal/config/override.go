package config

import (
	"context"
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// Override is a set of grants to a server with a tier, checked and not yet saved.
type Override struct {
	// Changes lists what the server lacks. It is empty if all was granted before.
	Changes []Change
	// Before and After are the manifests without and with them.
	Before, After *manifest.Manifest

	config       *Config
	records      tier.Server
	saved, added []tier.Grant
}

// Override works out what a server with a tier would be, given more grants.
func (c *Config) Override(name string, grants []Grant) (*Override, error) {
	s, err := c.find(name)
	if err != nil {
		return nil, err
	}
	o := &Override{Changes: []Change{}, config: c, records: c.records(s)}
	if o.Before, err = c.tieredServer(s, nil); err != nil {
		return nil, err
	}
	if f := o.Before.Trust.Refusal; f != nil && f.Code == "override_damaged" {
		return nil, f
	}
	if o.saved, err = o.records.Override(); err != nil {
		return nil, badOverride(o.Before, err)
	}
	if _, err := c.underTier(s, o.saved, grants); err != nil {
		return nil, err
	}
	have := func() *draft {
		d := c.draft(s)
		for _, g := range slices.Concat(o.saved, o.added) {
			cs, _ := changes([]Grant{Grant(g)})
			d.yieldVariables(cs)
			d.applyChanges(cs)
		}
		d.finish()
		return d
	}
	for _, g := range grants {
		if g, err = c.anchored(g); err != nil {
			return nil, err
		}
		was := have()
		o.added = append(o.added, tier.Grant(g))
		is := have()
		// Stating what the draft assumes is a change too, as the tier may assume otherwise.
		if was.Digest() == is.Digest() && was.has("subprocess") == is.has("subprocess") {
			o.added = o.added[:len(o.added)-1]
			continue
		}
		cs, _ := changes([]Grant{g})
		for _, change := range cs {
			o.Changes = append(o.Changes, describe(change, change.value, is))
		}
	}
	if o.After, err = c.underTier(s, slices.Concat(o.saved, o.added), nil); err != nil {
		return nil, err
	}
	return o, nil
}

// File is where the override is kept.
func (o *Override) File() string { return o.records.OverrideFile() }

// Save adds the grants to whatever is saved by now. If the server was approved,
// so is After, whose summary the person has been shown.
func (o *Override) Save(ctx context.Context) error {
	unlock, err := lock(ctx, o.config.caller, o.config.File)
	if err != nil {
		return notSaved(o.File(), err)
	}
	defer unlock()
	saved, err := o.records.Override()
	if err != nil {
		return badOverride(o.Before, err)
	}
	if o.After.Trust.Tier.NeedsApproval() && o.Before.Trust.Refusal == nil {
		err = o.records.Approve(tier.TermsOf(o.After))
	}
	if err == nil {
		err = o.records.SetOverride(append(saved, o.added...))
	}
	return notSaved(o.File(), err)
}

// Reset is the removal of a server's override, not yet made.
type Reset struct {
	// Needed is set if there is an override, sound or not.
	Needed bool
	// After is the manifest without it, unless the entry means nothing in this folder.
	After *manifest.Manifest

	config  *Config
	records tier.Server
}

// Reset works out what a server would be without its override.
func (c *Config) Reset(name string) (*Reset, error) {
	s, err := c.find(name)
	if err != nil {
		return nil, err
	}
	if !s.claim.tiered() {
		return nil, fault.Usage("%s has no tier, so its grants are in its entry and there is no override to reset", s.name).Fix("edit %s", c.File)
	}
	r := &Reset{config: c, records: c.records(s)}
	r.Needed = r.records.HasOverride()
	r.After, _ = c.underTier(s, nil, nil)
	return r, nil
}

// File is where the override is kept.
func (r *Reset) File() string { return r.records.OverrideFile() }

// Save removes the override.
func (r *Reset) Save(ctx context.Context) error {
	unlock, err := lock(ctx, r.config.caller, r.config.File)
	if err == nil {
		defer unlock()
		err = r.records.ResetOverride()
	}
	return notSaved(r.File(), err)
}
