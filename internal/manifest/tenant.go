package manifest

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// TenantVariable stands for a tenant's name in a path.
const TenantVariable = "${tenant}"

// TenantPath is a path that the config gives each tenant one of.
type TenantPath struct {
	// Folder is Path up to the first part that has the tenant's name. What is below it may be the tenant's work.
	Path, Folder string
}

// TenantPathOf takes a clean path with TenantVariable in it.
func TenantPathOf(pattern, tenant string) TenantPath {
	folder, at := pattern, strings.Index(pattern, TenantVariable)
	if end := strings.IndexByte(pattern[at:], os.PathSeparator); end >= 0 {
		folder = pattern[:at+end]
	}
	return TenantPath{strings.ReplaceAll(pattern, TenantVariable, tenant), strings.ReplaceAll(folder, TenantVariable, tenant)}
}

// Keeps refuses resolved, which is where Path leads, unless it is in the tenant's
// folder. One of the tenant's servers could have left a symlink for another to follow.
func (t TenantPath) Keeps(resolved string) error {
	folder, err := filepath.EvalSymlinks(t.Folder)
	if rest, relErr := filepath.Rel(folder, resolved); err == nil && relErr == nil && filepath.IsLocal(rest) {
		return nil
	}
	return fault.New(fault.ExitUsage, "grant_refused", "can't use %s: a symlink leads it out of the tenant's own folder, %s", t.Path, t.Folder).
		Fix("ask the operator to remove the symlink, or to name the place by its real path")
}

// CheckTenantPaths is Keeps for each of the manifest's, as far as they exist.
func (m *Manifest) CheckTenantPaths() error {
	for _, t := range m.Origin.TenantPaths {
		for path := t.Path; len(path) > len(t.Folder); path = filepath.Dir(path) {
			if resolved, err := filepath.EvalSymlinks(path); err == nil {
				if err := t.Keeps(resolved); err != nil {
					return err
				}
				break
			}
		}
	}
	return nil
}
