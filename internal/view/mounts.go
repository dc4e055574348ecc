package view

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// Host is the host's path for an entry.
func (e Entry) Host() string { return cmp.Or(e.Source, e.Path) }

// takeMounts moves what was planned for each mount, guards included, to its
// target. Planning at the host's path first gives a mount every rule of a grant.
func (p *planner) takeMounts() (moved []Entry) {
	entries := p.tree.sorted()
	for _, g := range p.grants {
		for _, e := range entries {
			if g.target != "" && dirs.Within(e.Path, g.real) {
				e.Source, e.Path = e.Path, g.moved(e.Path)
				e.Writable = e.Writable && g.writable
				moved = append(moved, e)
			}
		}
	}
	for _, e := range moved {
		if !p.granted(e.Source, inPlace) {
			delete(p.tree, e.Source)
		}
	}
	return moved
}

func inPlace(g grant) bool { return g.target == "" }

// moved is where a path below a mount appears.
func (g grant) moved(path string) string {
	return g.target + filepath.ToSlash(strings.TrimPrefix(path, g.real))
}

// checkTargets refuses a target above or below anything else in the view. The
// engine would make the mount point in the user's folder, or follow a symlink there.
func (p *planner) checkTargets(rest []Entry) error {
	taken := []string{"/proc", "/sys", "/dev"}
	for _, e := range rest {
		if e.Kind != Scratch {
			taken = append(taken, e.Path)
		}
	}
	for _, g := range p.grants {
		if g.target == "" {
			continue
		}
		i := slices.IndexFunc(taken, func(path string) bool { return Below(path, g.target) || Below(g.target, path) })
		if i >= 0 || g.target == "/tmp" || strings.HasPrefix(g.target, "/.bulkhead") {
			other := "a folder of the sandbox's own"
			if i >= 0 {
				other = taken[i]
			}
			return fault.New(fault.ExitUsage, "grant_refused", "can't mount %s at %s: that overlaps %s", g.named, g.target, other).
				Fix("give it a place of its own, such as /data")
		}
		taken = append(taken, g.target)
	}
	return nil
}

// Below is dirs.Within for the paths of a sandbox, which have slashes on any host.
func Below(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }
