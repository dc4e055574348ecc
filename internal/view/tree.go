package view

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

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

// maxLinks is the kernel's own bound on the symlinks in one path.
const maxLinks = 40

// trace follows an absolute path as the kernel would, and notes each symlink on the way.
func trace(path string) (route, error) {
	r := route{dir: true}
	var rest []string
	if r.real, rest = splitPath(path); runtime.GOOS == "windows" && !filepath.IsAbs(path) {
		return r, &fs.PathError{Op: "resolve", Path: path, Err: fs.ErrNotExist}
	}
	for len(rest) > 0 {
		name := rest[0]
		rest = rest[1:]
		if name == "" || name == "." {
			continue
		}
		info, err := os.Lstat(filepath.Join(r.real, name))
		if err == nil && runtime.GOOS != "linux" {
			name, err = spelling(r.real, name, info)
		}
		if err != nil {
			return r, err
		}
		next := filepath.Join(r.real, name)
		if !isLink(next, info) {
			r.real, r.dir, r.info = next, info.IsDir(), info
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return r, err
		}
		if len(r.links) == maxLinks {
			return r, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		r.links = append(r.links, Entry{Kind: Link, Path: next, Data: target})
		root, names := splitPath(target)
		if filepath.IsAbs(target) {
			r.real = root
		}
		rest = append(names, rest...)
	}
	return r, nil
}

const separator = string(filepath.Separator)

func splitPath(path string) (root string, names []string) {
	drive := filepath.VolumeName(path)
	return strings.ToUpper(drive) + separator, strings.Split(filepath.ToSlash(path[len(drive):]), "/")
}

func isRoot(path string) bool { return filepath.Dir(path) == path }

// isLink counts a Windows junction, which Go calls irregular.
func isLink(path string, info fs.FileInfo) bool {
	if info.Mode()&fs.ModeIrregular != 0 {
		_, err := os.Readlink(path)
		return err == nil
	}
	return info.Mode()&fs.ModeSymlink != 0
}

func withinAny(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool { return dirs.Within(path, dir) })
}
