package dirs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const tenantsFolder = "tenants"

// ForTenant gives a tenant a state folder of its own, inside the operator's.
// The name must be safe as a file's.
func (d Dirs) ForTenant(name string) Dirs {
	d = d.Operator()
	d.Tenant, d.State = name, filepath.Join(d.State, tenantsFolder, name)
	return d
}

// Operator returns the folders of the user who runs Bulkhead, which hold what all tenants share.
func (d Dirs) Operator() Dirs {
	if d.Tenant != "" {
		d.Tenant, d.State = "", filepath.Dir(filepath.Dir(d.State))
	}
	return d
}

// Tenants returns the folders of each tenant that has any state.
func (d Dirs) Tenants() ([]Dirs, error) {
	entries, err := os.ReadDir(filepath.Join(d.Operator().State, tenantsFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []Dirs
	for _, e := range entries {
		if e.IsDir() {
			all = append(all, d.ForTenant(e.Name()))
		}
	}
	return all, err
}

// Command is the words of a command of Bulkhead's that acts on these folders.
func (d Dirs) Command(args ...string) []string {
	words := append([]string{"bulkhead"}, args...)
	if d.Tenant != "" {
		words = append(words, "--tenant", d.Tenant)
	}
	return words
}
