package config

import (
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// perTenant returns a path with ${tenant} left in it, or nothing if it is the same for all.
func (d *draft) perTenant(written, base string) string {
	if !strings.Contains(written, tenantVariable) {
		return ""
	}
	anyone := d.caller
	anyone.tenant = tenantVariable
	if pattern, err := anyone.path(written, base); err == nil && strings.Contains(pattern, tenantVariable) {
		return pattern
	}
	return ""
}

// noteTenantPath has a path held to the tenant's own folder, if it is named after the tenant.
func (d *draft) noteTenantPath(written, base string) {
	if pattern := d.perTenant(written, base); pattern != "" && d.caller.tenant != "" {
		d.Origin.TenantPaths = append(d.Origin.TenantPaths, manifest.TenantPathOf(pattern, d.caller.tenant))
	}
}

// noteTenantWord does so for a word of the command, if it has become a path.
func (d *draft) noteTenantWord(written, word string) {
	if filepath.IsAbs(word) {
		d.noteTenantPath(written, d.base)
	}
}

// hideFile keeps a file of credentials from every server, and so its like of every other tenant.
func (d *draft) hideFile(written, path string) {
	d.Origin.SecretFiles = append(d.Origin.SecretFiles, path)
	if pattern := d.perTenant(written, d.base); pattern != "" {
		d.Origin.SecretFiles = append(d.Origin.SecretFiles, pattern)
	}
}
