package cli

import (
	"fmt"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
)

// tenantPins is what an update makes of one tenant's pins. Packages are the
// operator's, so what the operator has accepted with them is not asked again for each tenant.
// A tenant whose pins can't be moved has the changes held, as any others.
type tenantPins struct {
	name  string
	store pin.Store
	next  pin.Set
}

func (u *updater) tenantsOf(m *manifest.Manifest, seen pin.Set) (found []tenantPins) {
	all, err := u.host.Dirs.Tenants()
	if err != nil {
		warn(m.Name + ": the tenants' pins stay as they are: " + err.Error())
	}
	for _, d := range all {
		t := tenantPins{name: d.Tenant, store: pin.Store{State: d.State}}
		agreed, pinned, err := t.store.Read(m)
		if t.report(m, err); pinned {
			t.next = withVariants(seen, agreed)
			found = append(found, t)
		}
	}
	return found
}

func (t tenantPins) accept(m *manifest.Manifest) { t.report(m, t.store.Accept(m, t.next)) }

func (t tenantPins) report(m *manifest.Manifest, err error) {
	if err != nil {
		warn(fmt.Sprintf("%s: the pins of the tenant %s stay as they are: %v", m.Name, t.name, err))
	}
}

func tenantsNote(tenants []tenantPins) string {
	switch len(tenants) {
	case 0:
		return ""
	case 1:
		return "\nthis is for the tenant " + tenants[0].name + " too"
	}
	return fmt.Sprintf("\nthis is for %d tenants too", len(tenants))
}
