package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// FromOverride is the source of what `grant` saved for a server with a tier.
const FromOverride = "the saved override"

func (c *Config) dir() string { return filepath.Dir(c.File) }

func (c *Config) tiers() tier.Store { return tier.Open(c.caller.Dirs.State) }

func (c *Config) records(s server) tier.Server { return c.tiers().Server(c.File, s.name, s.claim.ref) }

// tierStamp changes when an approval, an override or a receipt does.
func (c *Config) tierStamp() string {
	if !slices.ContainsFunc(c.servers, func(s server) bool { return s.claim.tiered() }) {
		return ""
	}
	return c.tiers().Stamp()
}

// Listing is where a server of the config says that it came from.
type Listing struct {
	Server string
	// Registry is a URL, and Ref is NAME@VERSION there.
	Registry, Ref string
}

// Listings has the servers that come from a registry, disabled ones included.
func (c *Config) Listings() (all []Listing) {
	for _, s := range c.servers {
		if s.claim.ref != "" {
			all = append(all, Listing{s.name, cmp.Or(s.claim.registry, c.Registry().URL), s.claim.ref})
		}
	}
	return all
}

// Tiered reports whether a server comes from a registry or sets a tier.
func (c *Config) Tiered(name string) bool {
	s, err := c.find(name)
	return err == nil && s.claim.tiered()
}

// tieredServer compiles a server with what is saved for it. An override that
// can't be used stops the start: without it, the server might have more.
func (c *Config) tieredServer(s server, grants []Grant) (*manifest.Manifest, error) {
	records := c.records(s)
	saved, damage := records.Override()
	m, err := c.underTier(s, saved, grants)
	if err != nil && len(saved) > 0 {
		damage = err
		m, err = c.underTier(s, nil, grants)
	}
	if err != nil {
		return nil, err
	}
	if damage != nil {
		m = m.Offline()
		m.Trust.Refusal = badOverride(m, damage)
	}
	tier.Hold(m, records.Approved())
	return m, nil
}

func badOverride(m *manifest.Manifest, cause error) *fault.Error {
	return fault.NoSandbox("override_damaged", "the saved override of %s can't be used: %s", m.Name, fault.From(cause).Reason).
		Fix("remove it, and grant again what is needed: %s", tier.Command(m, "grant", m.Name, "--reset"))
}

// underTier compiles the entry, then the override, then flags, and gives what
// they leave open the tier's defaults. It doesn't look for an approval.
func (c *Config) underTier(s server, override []tier.Grant, grants []Grant) (*manifest.Manifest, error) {
	d := c.hidingSecrets(s)
	stated := tier.Stated{Hosts: d.has("network.allow") || len(d.Tools.Grants()) > 0}
	for _, g := range override {
		// One at a time, so that a later value replaces an earlier one.
		cs, ps := changes([]Grant{Grant(g)})
		d.problems = append(d.problems, ps...)
		d.yieldVariables(cs)
		d.applyChanges(cs)
		d.credit(cs)
	}
	flagged, _ := changes(grants)
	d.yieldVariables(flagged)
	m, err := d.compile(grants)
	if err != nil {
		return nil, err
	}
	m.Trust = c.tiers().Assess(m, c.Lists(), s.claim.tier, cmp.Or(s.claim.registry, c.Registry().URL), s.claim.ref)
	stated.Subprocess = d.has("subprocess")
	stated.Network = m.Origin.StatesMode || len(m.Network.Allow) > 0 || m.Remote == nil && m.Network.Mode != manifest.None
	tier.ApplyDefaults(m, stated, knownHosts(m), c.trust.isolation)
	return c.caller.underPolicy(m, grants)
}

// yieldVariables lets a variable that the person passes replace its value so far, which may be a registry's.
func (d *draft) yieldVariables(cs []change) {
	for _, c := range cs {
		if slices.Equal(c.path, []string{"pass_env"}) {
			delete(d.Env, c.value)
		}
	}
}

// credit notes that these settings are the override's.
func (d *draft) credit(cs []change) {
	for _, c := range cs {
		p := manifest.Provenance{Key: strings.Join(c.path, "."), From: FromOverride}
		if isList(c.path) {
			if p.Value = c.value; c.path[0] == "filesystem" {
				p.Value, _ = d.path(c.value)
			}
		}
		if !slices.Contains(d.Origin.Sources, p) {
			d.Origin.Sources = append(d.Origin.Sources, p)
		}
	}
}

func knownHosts(m *manifest.Manifest) tier.Known {
	e, ok := Catalog().Match(m.Command)
	return tier.Known{Listed: ok && !e.AnyHost && m.Image == "", Hosts: e.AllHosts()}
}
