package view

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/lockfile"
)

// own is where Bulkhead's own files are, with symlinks followed.
type own struct {
	state   string
	states  []string
	configs []string
	caches  []string
	folders []route // config, state and cache
	files   []route // config files
}

// findOwn includes the standard folders even when BULKHEAD_HOME is set, as
// another Bulkhead of this user may be using them.
func (p *planner) findOwn() error {
	state, err := makeDir(p.Dirs.State)
	if err != nil {
		return err
	}
	p.own.state = state.real
	for _, d := range p.allDirs() {
		p.own.note(d)
	}
	for _, file := range []string{p.Dirs.ConfigFile(), p.Manifest.Origin.File} {
		if r, err := trace(file); err == nil && file != "" {
			p.own.files = append(p.own.files, r)
		}
	}
	return nil
}

func (p *planner) allDirs() []dirs.Dirs {
	d := p.Dirs.Operator()
	if standard := dirs.Standard(d.UserHome); d.UserHome != "" && standard != d {
		return []dirs.Dirs{d, standard}
	}
	return []dirs.Dirs{d}
}

func (o *own) note(d dirs.Dirs) {
	for _, dir := range []string{d.Config, d.State, d.Cache} {
		r, err := trace(dir)
		if err != nil {
			continue
		}
		o.folders = append(o.folders, r)
		switch dir {
		case d.Config:
			o.configs = append(o.configs, r.real)
		case d.State:
			o.states = append(o.states, r.real)
		case d.Cache:
			o.caches = append(o.caches, r.real)
		}
	}
}

func (o *own) isFolder(path string) bool {
	return slices.ContainsFunc(o.folders, func(r route) bool { return r.real == path })
}

// holds reports whether r is config or state. A folder below the config folder
// or the cache is neither: packages are installed there.
func (o *own) holds(r route) bool {
	return o.isFolder(r.real) || withinAny(r.real, o.states...) ||
		!r.dir && slices.Contains(o.configs, filepath.Dir(r.real)) ||
		slices.ContainsFunc(o.files, func(file route) bool { return file.real == r.real })
}

func (p *planner) guardOwn() error {
	for _, d := range p.allDirs() {
		for _, dir := range []string{d.Config, d.State, d.Cache} {
			r, err := trace(dir)
			if err != nil && p.tree.writable(r.real) {
				// Left missing, it could be planted by the server.
				if r, err = makeDir(dir); err != nil {
					return err
				}
			}
			if err == nil {
				p.pinLinks(r)
				p.lay(r, Hide)
			}
		}
	}
	for _, r := range p.own.files {
		if p.tree.writable(r.real) {
			p.warn("the config %s lies inside a write grant: it is hidden, but saving it uncovers it for a moment, so keep it elsewhere", r.real)
		}
		p.pinLinks(r)
		p.lay(r, Hide)
	}
	if err := p.guardLock(); err != nil {
		return err
	}
	return p.guardBinary()
}

// guardLock keeps the lock beside the config read-only, as it chooses the code that other servers run.
func (p *planner) guardLock() error {
	if p.Manifest.Origin.File == "" || !slices.ContainsFunc(p.grants, func(g grant) bool { return g.writable }) {
		return nil
	}
	path := lockfile.Beside(p.Manifest.Origin.File)
	r, err := trace(path)
	if err != nil && p.tree.writable(r.real) && !p.Preview {
		// Left missing, it could be planted by the server.
		if err := lockfile.Reserve(path); err != nil {
			return err
		}
		if r, err = trace(path); err != nil {
			return err
		}
	}
	if err == nil && p.tree[r.real].Kind != Hide {
		p.pinLinks(r)
		p.lay(r, Bind)
	}
	return nil
}

func (p *planner) guardBinary() error {
	if !slices.ContainsFunc(p.grants, func(g grant) bool { return g.writable }) {
		return nil
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	for _, path := range []string{binary, os.Args[0]} {
		if r, err := trace(path); err == nil && filepath.IsAbs(path) {
			p.pinLinks(r)
			p.lay(r, Bind)
		}
	}
	return nil
}
