package dirs

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// maxLinks is the kernel's own bound on the symlinks in one path.
const maxLinks = 40

// Route is a path with its symlinks followed.
type Route struct {
	Real string
	// Info is nil for the root.
	Info  fs.FileInfo
	Links []Link
}

// Link is a symlink, by its real path, with its content.
type Link struct{ Path, Target string }

// Trace follows an absolute path as the kernel would, and notes each symlink on
// the way. With an error, the route goes as far as it got. Spell, if it is set,
// returns the name under which dir lists a file that was found as name.
func Trace(path string, spell func(dir, name string, found fs.FileInfo) (string, error)) (r Route, err error) {
	var rest []string
	if r.Real, rest = split(path); runtime.GOOS == "windows" && !filepath.IsAbs(path) {
		return r, &fs.PathError{Op: "resolve", Path: path, Err: fs.ErrNotExist}
	}
	for len(rest) > 0 {
		name := rest[0]
		rest = rest[1:]
		if name == "" || name == "." {
			continue
		}
		info, err := os.Lstat(filepath.Join(r.Real, name))
		if err == nil && spell != nil {
			name, err = spell(r.Real, name, info)
		}
		if err != nil {
			return r, err
		}
		next := filepath.Join(r.Real, name)
		if !isLink(next, info) {
			r.Real, r.Info = next, info
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return r, err
		}
		if len(r.Links) == maxLinks {
			return r, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		r.Links = append(r.Links, Link{next, target})
		root, names := split(target)
		if filepath.IsAbs(target) {
			r.Real = root
		}
		rest = append(names, rest...)
	}
	return r, nil
}

func split(path string) (root string, names []string) {
	drive := filepath.VolumeName(path)
	return strings.ToUpper(drive) + string(filepath.Separator), strings.Split(filepath.ToSlash(path[len(drive):]), "/")
}

// isLink counts a Windows junction, which Go calls irregular.
func isLink(path string, info fs.FileInfo) bool {
	if info.Mode()&fs.ModeIrregular != 0 {
		_, err := os.Readlink(path)
		return err == nil
	}
	return info.Mode()&fs.ModeSymlink != 0
}
