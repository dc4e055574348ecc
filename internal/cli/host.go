package cli

import (
	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

// openHost readies what every start needs. The audit log stays open until the
// process ends: records are not buffered.
func openHost() (compartment.Host, error) {
	d, err := dirs.Find()
	if err != nil {
		return compartment.Host{}, err
	}
	log, err := audit.Open(d.Audit())
	if err != nil {
		return compartment.Host{}, err
	}
	return compartment.Host{Dirs: d, Audit: log, Notify: warn}, observed.follow(d, log)
}
