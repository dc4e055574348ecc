package install

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

// tidy removes the leftovers. The caller holds the lock.
func (s slot) tidy() {
	var kept []string
	records, err := os.ReadDir(filepath.Dir(s.file))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return
	}
	for _, entry := range records {
		// Each lock that names another tree for the line has a record of its own.
		if name := entry.Name(); strings.HasPrefix(name, filepath.Base(s.folder)) && strings.HasSuffix(name, ".json") {
			rec, err := slot{file: filepath.Join(filepath.Dir(s.file), name)}.read()
			if err != nil {
				return
			}
			if rec != nil {
				kept = append(kept, rec.Tree)
			}
		}
	}
	entries, _ := os.ReadDir(s.folder)
	for _, entry := range entries {
		if !slices.Contains(kept, entry.Name()) {
			removeUnused(filepath.Join(s.folder, entry.Name()))
		}
	}
	_ = os.Remove(s.folder) // only if it is empty
}

// Sweep removes what interrupted installs left, and leaves running ones alone.
func Sweep(d dirs.Dirs) {
	entries, _ := os.ReadDir(d.Packages())
	for _, entry := range entries {
		if key, ok := strings.CutSuffix(entry.Name(), ".lock"); ok {
			newSlot(d, key).sweep()
		}
	}
}

func (s slot) sweep() {
	if unlock, err := atomicfile.Lock(context.Background(), s.folder+".lock", 0); err == nil {
		defer unlock()
		s.tidy()
	}
}

// removeTree also removes folders that an install script made read-only.
func removeTree(path string) {
	if os.RemoveAll(path) == nil {
		return
	}
	if root, err := os.OpenRoot(filepath.Dir(path)); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), filepath.Base(path), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
	}
	_ = os.RemoveAll(path)
}
