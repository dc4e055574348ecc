package compartment

import (
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// useCatalog records the catalog's grants before any takes effect, and tells the person of them.
func (c *Compartment) useCatalog(m *manifest.Manifest, prog program.Program) (program.Program, error) {
	prog, err := catalog.Adapt(m, prog)
	if err == nil {
		err = catalog.Record(m)
	}
	if err != nil {
		return prog, err
	}
	for _, notice := range catalog.Notices(m) {
		c.notify(notice)
	}
	return prog, nil
}
