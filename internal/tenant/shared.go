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
// which they can see each other or act as one: folders, sockets and secrets.
func Shared(cfg *config.Config) (shared []string) {
	const one, other = "one@tenant", "other@tenant"
	names := served(cfg)
	var others []manifest.TenantPath
	for _, name := range names {
		if m, err := cfg.ForTenant(other).Server(name); err == nil {
			others = append(others, m.Origin.TenantPaths...)
		}
	}
	for _, name := range names {
		a, errA := cfg.ForTenant(one).Server(name)
		b, errB := cfg.ForTenant(other).Server(name)
		if errA != nil || errB != nil {
			continue
		}
		for _, path := range granted(a, true) {
			if slices.Contains(granted(b, true), path) {
				shared = append(shared, name+" writes "+path)
			}
		}
		for _, path := range granted(a, false) {
			if slices.ContainsFunc(others, func(t manifest.TenantPath) bool { return strings.HasPrefix(t.Path, path+string(os.PathSeparator)) }) {
				shared = append(shared, name+" reads "+path+", which holds every tenant's files")
			}
		}
		for _, path := range a.Sockets {
			if slices.Contains(b.Sockets, path) {
				shared = append(shared, name+" uses the socket "+path)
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

// granted lists the paths to write, or those only to read, with a docker line's mounts.
func granted(m *manifest.Manifest, writable bool) []string {
	paths := slices.Clone(m.Filesystem.Read)
	if writable {
		paths = slices.Clone(m.Filesystem.Write)
	}
	for _, mount := range m.Filesystem.Mounts {
		if mount.Writable == writable {
			paths = append(paths, mount.Source)
		}
	}
	return paths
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
	if m.CheckTenantPaths() != nil {
		return
	}
	for _, path := range m.Filesystem.Write {
		if name != "" && slices.Contains(strings.Split(filepath.ToSlash(path), "/"), name) {
			_ = os.MkdirAll(path, 0o700)
		}
	}
}
