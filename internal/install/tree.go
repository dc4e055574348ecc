package install

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// maxMetadata bounds a lock file or a list of a package's files.
const maxMetadata = 64 << 20

// tree is what a sandbox wrote. It is read through os.Root, which no path or
// symlink can lead out of.
type tree struct{ *os.Root }

func rooted(folder string) (tree, error) {
	root, err := os.OpenRoot(folder)
	return tree{root}, err
}

func (t tree) glob(pattern string) []string {
	names, _ := fs.Glob(t.FS(), pattern)
	return names
}

// openTree refuses a tree with anything but files, folders and symlinks that
// stay inside. leaves is the one file outside that a symlink may lead to, if any.
// In a tree for an image any symlink may stay, as the host never follows one.
func (j *job) openTree(leaves string) (tree, error) {
	root, err := os.OpenRoot(j.tree)
	if err != nil {
		return tree{}, err
	}
	t := tree{root}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return unsafe(name, "can't be read")
		case entry.IsDir(), entry.Type().IsRegular():
			j.addons = j.addons || strings.HasSuffix(name, ".node")
			return nil
		case entry.Type() != fs.ModeSymlink:
			return unsafe(name, "is not a file, folder or symlink")
		case j.in == nil && !t.staysInside(name, leaves):
			return unsafe(name, "is a symlink that leads out of the install")
		}
		return nil
	})
	if err != nil {
		root.Close()
	}
	return t, err
}

func (t tree) staysInside(link, leaves string) bool {
	if _, err := t.Stat(link); err == nil || errors.Is(err, fs.ErrNotExist) {
		return true
	}
	// A root refuses every absolute link, even one that comes back into it.
	target, err := filepath.EvalSymlinks(filepath.Join(t.Name(), link))
	top, _ := filepath.EvalSymlinks(t.Name())
	return err == nil && (target == leaves || top != "" && strings.HasPrefix(target, top+string(filepath.Separator)))
}

func unsafe(name, why string) error {
	return fault.New(fault.ExitFailed, "install_unsafe", "the install was discarded: its %s %s", text.Line(text.Cut(name, 300)), why).
		Fix("report it to the package's authors, or install the package yourself and name its program")
}

// read returns up to limit bytes of a regular file.
func (t tree) read(name string, limit int64) ([]byte, error) {
	if !t.isFile(name) {
		return nil, unsafe(name, "is missing")
	}
	f, err := t.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

// metadata returns a whole file. A part of a lock file could pass for a shorter one.
func (t tree) metadata(name string) ([]byte, error) {
	if info, err := t.Stat(name); err == nil && info.Size() > maxMetadata {
		return nil, unsafe(name, fmt.Sprintf("is larger than %d MiB", maxMetadata>>20))
	}
	return t.read(name, maxMetadata)
}

func (t tree) isFile(name string) bool {
	info, err := t.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// plainWord reports whether a name or version from a package is safe to store and to show.
func plainWord(s string) bool {
	return s != "" && len(s) <= 256 && s[0] != '.' && s[0] != '-' && !strings.ContainsFunc(s, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`/\:;#@`, r)
	})
}
