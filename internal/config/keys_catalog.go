package config

import (
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func catalogKeys() []key {
	return []key{{"catalog", one, local, func(d *draft, _, value string) error {
		on, err := parseBool(value)
		d.NoCatalog = !on
		return err
	}}}
}

// applyCatalog adds the grants of the package's entry to a manifest that has no faults.
func (d *draft) applyCatalog(m *manifest.Manifest) {
	if m.NoCatalog = m.NoCatalog || d.caller.NoCatalog; m.NoCatalog {
		return
	}
	base := d.argumentBase()
	w := catalog.Written{
		State: d.caller.Dirs.State, FilledIn: d.filledIn, Tiered: d.claim.tiered(),
		Path: func(s string) (string, error) { return d.caller.path(s, base) },
	}
	for name := range d.Env {
		if d.foreign && d.given["env."+name].line > 0 {
			w.ClientEnv = append(w.ClientEnv, name)
		}
	}
	Catalog().Apply(m, w)
}
