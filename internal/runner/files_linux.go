package runner

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bulkhead/bulkhead/internal/filetree"
)

// unpacker writes the host's entries, before any code has run.
type unpacker struct {
	open *os.File
	made []Entry
}

func (u *unpacker) add(e Entry) (err error) {
	u.open.Close()
	switch e.Mode.Type() {
	case fs.ModeSymlink:
		return os.Symlink(e.target, e.Path)
	case fs.ModeDir:
		err = os.Mkdir(e.Path, 0o700)
	default:
		u.open, err = os.Create(e.Path)
	}
	u.made = append(u.made, e)
	return err
}

// finish sets modes and times last, since filling a folder needs the one and changes the other.
func (u *unpacker) finish() error {
	u.open.Close()
	for _, e := range slices.Backward(u.made) {
		if err := errors.Join(os.Chtimes(e.Path, e.ModTime, e.ModTime), os.Chmod(e.Path, e.Mode.Perm())); err != nil {
			return err
		}
	}
	return nil
}

func describe(name string, info fs.FileInfo) Entry {
	return Entry{Path: name, Mode: info.Mode() & (fs.ModeType | fs.ModePerm), ModTime: info.ModTime(), Size: info.Size()}
}

// pack sends the work folder's files, folders and symlinks.
func (a *agent) pack() error {
	if err := os.Chmod(WorkDir, 0o700); err != nil && !errors.Is(err, fs.ErrPermission) { // an engine's is root's
		return err
	}
	root, err := os.OpenRoot(WorkDir)
	if err != nil {
		return err
	}
	defer root.Close()
	return a.packFolder(root, ".", make([]byte, chunk))
}

func (a *agent) packFolder(root *os.Root, dir string, buffer []byte) error {
	folder, err := root.Open(dir)
	if err != nil {
		return err
	}
	children, err := folder.Readdir(-1)
	folder.Close()
	for _, info := range children {
		err = cmp.Or(err, a.packEntry(root, describe(path.Join(dir, info.Name()), info), buffer))
	}
	return err
}

func (a *agent) packEntry(root *os.Root, e Entry, buffer []byte) (err error) {
	switch e.Mode.Type() {
	case fs.ModeSymlink:
		if e.target, err = root.Readlink(e.Path); err != nil {
			return err
		}
		return a.out.entry(e)
	case fs.ModeDir, 0:
	default:
		return nil
	}
	// The command may have left it closed to its owner.
	if err := errors.Join(a.out.entry(e), root.Chmod(e.Path, 0o700)); err != nil {
		return err
	}
	if e.Mode.IsDir() {
		return a.packFolder(root, e.Path, buffer)
	}
	f, err := root.Open(e.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	return a.out.stream(kindData, f, buffer)
}

// look sends an entry for a path inside a grant, and then a part of the file, or at most length of the folder's entries.
func (a *agent) look(grant, name string, offset int64, length int) error {
	f, err := openBelow(grant, name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := a.out.entry(describe(name, info)); err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		return a.out.stream(kindData, io.NewSectionReader(f, offset, int64(length)), make([]byte, chunk))
	}
	if !info.IsDir() {
		return errors.New("it is neither a file nor a folder")
	}
	children, err := f.Readdir(length)
	if errors.Is(err, io.EOF) {
		return nil
	}
	for _, child := range children {
		err = cmp.Or(err, a.out.entry(describe(child.Name(), child)))
	}
	return err
}

func openBelow(grant, name string) (*os.File, error) {
	const flags = os.O_RDONLY | syscall.O_NONBLOCK // a named pipe must not hold it up
	if name == "." {
		return os.OpenFile(grant, flags, 0)
	}
	root, err := os.OpenRoot(grant)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := root.OpenFile(name, flags, 0)
	// Package os doesn't export this error.
	if err != nil && strings.HasSuffix(err.Error(), "path escapes from parent") {
		return nil, filetree.ErrOutside
	}
	return f, err
}
