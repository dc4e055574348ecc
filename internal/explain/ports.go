package explain

import (
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func (r *Report) addPorts(m *manifest.Manifest) {
	if m.Listens != nil {
		r.Listens, r.Headers = withoutCredentials(m.Listens.URL), slices.Sorted(maps.Keys(m.Listens.Headers))
	}
	if r.Publish = m.Publish; len(m.Publish) > 0 {
		r.Warnings = append(r.Warnings, "a published port passes no guard and no network rule: any program on this machine that is not in a sandbox, "+
			"a page in your browser included, can exchange data with the server there")
	}
}

func (r Report) ports(p *page) {
	if r.Listens != "" {
		p.row("listens at", r.Listens+", inside its sandbox; that opens no port of this machine")
	}
	var rows []string
	for _, published := range r.Publish {
		rows = append(rows, published.String())
	}
	p.row("publishes", rows...)
}
