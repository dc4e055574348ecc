package wasi

import (
	"strconv"
	"strings"

	"github.com/tetratelabs/wazero/experimental/sys"
	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own bound on the symlinks in one path.
const maxLinks = 40

// place is a name in an open folder. Whatever is done there must not follow a symlink.
type place struct {
	dir  int
	name string
}

// path names the place to calls that take no descriptor, until it is closed.
func (p place) path() string { return strconv.Itoa(p.dir) + "/" + p.name }

func (p place) close() { unix.Close(p.dir) }

// walk resolves a path as the kernel would after a chroot. Neither chroot nor
// openat2 is allowed in the sandbox, so it goes one name at a time by
// descriptor, which a rename or a new symlink meanwhile can't lead astray.
func (j *jail) walk(path string, followLast bool) (place, sys.Errno) {
	if len(path) >= unix.PathMax {
		return place{}, sys.ENAMETOOLONG
	}
	t := trail{dirs: []int{j.root}}
	defer t.back(1)
	rest, links := strings.Split(path, "/"), 0
	for ; len(rest) > 0; rest = rest[1:] {
		name, last := rest[0], len(rest) == 1
		switch {
		case name == "" || name == ".":
			continue
		case name == "..":
			t.back(max(1, len(t.dirs)-1))
			continue
		case last && !followLast:
			return t.at(name)
		}
		var err error
		if !last {
			if err = t.enter(name); err == nil {
				continue
			}
		}
		target, isLink := readLink(t.here(), name)
		switch links++; {
		case !isLink && last:
			return t.at(name)
		case !isLink:
			return place{}, sys.UnwrapOSError(err)
		case links > maxLinks:
			return place{}, sys.ELOOP
		case strings.HasPrefix(target, "/"):
			t.back(1)
		}
		rest = append(strings.Split("./"+target, "/"), rest[1:]...)
	}
	return t.at(".")
}

// trail is the open folders from the root down. The kernel is never asked for "..".
type trail struct{ dirs []int }

func (t *trail) here() int { return t.dirs[len(t.dirs)-1] }

func (t *trail) enter(name string) error {
	dir, err := openDir(t.here(), name)
	if err == nil {
		t.dirs = append(t.dirs, dir)
	}
	return err
}

func (t *trail) back(depth int) {
	for _, dir := range t.dirs[depth:] {
		unix.Close(dir)
	}
	t.dirs = t.dirs[:depth]
}

func (t *trail) at(name string) (place, sys.Errno) {
	dir, err := unix.FcntlInt(uintptr(t.here()), unix.F_DUPFD_CLOEXEC, 0)
	return place{dir, name}, sys.UnwrapOSError(err)
}

func openDir(parent int, name string) (int, error) {
	return unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

func readLink(dir int, name string) (target string, ok bool) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, buffer[:])
	return string(buffer[:max(n, 0)]), err == nil
}
