package tenant

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Shared lists what the config gives to more than one tenant alike, through
// which they can see each other or act as one: folders to write, and secrets.
func Shared(cfg *config.Config) (shared []string) {
	const one, other = "one@tenant", "other@tenant"
	for _, name := range served(cfg) {
		a, errA := cfg.ForTenant(one).Server(name)
		b, errB := cfg.ForTenant(other).Server(name)
		if errA != nil || errB != nil {
			continue
		}
		for _, path := range a.Filesystem.Write {
			if slices.Contains(b.Filesystem.Write, path) {
				shared = append(shared, name+" writes "+path)
			}
		}
		for _, claim := range a.Kubernetes.Claims {
			if claim.Writable && slices.Contains(b.Kubernetes.Claims, claim) {
				shared = append(shared, name+" writes the claim "+claim.Name)
			}
		}
		for _, variable := range slices.Sorted(maps.Keys(a.Secrets)) {
			if from := a.Secrets[variable].From; from.Kind != manifest.FromKeyring && reflect.DeepEqual(from, b.Secrets[variable].From) {
				shared = append(shared, name+" uses the secret "+variable)
			}
		}
	}
	return shared
}

// served lists the servers that two tenants or more can have.
func served(cfg *config.Config) (names []string) {
	users, tenancy := map[string]int{}, cfg.Tenancy()
	count := func(profile string, n int) {
		members, _ := cfg.Names(profile) // the config has checked its profiles
		for _, name := range members {
			if users[name] += n; users[name] > 1 && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, t := range tenancy.Tenants {
		count(t.Profile, 1)
	}
	if tenancy.SSO != nil {
		for _, g := range tenancy.SSO.Groups {
			count(g.Profile, 2)
		}
	}
	return names
}

// MakeFolders makes the missing folders that are a tenant's own to write, since
// nobody knows the users of an issuer beforehand. A failure shows at the start.
func MakeFolders(name string, m *manifest.Manifest) {
	for _, path := range m.Filesystem.Write {
		if name != "" && slices.Contains(strings.Split(filepath.ToSlash(path), "/"), name) {
			_ = os.MkdirAll(path, 0o700)
		}
	}
}
