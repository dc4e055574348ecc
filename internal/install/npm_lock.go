package install

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/lockfile"
)

const modules = "node_modules/"

// locked is an entry of package-lock.json.
type locked struct {
	Name      string `json:"name,omitempty"`
	Version   string `json:"version,omitempty"`
	Resolved  string `json:"resolved,omitempty"`
	Integrity string `json:"integrity,omitempty"`
	lockfile.Layout
}

func (npm) readLock(j *job) (map[string]locked, error) {
	t, err := rooted(j.tree)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	data, err := t.metadata("package-lock.json")
	if err != nil {
		return nil, err
	}
	var lock struct{ Packages map[string]locked }
	if json.Unmarshal(data, &lock) != nil || lock.Packages == nil {
		return nil, unsafe("package-lock.json", "is not one of npm 7 or later")
	}
	return lock.Packages, nil
}

func nameAt(folder string) string {
	parts := strings.Split(folder, modules)
	return parts[len(parts)-1]
}

// treeOf keeps an address only where a package asked for that very one. The rest are the registry's.
func (j *job) treeOf(lock map[string]locked) []lockfile.Dependency {
	asked := map[string]bool{}
	for _, entry := range lock {
		for _, needs := range []map[string]string{entry.Dependencies, entry.OptionalDependencies, entry.PeerDependencies} {
			for _, spec := range needs {
				asked[spec] = true
			}
		}
	}
	var tree []lockfile.Dependency
	for _, folder := range slices.Sorted(maps.Keys(lock)) {
		entry, place := lock[folder], strings.TrimPrefix(folder, modules)
		if folder == "" || entry.Version == "" && entry.Optional {
			continue
		}
		d := lockfile.Dependency{Name: cmp.Or(entry.Name, nameAt(folder)), Version: entry.Version, Integrity: entry.Integrity, Layout: entry.Layout}
		if place != d.Name {
			d.Path = place
		}
		if j.sourceCalled(place) != nil {
			// Its tarball is packed here, and differs between machines.
			d.Source, d.Integrity = true, ""
		} else if asked[entry.Resolved] {
			d.URL = entry.Resolved
		}
		tree = append(tree, d)
	}
	return tree
}

// lockFor is the package-lock.json that leaves npm no choice. Without an
// address, npm asks the user's registry and checks the hash.
func (j *job) lockFor(wanted map[string]string) []byte {
	packages := map[string]locked{"": {Name: project, Layout: lockfile.Layout{Dependencies: wanted}}}
	for _, d := range j.pinned.Tree {
		entry := locked{Version: d.Version, Resolved: d.URL, Integrity: d.Integrity, Layout: d.Layout}
		if nameAt(d.Place()) != d.Name {
			entry.Name = d.Name
		}
		if s := j.sourceCalled(d.Place()); s != nil {
			entry.Resolved = j.tarballSpec(s)
		}
		packages[modules+d.Place()] = entry
	}
	data, _ := json.Marshal(map[string]any{"name": project, "lockfileVersion": 3, "requires": true, "packages": packages})
	return data
}
