package view

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
)

// A path granted under the user's home appears under the private home as a
// symlink. It leads to the one mount with all its guards, so nothing that a
// server leaves in its home can move a mount or uncover a file.

// HomeLinks maps paths below the private home to the grants that they lead to.
type HomeLinks map[string]string

func (p *planner) homeLinks() HomeLinks {
	links := HomeLinks{}
	if p.Manifest.Origin.Install || p.Manifest.Filesystem.Scratch != nil {
		return links
	}
	add := func(path, target string) {
		for _, home := range append([]string{filepath.Clean(p.Dirs.UserHome)}, p.homes...) {
			if name, ok := strings.CutPrefix(path, home+separator); ok {
				links[name] = target
			}
		}
	}
	for _, g := range p.grants {
		switch {
		case g.git || !inPlace(g):
		case slices.Contains(p.homes, g.real):
			for path, e := range p.tree {
				if filepath.Dir(path) == g.real && e.Kind == Bind {
					add(path, path)
				}
			}
		default:
			add(g.real, g.real)
			add(g.named, g.real)
		}
	}
	for name := range links {
		for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
			if _, covered := links[dir]; covered {
				delete(links, name)
			}
		}
	}
	return links
}

// Make brings a kept home's links up to date. It removes those of earlier
// grants, and returns the paths to which it moved what was in the way.
func (links HomeLinks) Make(home string) (moved []string, err error) {
	// The list of links lies out of the server's reach. Its folder has the format's version in its name.
	record := filepath.Join(filepath.Dir(filepath.Dir(home)), "home-links-v1", filepath.Base(home))
	before, _ := os.ReadFile(record)
	if len(before)+len(links) == 0 {
		return nil, nil
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for fields := strings.Split(string(before), "\x00"); len(fields) > 2; fields = fields[2:] {
		if target, err := root.Readlink(fields[0]); err == nil && target == fields[1] && Inside(links[fields[0]]) != target {
			_ = root.Remove(fields[0]) // left there, it leads nowhere
		}
	}
	var now strings.Builder
	for _, name := range slices.Sorted(maps.Keys(links)) {
		target := Inside(links[name])
		now.WriteString(name + "\x00" + target + "\x00")
		aside, linkErr := link(root, name, target)
		if err = errors.Join(err, linkErr); aside != "" {
			moved = append(moved, filepath.Join(home, aside))
		}
	}
	if now.String() != string(before) {
		err = errors.Join(err, atomicfile.Write(record, []byte(now.String())))
	}
	return moved, err
}

// link makes one symlink and the folders above it, and follows none on the way.
func link(root *os.Root, name, target string) (aside string, err error) {
	at := ""
	for part := range strings.SplitSeq(name, separator) {
		at = filepath.Join(at, part)
		if info, err := root.Lstat(at); err == nil {
			if leads, _ := root.Readlink(at); at == name && leads == target || at != name && info.IsDir() {
				continue
			}
			// A symlink or an empty folder holds nothing that could be lost.
			if info.Mode().IsRegular() || root.Remove(at) != nil {
				aside = at + ".before-grant-" + strings.ToLower(rand.Text()[:6])
				if err := root.Rename(at, aside); err != nil {
					return "", err
				}
			}
		}
		if at == name {
			err = root.Symlink(target, at)
		} else {
			err = root.Mkdir(at, 0o700)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) { // another start may have been quicker
			return aside, err
		}
		inheritOwner(root, at)
	}
	return aside, nil
}

// linkHome never stops a start: the grants are there by their own paths.
func (p *planner) linkHome(home string, links HomeLinks) {
	if p.Home == "" {
		for name, target := range links {
			path := filepath.Join(home, name)
			p.tree[path] = Entry{Kind: Link, Path: path, Source: target, Data: target}
		}
		return
	}
	moved, err := links.Make(home)
	for _, path := range moved {
		p.warn("what its private home held in a grant's place is now at %s", path)
	}
	if err != nil {
		p.warn("not every grant appears under its private home: %v", err)
	}
}
