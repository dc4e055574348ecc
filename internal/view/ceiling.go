package view

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// underCeiling holds a grant, by its real path, to the machine policy.
func (p *planner) underCeiling(g grant) error {
	c := p.Policy
	switch {
	case c == nil, p.Manifest.Origin.Install && p.installed(g.real):
		return nil
	case g.socket:
		return c.Sockets.Admit("the socket", g.named, g.real)
	case g.git:
		return c.Write.Admit("the git folder", g.named, g.real)
	case g.writable:
		return cmp.Or(c.Write.Admit("filesystem.write", g.named, g.real), p.socketsUnderCeiling(g.named, g.real))
	}
	return cmp.Or(c.Read.Admit("filesystem.read", g.named, g.real), p.socketsUnderCeiling(g.named, g.real))
}

// programUnderCeiling does so for what a program brings, beyond the system's folders and Bulkhead's own.
func (p *planner) programUnderCeiling(path string, r route) error {
	if p.Policy == nil || !p.Policy.Present || p.tree.shows(r.real) || p.installed(r.real) {
		return nil
	}
	if binary, err := os.Executable(); err == nil && path == binary {
		return nil
	}
	err := p.Policy.Read.Admit("showing the program's own", path, r.real)
	if err == nil && r.dir {
		err = p.socketsUnderCeiling(path, r.real)
	}
	return err
}

func (p *planner) socketsUnderCeiling(named, resolved string) error {
	if !p.Manifest.UnixSockets {
		return nil
	}
	return p.Policy.Sockets.Admit("unix_sockets below", named, resolved)
}

func (p *planner) installed(resolved string) bool {
	cache, err := trace(filepath.Dir(p.Dirs.Packages()))
	return err == nil && dirs.Within(resolved, filepath.Join(cache.real, filepath.Base(p.Dirs.Packages())))
}

// homeUnderCeiling takes a private home that is a symlink for a grant of where it leads.
func (p *planner) homeUnderCeiling(named, resolved string) error {
	if p.Policy == nil || named == resolved {
		return nil
	}
	return p.Policy.Write.Admit("the private home", named, resolved)
}
