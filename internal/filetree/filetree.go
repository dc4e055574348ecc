// Package filetree holds a sandbox's own files between commands, in memory. No
// name in it is ever handed to the host's file system, so none can lead there.
package filetree

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The refusals that are not the file system's usual ones.
var (
	ErrOutside = errors.New("it leads outside the sandbox's own folder")
	ErrQuota   = errors.New("the files would pass their quota")
)

// These follow tmpfs, so that a tree always fits the folder that it is copied to.
const (
	page       = 4096
	inlineLink = 128
	maxName    = 255
	maxPath    = 4000
	maxLinks   = 40
)

// File is a regular file, a folder, or a symlink to Data.
type File struct {
	Mode    fs.FileMode
	ModTime time.Time
	Data    string
}

func (f File) cost() int64 {
	if f.Mode.Type() == fs.ModeSymlink && len(f.Data) < inlineLink {
		return 0
	}
	return (int64(len(f.Data)) + page - 1) / page * page
}

// Tree is not safe for concurrent use, except by readers.
type Tree struct {
	mount       string
	quota, used int64
	files       map[string]File // by clean, relative path
}

// New makes an empty tree that commands see at mount.
func New(mount string, quota int64) *Tree {
	return &Tree{mount: mount, quota: quota, files: map[string]File{}}
}

// Room is the number of bytes that still fit.
func (t *Tree) Room() int64 { return t.quota - t.used }

func (t *Tree) maxFiles() int { return int(t.quota/page) + 1000 }

// Names lists every path, each after the folders above it.
func (t *Tree) Names() []string { return slices.Sorted(maps.Keys(t.files)) }

// At returns what is at a path from Names.
func (t *Tree) At(name string) File {
	f, _ := t.lookUp(name)
	return f
}

func (t *Tree) lookUp(name string) (File, bool) {
	if name == "." {
		return File{Mode: fs.ModeDir | 0o700}, true
	}
	f, ok := t.files[name]
	return f, ok
}

// Full is ErrQuota with this tree's numbers.
func (t *Tree) Full() error {
	return fmt.Errorf("%w of %d MiB and %d entries; remove some", ErrQuota, t.quota>>20, t.maxFiles())
}

// Add takes a new file from a source that is not trusted. Its folder must be there.
func (t *Tree) Add(name string, f File) error {
	_, taken := t.lookUp(name)
	kind := f.Mode &^ fs.ModePerm
	switch {
	case taken, name != path.Clean(name), path.IsAbs(name), path.Base(name) == "..", !t.At(path.Dir(name)).Mode.IsDir(),
		kind != 0 && kind != fs.ModeDir && kind != fs.ModeSymlink,
		kind == fs.ModeSymlink && (f.Data == "" || len(f.Data) >= page || strings.Contains(f.Data, "\x00")),
		kind == fs.ModeDir && f.Data != "":
		return fs.ErrInvalid
	case len(t.files) >= t.maxFiles() || f.cost() > t.Room():
		return t.Full()
	}
	if err := checkName(name); err != nil {
		return err
	}
	t.files[name], t.used = f, t.used+f.cost()
	return nil
}

func checkName(name string) error {
	switch {
	case strings.Contains(name, "\x00"):
		return fs.ErrInvalid
	case len(name) > maxPath || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > maxName }):
		return syscall.ENAMETOOLONG
	}
	return nil
}

// resolve follows a path as a command would, to a place that need not exist.
func (t *Tree) resolve(name string) (string, error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	at, rest := ".", []string(nil)
	follow := func(target string) error {
		if path.IsAbs(target) {
			inside, ok := strings.CutPrefix(target+"/", t.mount+"/")
			if !ok {
				return ErrOutside
			}
			at, target = ".", strings.TrimSuffix(inside, "/")
		}
		rest = append(strings.Split(target, "/"), rest...)
		return nil
	}
	err := follow(name)
	for links := 0; err == nil && len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		switch f, exists := t.lookUp(next); {
		case next == "..":
			err = ErrOutside
		case f.Mode.Type() == fs.ModeSymlink && links == maxLinks:
			err = syscall.ELOOP
		case f.Mode.Type() == fs.ModeSymlink:
			links++
			err = follow(f.Data)
		case exists && !f.Mode.IsDir() && len(rest) > 0:
			err = syscall.ENOTDIR
		default:
			at = next
		}
	}
	return at, err
}

func (t *Tree) find(name string) (string, File, error) {
	at, err := t.resolve(name)
	f, exists := t.lookUp(at)
	if err == nil && !exists {
		err = fs.ErrNotExist
	}
	return at, f, err
}

// Read returns a regular file's content.
func (t *Tree) Read(name string) (string, error) {
	_, f, err := t.find(name)
	if err == nil && f.Mode.IsDir() {
		err = syscall.EISDIR
	}
	return f.Data, err
}

// List returns the paths, for At, of what a folder holds.
func (t *Tree) List(name string) ([]string, error) {
	dir, f, err := t.find(name)
	if err != nil {
		return nil, err
	}
	if !f.Mode.IsDir() {
		return nil, syscall.ENOTDIR
	}
	return slices.DeleteFunc(t.Names(), func(name string) bool { return path.Dir(name) != dir }), nil
}

// Write makes or replaces a file, with the folders above it. On an error nothing changes.
func (t *Tree) Write(name, data string) error {
	at, err := t.resolve(name)
	if err == nil {
		err = checkName(at)
	}
	if err != nil {
		return err
	}
	old, exists := t.lookUp(at)
	if old.Mode.IsDir() || strings.HasSuffix(name, "/") {
		return syscall.EISDIR
	}
	f := File{Mode: old.Mode, ModTime: time.Now(), Data: data}
	var missing []string
	if !exists {
		f.Mode = 0o644
		for p := at; !t.At(p).Mode.IsDir(); p = path.Dir(p) {
			missing = append(missing, p)
		}
	}
	if len(t.files)+len(missing) > t.maxFiles() || f.cost()-old.cost() > t.Room() {
		return t.Full()
	}
	for _, dir := range missing {
		t.files[dir] = File{Mode: fs.ModeDir | 0o755, ModTime: f.ModTime}
	}
	t.files[at], t.used = f, t.used+f.cost()-old.cost()
	return nil
}
