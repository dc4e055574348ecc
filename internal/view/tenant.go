package view

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// inTenantsFolder holds a grant that is named after a tenant, by its real path, to that tenant's folder.
func (p *planner) inTenantsFolder(g grant) error {
	for _, t := range p.Manifest.Origin.TenantPaths {
		if t.Path == g.named {
			if err := t.Keeps(g.real); err != nil {
				return err
			}
		}
	}
	return nil
}

// ofAllTenants returns the file or, if it is named after a tenant, that of each who has one.
func (p *planner) ofAllTenants(file string) []string {
	if !strings.Contains(file, manifest.TenantVariable) {
		return []string{file}
	}
	special := []string{manifest.TenantVariable, "*", "*", "[*]", "?", "[?]", "[", "[[]"}
	if !os.IsPathSeparator('\\') {
		special = append(special, `\`, `\\`)
	}
	files, _ := filepath.Glob(strings.NewReplacer(special...).Replace(file)) // the pattern is sound
	if p.Dirs.Tenant != "" {                                                 // its folder may be one that can't be listed
		files = append(files, strings.ReplaceAll(file, manifest.TenantVariable, p.Dirs.Tenant))
	}
	return files
}
