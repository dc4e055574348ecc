package egress

import (
	"path"
	"slices"

	"github.com/bulkhead/bulkhead/internal/egress/trust"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Supplies is what a gate's clients need. It holds no secret.
type Supplies struct {
	// Placeholders maps the variable of each brokered secret to its stand-in.
	Placeholders map[string]string
	// Files maps paths to the roots that clients should trust, and Trust maps variables to those paths.
	Files, Trust map[string]string
	// Required is set if they hold the gate's CA or network.ca, and not only what the host trusts.
	Required bool
}

// Supplies places the files in dir.
func (g *Gate) Supplies(dir string) Supplies {
	s := Supplies{Placeholders: g.broker.Placeholders(), Files: map[string]string{}, Trust: map[string]string{}}
	// Only a server from a config file can be given a network later.
	if m := g.config.Manifest; m.Network.Mode == manifest.None && m.Origin.File == "" {
		return s
	}
	extra := slices.Concat(g.extraRoots, g.machine.Roots)
	if g.authority != nil {
		extra = slices.Concat(extra, g.authority.PEM())
	}
	s.Required = len(extra) > 0
	for _, f := range trust.Files(extra) {
		file := path.Join(dir, f.Name)
		s.Files[file] = string(f.PEM)
		for _, variable := range f.Variables {
			s.Trust[variable] = file
		}
	}
	return s
}
