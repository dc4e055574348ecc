package policy

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
)

// Admit refuses a path that is not at or below one of the limit's. Resolved has no symlink in it.
func (l Limit) Admit(what, named, resolved string) error {
	if !l.Set() || slices.ContainsFunc(l.Places, func(dir string) bool {
		return resolved == dir || strings.HasPrefix(resolved, strings.TrimSuffix(dir, "/")+"/")
	}) {
		return nil
	}
	if resolved != named {
		named += ", which leads to " + resolved + ","
	}
	return l.refuse(what + " " + named)
}

// checkFiles refuses early. The view checks again what it really shows.
func (p *Policy) checkFiles(m *manifest.Manifest) (refusal error) {
	if m.Origin.Install || !p.Read.Set() && !p.Sockets.Set() {
		return nil
	}
	each := func(l Limit, what string, paths ...string) {
		for _, path := range paths {
			refusal = cmp.Or(refusal, l.Admit(what, path, followed(path)))
		}
	}
	read, write := slices.Clone(m.Filesystem.Read), slices.Clone(m.Filesystem.Write)
	for _, mount := range m.Filesystem.Mounts {
		if mount.Writable {
			write = append(write, mount.Source)
		} else {
			read = append(read, mount.Source)
		}
	}
	each(p.Read, "filesystem.read", read...)
	each(p.Write, "filesystem.git", m.Filesystem.Git...)
	each(p.Write, "filesystem.write", write...)
	each(p.Sockets, "the socket", m.Sockets...)
	if m.UnixSockets {
		each(p.Sockets, "unix_sockets below", slices.Concat(read, write)...)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		if s := m.Secrets[name]; s.Expose && p.Read.Set() {
			d, err := dirs.Find()
			refusal = cmp.Or(refusal, err)
			each(p.Read, "handing over the secret "+name+" from", secret.HandedFiles(d, s.From)...)
		}
	}
	return refusal
}

// followed resolves the symlinks in as much of a path as exists.
func followed(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(followed(dir), filepath.Base(path))
	}
	return path
}
