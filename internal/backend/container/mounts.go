package container

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/view"
)

const (
	tmpSize      = 128 << 20
	suppliesSize = 16 << 20
)

// mount is one of the container's mounts: a path of the host's, or memory if source is empty.
type mount struct {
	target, source string
	dir, writable  bool
	size           int64
	noExec         bool
	// was is the host's file when it was planned; nil for a stand-in.
	was fs.FileInfo
	// hides is set for a stand-in folder, which needs a place for each mount below it.
	hides bool
	// supplies is set for a folder that only the guest should write to.
	supplies bool
}

// cover returns the mount that decides what appears at p.
func (r *run) cover(p string) (nearest mount) {
	for _, m := range r.mounts {
		if len(m.target) > len(nearest.target) && view.Below(p, m.target) {
			nearest = m
		}
	}
	return nearest
}

// layOut turns the view into mounts, and returns the files that the guest must write.
func (r *run) layOut(guest string) (written []view.Entry, err error) {
	r.mounts = []mount{{target: guestPath, source: guest}}
	var links []view.Entry
	for _, e := range r.spec.View.Entries {
		switch {
		case e.Kind == view.Link:
			links = append(links, e)
		case e.Kind == view.File && !view.Below(e.Path, "/etc"):
			if written = append(written, e); r.cover(e.Path).target == "" {
				r.mounts = append(r.mounts, mount{target: path.Dir(e.Path), dir: true, writable: true, size: suppliesSize, supplies: true})
			}
		default:
			if err := r.add(e); err != nil {
				return nil, err
			}
		}
	}
	if err := r.addCovers(); err != nil {
		return nil, err
	}
	for _, link := range links {
		if err := r.addLink(link); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(r.mounts, func(a, b mount) int { return strings.Compare(a.target, b.target) })
	for _, m := range r.mounts {
		if name := m.target + m.source; !utf8.ValidString(name) || strings.Contains(name, "\r") {
			return nil, fault.NoSandbox("cannot_mount", "a container engine can't mount %q, whose name is not plain UTF-8", m.target).
				Fix("rename it, or use isolation: native")
		}
		if err := r.makePlace(m); err != nil {
			return nil, err
		}
	}
	return written, nil
}

func (r *run) add(e view.Entry) (err error) {
	m := mount{target: e.Path, dir: e.Dir, writable: e.Writable}
	standIn := filepath.Join(r.folder.path, strconv.Itoa(len(r.mounts)))
	switch {
	case e.Kind == view.Scratch && e.Size > 0:
		m.size, m.noExec = e.Size, e.NoExec
	case e.Kind == view.Scratch && e.Path == "/tmp":
		m.size = tmpSize
	case e.Kind == view.Scratch:
		m.size = r.spec.Manifest.Limits.MaxMemory()
	case e.Kind == view.Bind && e.Private:
		if m.source, err = r.user.home(e.Host()); err == nil {
			m.was, err = inspect(m.source)
		}
		if err == nil && m.source != e.Host() {
			_, err = r.spec.View.HomeLinks.Make(m.source)
		}
	case e.Kind == view.Bind:
		m.source = e.Host()
		if m.was, err = inspect(m.source); e.Covers != nil {
			m.was = e.Covers
		}
	case e.Kind == view.File:
		m.source, err = standIn, errors.Join(os.WriteFile(standIn, []byte(r.content(e)), 0o644), os.Chmod(standIn, 0o644))
	case e.Dir:
		m.source, m.hides, err = standIn, true, makeFolders(standIn)
	default:
		m.source, err = standIn, os.WriteFile(standIn, nil, 0)
	}
	r.mounts = append(r.mounts, m)
	return err
}

// inspect refuses a path with a symlink in it, which an engine would follow.
func inspect(source string) (fs.FileInfo, error) {
	info, err := os.Lstat(source)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		target, _ := filepath.EvalSymlinks(source)
		return nil, fault.NoSandbox("cannot_pin_link", "%s is a symlink that the host follows to %s, and a container can't keep the server from changing it", source, target).
			Fix("replace it with what it leads to, grant only the folders beside it, or use isolation: native")
	}
	if resolved, _ := filepath.EvalSymlinks(source); err != nil || resolved != source {
		return nil, changed(source)
	}
	return info, nil
}

func changed(source string) error {
	return fault.NoSandbox("grant_changed", "%s was moved or replaced while the sandbox was being made", source).
		Fix("start it again; if this goes on, look for another server that can write above it")
}

// content rewrites the files that name what differs in a container.
func (r *run) content(e view.Entry) string {
	name, _, _ := strings.Cut(e.Data, ":")
	if name == "root" && r.user.uid != 0 {
		name = "user"
	}
	switch e.Path {
	case "/etc/resolv.conf":
		return attach.ResolvConf(r.spec.Egress)
	case "/etc/passwd":
		return fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n", name, r.user.uid, r.user.gid, strings.NewReplacer(":", "", "\n", "").Replace(r.spec.View.Home))
	case "/etc/group":
		return fmt.Sprintf("%s:x:%d:\n", name, r.user.gid)
	}
	return e.Data
}

// addLink makes a symlink where the folder is a stand-in. Anywhere else an
// engine can't, so what the link leads to is mounted a second time, guards and all.
func (r *run) addLink(link view.Entry) error {
	if above := r.cover(link.Path); above.hides {
		place := above.source + strings.TrimPrefix(link.Path, above.target)
		return errors.Join(makeFolders(filepath.Dir(place)), os.Symlink(link.Data, place))
	}
	resolved, err := filepath.EvalSymlinks(link.Host())
	if err != nil {
		return changed(link.Host())
	}
	resolved = view.Inside(resolved)
	var copies []mount
	if m := r.cover(resolved); m.was != nil && m.target != resolved {
		m.source, m.target = filepath.Join(m.source, strings.TrimPrefix(resolved, m.target)), resolved
		if m.was, err = inspect(m.source); err != nil {
			return err
		}
		m.dir = m.was.IsDir()
		copies = append(copies, m)
	}
	for _, m := range append(copies, r.mounts...) {
		if m.source != "" && view.Below(m.target, resolved) {
			m.target = link.Path + strings.TrimPrefix(m.target, resolved)
			r.mounts = append(r.mounts, m)
		}
	}
	return nil
}

// makePlace makes a mount point inside a stand-in, where the runtime can't.
func (r *run) makePlace(m mount) error {
	above := r.cover(path.Dir(m.target))
	if !above.hides {
		return nil
	}
	place := above.source + strings.TrimPrefix(m.target, above.target)
	switch {
	case m.source == "": // runc gives the memory the mode of its mount point
		return errors.Join(makeFolders(place), os.Chmod(place, fs.ModeSticky|0o777))
	case m.dir:
		return makeFolders(place)
	}
	return errors.Join(makeFolders(filepath.Dir(place)), os.WriteFile(place, nil, 0o600))
}

// makeFolders makes folders that any user may enter, whatever the umask.
func makeFolders(dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return nil
	}
	return errors.Join(makeFolders(filepath.Dir(dir)), os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
}

// entries is the mounts as the guest is told of them.
func (r *run) entries() (entries []view.Entry) {
	for _, m := range r.mounts {
		e := view.Entry{Kind: view.Bind, Path: m.target, Dir: m.dir, Writable: m.writable && !m.supplies}
		if m.source == "" {
			e.Kind = view.Scratch
		}
		entries = append(entries, e)
	}
	return entries
}
