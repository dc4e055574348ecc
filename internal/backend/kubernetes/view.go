package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/stdioguest"
	"github.com/bulkhead/bulkhead/internal/view"
)

const (
	ownPrefix    = "/.bulkhead"
	scratchSize  = 128 << 20
	suppliedSize = 16 << 20
)

// View is what a pod has beside its image. Of the supplied files it takes those
// in Bulkhead's own folders; the node writes those in /etc.
func View(m *manifest.Manifest, dir string, supplied map[string]string) view.View {
	v := view.View{Home: "/tmp"}
	scratch := m.Filesystem.Scratch
	if scratch == nil {
		v.Home = stdioguest.PodHome
		scratch = []manifest.Scratch{{Path: "/tmp", Size: scratchSize}, {Path: "/dev/shm", Size: scratchSize}, {Path: v.Home, Size: m.Limits.MaxMemory()}}
	}
	v.Dir = cmp.Or(dir, v.Home)
	for _, s := range scratch {
		v.Entries = append(v.Entries, view.Entry{Kind: view.Scratch, Path: s.Path, Size: s.Size, Dir: true, Writable: true, Private: true})
	}
	for _, c := range m.Kubernetes.Claims {
		v.Entries = append(v.Entries, view.Entry{Kind: view.Bind, Path: c.Path, Source: c.Name, Dir: true, Writable: c.Writable})
	}
	for _, file := range slices.Sorted(maps.Keys(supplied)) {
		if !strings.HasPrefix(file, ownPrefix) {
			continue
		}
		if folder := (view.Entry{Kind: view.Scratch, Path: file[:strings.LastIndex(file, "/")], Size: suppliedSize, Dir: true}); !slices.Contains(v.Entries, folder) {
			v.Entries = append(v.Entries, folder)
		}
		v.Entries = append(v.Entries, view.Entry{Kind: view.File, Path: file, Data: supplied[file]})
	}
	return v
}

// checkClaims refuses one above or below another mount: an earlier run could leave a symlink on the way.
func checkClaims(m *manifest.Manifest) error {
	taken := []string{"/proc", "/sys", "/dev", "/tmp", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf"}
	for _, s := range m.Filesystem.Scratch {
		taken = append(taken, s.Path)
	}
	var names []string
	for _, c := range m.Kubernetes.Claims {
		overlaps := func(other string) bool {
			return strings.HasPrefix(c.Path+"/", other+"/") || strings.HasPrefix(other, c.Path+"/")
		}
		if c.Path == "/" || strings.HasPrefix(c.Path, ownPrefix) || slices.ContainsFunc(taken, overlaps) {
			return fault.New(fault.ExitUsage, "grant_refused", "can't mount the claim %s at %s: that overlaps another claim, or a folder of the sandbox's own", c.Name, c.Path).
				Fix("give it a place of its own, such as /data")
		}
		if slices.Contains(names, c.Name) {
			return fault.New(fault.ExitUsage, "grant_refused", "the claim %s is named twice", c.Name).Fix("keep one")
		}
		taken, names = append(taken, c.Path), append(names, c.Name)
	}
	return nil
}
