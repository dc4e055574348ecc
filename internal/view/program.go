package view

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/bulkhead/bulkhead/internal/clients"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// addProjects shows the folders that hold the user's own script, unless a grant already does.
func (p *planner) addProjects() error {
	for _, project := range p.Program.Projects {
		r, err := p.traceProgram(project)
		if err != nil {
			return err
		}
		if p.granted(r.real, inPlace) && p.tree.shows(r.real) {
			p.tree.addLinks(r)
			continue
		}
		p.show(r)
		if !r.dir {
			continue
		}
		if err := p.search(r.real, p.leaveOutPrivate); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) leaveOutPrivate(dir string, children []fs.DirEntry) error {
	leaveOut := func(name string) bool {
		return privateToProject(name) || clients.MayBeConfig(name) && clients.IsConfig(filepath.Join(dir, name))
	}
	if !slices.ContainsFunc(children, func(child fs.DirEntry) bool { return leaveOut(child.Name()) }) {
		return nil
	}
	return p.split(dir, false, leaveOut)
}

func (p *planner) addRuntime() error {
	paths := p.Program.Runtime
	if p.Program.Image == "" && !p.Program.Module {
		paths = slices.Concat(paths, []string{p.Program.Path})
	}
	for _, path := range paths {
		if path == "" {
			continue
		}
		r, err := p.traceProgram(path)
		if err != nil {
			return err
		}
		if !p.tree.shows(r.real) && slices.ContainsFunc(p.own.folders, func(own route) bool { return dirs.Within(own.real, r.real) }) {
			return unshowable(path, "holds Bulkhead's own config or state")
		}
		p.show(r)
	}
	return nil
}

func (p *planner) traceProgram(path string) (route, error) {
	r, err := trace(path)
	if err != nil {
		return r, fault.New(fault.ExitNotFound, "not_found", "can't show the program's files: %w", err).Fix("check that the program is installed whole")
	}
	if isRoot(r.real) || slices.ContainsFunc(p.homes, func(home string) bool { return dirs.Within(home, r.real) && !systemHome(home) }) && !p.tree.shows(r.real) {
		return r, unshowable(path, "holds your whole home folder")
	}
	if p.own.holds(r) && (r.dir || withinAny(r.real, p.own.states...)) {
		return r, unshowable(path, "is part of Bulkhead's own config or state")
	}
	// Installs and a person's own scripts do lie in Bulkhead's folders.
	if e := p.tree.cover(r.real); e.Guard && e.Kind == Hide && (!p.own.isFolder(e.Path) || slices.ContainsFunc(r.links, p.planted)) {
		return r, fault.NoSandbox("program_exposed", "the program runs from %s, which leads to %s, and that is hidden from the server", path, e.Path).
			Fix("look for a symlink that an earlier run of the server left in its write grants")
	}
	return r, p.programUnderCeiling(path, r)
}

// planted reports whether an earlier run of the server could have made a symlink.
func (p *planner) planted(link Entry) bool {
	return p.tree.writable(filepath.Dir(link.Path)) && !slices.ContainsFunc(p.own.folders, func(own route) bool {
		return slices.ContainsFunc(own.links, func(e Entry) bool { return e.Path == link.Path })
	})
}

func unshowable(path, why string) error {
	return fault.NoSandbox("program_exposed", "the program runs from %s, which %s", path, why).
		Fix("move the program into a folder of its own")
}
