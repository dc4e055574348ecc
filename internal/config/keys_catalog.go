package config

import (
	"path/filepath"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func catalogKeys() []key {
	return []key{{"catalog", one, both, func(d *draft, _, value string) error {
		on, err := parseBool(value)
		d.NoCatalog = !on
		return err
	}}}
}

// applyCatalog adds the grants of the package's entry to a manifest that has no faults.
func (d *draft) applyCatalog(m *manifest.Manifest) {
	if m.NoCatalog {
		return
	}
	base := d.Dir
	if d.Origin.File != "" && !d.foreign {
		base = filepath.Dir(d.Origin.File)
	}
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
