package view

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file holds what differs on macOS and Windows, where a sandbox runs in a
// virtual machine and a file has more names than one.

// Inside is where a host's path appears in a sandbox: the same place, except that C:\a\b is /c/a/b.
func Inside(path string) string {
	if len(path) < 3 || path[1] != ':' || path[2] != '\\' && path[2] != '/' {
		return path
	}
	return "/" + strings.ToLower(path[:1]) + strings.TrimSuffix(strings.ReplaceAll(path[2:], `\`, "/"), "/")
}

// Word is an argument as the command must get it: a Windows path that the view shows becomes the path inside.
func (v View) Word(word string) string {
	inside := Inside(word)
	if inside == word {
		return word
	}
	for _, e := range v.Entries {
		if e.Source != "" && len(inside) >= len(e.Path) && Below(strings.ToLower(inside), strings.ToLower(e.Path)) {
			return e.Path + inside[len(e.Path):]
		}
	}
	return word
}

// otherName says why a path is a second name for files, which the rules would not know them by.
func otherName(system, path string) string {
	switch lower := strings.ToLower(path) + "/"; {
	case system == "windows" && Inside(path) == path:
		return "it is not on a drive, and network shares and devices can't be shown in a container"
	case system == "windows" && strings.Contains(path[2:], ":"):
		return "it names a stream of a file"
	case system == "darwin" && (lower == "/system/" || strings.HasPrefix(lower, "/system/volumes/") || strings.HasPrefix(lower, "/.")):
		return "it is macOS's second way to the whole disk"
	}
	return ""
}

// spelling returns the name under which dir lists a file that was found as
// name, which may differ in case or in its Unicode form, or be a short name.
func spelling(dir, name string, found fs.FileInfo) (string, error) {
	children, err := readDir(dir)
	if err != nil || name == ".." || slices.ContainsFunc(children, func(c fs.DirEntry) bool { return c.Name() == name }) {
		return name, err
	}
	for _, child := range children {
		if info, err := os.Lstat(filepath.Join(dir, child.Name())); err == nil && os.SameFile(info, found) {
			return child.Name(), nil
		}
	}
	return "", &fs.PathError{Op: "resolve", Path: filepath.Join(dir, name), Err: fs.ErrInvalid}
}

// keptFromHome reports whether a grant of the user's home leaves out name.
func (p *planner) keptFromHome(name string) bool {
	return strings.HasPrefix(name, ".") || p.system == "darwin" && name == "Library" ||
		p.system == "windows" && (name == "AppData" || strings.HasPrefix(strings.ToLower(name), "ntuser"))
}

// seal shows the folders above each narrower entry one name at a time. A mount
// covers one spelling, and the host would answer for .GIT with what .git holds.
func (p *planner) seal() error {
	for _, e := range p.tree.sorted() {
		if e.Kind == Bind && (e.Writable || !p.tree.writable(filepath.Dir(e.Path))) {
			continue
		}
		var above []string
		for dir := filepath.Dir(e.Path); p.granted(dir, anywhere) && p.tree.shows(dir); dir = filepath.Dir(dir) {
			above = append(above, dir)
		}
		for _, dir := range slices.Backward(above) {
			writable := p.tree.writable(dir)
			planned := func(name string) bool { _, ok := p.tree[filepath.Join(dir, name)]; return ok }
			if err := p.split(dir, writable, planned); err != nil {
				return refuse(grant{named: dir}, "%w", err).Fix("grant the folders that the server needs")
			}
			if writable {
				p.warn("nothing can be added or renamed directly in %s: on this system, that is what protects %s", dir, e.Path)
			}
		}
	}
	return nil
}

// onDrives gives a view of Windows paths the paths that it has inside.
func onDrives(entries []Entry) {
	for i, e := range entries {
		if inside := Inside(e.Path); inside != e.Path {
			entries[i].Source, entries[i].Path = e.Host(), inside
		}
		if e.Kind == Link {
			entries[i].Data = strings.ReplaceAll(Inside(e.Data), `\`, "/")
		}
	}
}
