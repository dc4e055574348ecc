// Package atomicfile replaces a file in one step, so that a reader or a crash
// never meets half of it.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// Write stores data at path, private to the user, and makes missing folders.
// If path is a symlink, its target is replaced.
func Write(path string, data []byte) error {
	path = dirs.Real(path)
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	Settle(path)
	return nil
}

// Settle waits until a rename to path is on the disk. So of two changes, such as storing
// a token and taking it out of its old file, a power cut never keeps the second alone.
func Settle(path string) {
	// The file is in place either way, and not every system can flush a folder.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
