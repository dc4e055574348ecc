package view

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/bulkhead/bulkhead/internal/clients"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/secret"
)

// MaxFolders bounds the search of one sandbox's grants for what must be hidden or protected.
const MaxFolders = 200_000

// guardGrants hides clients' configs in every grant, and keeps what the host
// executes read-only in write grants.
func (p *planner) guardGrants() error {
	// An install's folders hold nothing of the user's, and a guard's mounts would break renames in them.
	if p.Manifest.Origin.Install {
		return nil
	}
	for _, moved := range clients.Moved() {
		if moved.Settings != "" {
			p.guard(moved.Settings, Bind)
		}
	}
	gitFolders := p.gitFolders()
	for _, e := range p.tree.sorted() {
		if e.Kind == Bind && e.Dir && p.granted(e.Path, anywhere) && !slices.Contains(gitFolders, e.Path) {
			if err := p.search(e.Path, p.guardChildren); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) guardChildren(dir string, children []fs.DirEntry) error {
	for _, child := range children {
		switch name := child.Name(); {
		case clients.MayBeConfig(name) && clients.IsConfig(filepath.Join(dir, name)):
			p.guard(filepath.Join(dir, name), Hide)
		case isExecuted(name):
			p.guard(filepath.Join(dir, name), Bind)
			p.guardBehind(dir, child)
		}
	}
	return nil
}

// guardBehind guards what a .git file or a symlink leads to, where the search would know it by another name.
func (p *planner) guardBehind(dir string, child fs.DirEntry) {
	if child.Type() == fs.ModeSymlink {
		for _, end := range clients.Below(dir, child.Name()) {
			p.guard(filepath.Join(dir, end), Hide)
		}
	}
	if child.Name() == ".git" && child.Type().IsRegular() {
		for _, folder := range gitFolders(dir) {
			p.guard(folder, Bind)
		}
	}
}

// search visits dir and the folders below it that the view shows through it.
// Other grants get a search of their own.
func (p *planner) search(dir string, visit func(dir string, children []fs.DirEntry) error) error {
	if p.searched++; p.searched > MaxFolders {
		return fault.NoSandbox("grant_too_large", "the grants hold more than %d folders, too many to search for repositories and clients' configs (stopped in %s)", MaxFolders, dir).
			Fix("grant the smaller folders that the server needs")
	}
	// With the dot, a folder that can be listed but not entered fails too.
	children, err := readDir(dir + separator + ".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		// The server might open the folder up again, and find it unguarded.
		p.lay(route{real: dir, dir: true}, Hide)
		return nil
	}
	if err := visit(dir, children); err != nil {
		return err
	}
	for _, child := range children {
		if !child.IsDir() || child.Name() == ".git" || slices.Contains(dependencies, child.Name()) {
			continue
		}
		path := filepath.Join(dir, child.Name())
		if p.namedInGrant(path) || !p.tree.shows(path) || p.own.isFolder(path) {
			continue
		}
		if err := p.search(path, visit); err != nil {
			return err
		}
	}
	return nil
}

// readDir is os.ReadDir without the sorting.
func readDir(dir string) ([]fs.DirEntry, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.ReadDir(-1)
}

// guard hides path or, for Bind, makes it read-only, unless a grant names it.
func (p *planner) guard(path string, kind Kind) {
	r, err := trace(path)
	if err == nil && p.namedInGrant(r.real) {
		return
	}
	p.pinLinks(r)
	if err == nil {
		p.lay(r, kind)
	} else if errors.Is(err, fs.ErrPermission) && p.tree.writable(r.real) {
		p.lay(r, Hide) // the folder that is in the way, which the server might open up again
	}
}

// pinLinks keeps the server from pointing a route elsewhere.
func (p *planner) pinLinks(r route) {
	for _, link := range r.links {
		if p.tree.writable(filepath.Dir(link.Path)) {
			p.tree[link.Path] = Entry{Kind: Bind, Path: link.Path}
		}
	}
}

func (p *planner) lay(r route, kind Kind) {
	if !p.tree.writable(r.real) && (kind != Hide || !p.tree.shows(r.real)) {
		return
	}
	if kind == Hide && r.dir {
		// What was made read-only in there, through a symlink, would show through.
		further := func(g grant) bool { return g.real != r.real && dirs.Within(g.real, r.real) }
		maps.DeleteFunc(p.tree, func(path string, e Entry) bool {
			return e.Guard && e.Kind == Bind && dirs.Within(path, r.real) && !p.granted(path, further)
		})
	}
	p.tree[r.real] = Entry{Kind: kind, Path: r.real, Dir: r.dir, Guard: true, Covers: r.info}
}

func (p *planner) guardSecretFiles() {
	var files []string
	for _, file := range p.Manifest.Origin.SecretFiles {
		files = append(files, p.ofAllTenants(file)...)
	}
	for _, s := range p.Manifest.Secrets {
		files = append(files, secret.SourceFiles(p.Dirs, s.From)...)
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if r, err := trace(file); err == nil && p.namedInGrant(r.real) {
			p.warn("%s is granted by name, and it holds a secret", file)
		}
		p.guard(file, Hide)
	}
}
