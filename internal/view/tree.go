package view

import (
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// tree is a view under construction.
type tree map[string]Entry

// cover returns the entry that decides what appears at path: its own, or the nearest above.
func (t tree) cover(path string) Entry {
	for {
		if e, ok := t[path]; ok {
			return e
		}
		parent := filepath.Dir(path)
		if parent == path {
			return Entry{}
		}
		path = parent
	}
}

// shows reports whether the host's own file appears at path.
func (t tree) shows(path string) bool { return t.cover(path).Kind == Bind }

func (t tree) writable(path string) bool {
	e := t.cover(path)
	return e.Kind == Bind && e.Writable
}

// sorted puts each entry after those above it, and leaves out the links that
// a bound folder brings along anyway.
func (t tree) sorted() []Entry {
	var entries []Entry
	for _, path := range slices.Sorted(maps.Keys(t)) {
		if e := t[path]; e.Kind != Link || !t.shows(filepath.Dir(path)) {
			entries = append(entries, e)
		}
	}
	return entries
}

// pin makes a mount point of every writable folder above an entry. A mount
// point can't be renamed; any other folder could be, and replaced by a copy
// that the entry doesn't cover.
func (t tree) pin() {
	for _, e := range t.sorted() {
		for dir := filepath.Dir(e.Path); t.writable(dir); dir = filepath.Dir(dir) {
			if _, ok := t[dir]; !ok {
				t[dir] = Entry{Kind: Bind, Path: dir, Dir: true, Writable: true}
			}
		}
	}
}

// route is a path with its symlinks followed.
type route struct {
	real  string
	dir   bool
	info  fs.FileInfo
	links []Entry
}

func (t tree) addLinks(r route) {
	for _, link := range r.links {
		if _, taken := t[link.Path]; !taken {
			t[link.Path] = link
		}
	}
}

// trace is dirs.Trace, with each name as its folder spells it.
func trace(path string) (route, error) {
	spell := spelling
	if runtime.GOOS == "linux" {
		spell = nil
	}
	way, err := dirs.Trace(path, spell)
	r := route{real: way.Real, dir: way.Info == nil || way.Info.IsDir(), info: way.Info}
	for _, link := range way.Links {
		r.links = append(r.links, Entry{Kind: Link, Path: link.Path, Data: link.Target})
	}
	return r, err
}

const separator = string(filepath.Separator)

func isRoot(path string) bool { return filepath.Dir(path) == path }

func withinAny(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool { return dirs.Within(path, dir) })
}
