package install

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
)

const recordVersion = 1

// Package is an installed package.
type Package = lockfile.Package

// record is the stored account of an install. Writing it is what completes one.
type record struct {
	V         int                `json:"v"`
	Ecosystem launcher.Ecosystem `json:"ecosystem"`
	Registry  string             `json:"registry"`
	Scripts   bool               `json:"scripts"`
	Time      time.Time          `json:"time"`
	// Packages are those that the line names, in its order.
	Packages []Package `json:"packages"`
	// Dependencies, PythonVersion and Platform are the rest of the pin, and Digest is
	// that of all of it. The first is long, and no start needs it.
	Dependencies  json.RawMessage `json:"dependencies,omitempty"`
	PythonVersion string          `json:"python_version,omitempty"`
	Platform      string          `json:"platform,omitempty"`
	Digest        string          `json:"digest,omitempty"`
	// Skipped names the packages whose install scripts did not run.
	Skipped []string `json:"skipped,omitempty"`
	// Node is set if the tree may hold native addons.
	Node *builtFor `json:"node,omitempty"`
	// Tree is the name of the install's folder, inside its slot.
	Tree     string             `json:"tree"`
	Commands map[string]command `json:"commands"`
	// Only is the command to run if the first package has just one.
	Only string `json:"only,omitempty"`
	// Python is the interpreter that a virtual environment links to.
	Python string `json:"python,omitempty"`
	// Image is the id of the image that the tree became, if it was baked.
	Image string `json:"image,omitempty"`
}

type command struct {
	// Path is relative to the tree.
	Path string `json:"path"`
	// Script is set if it is handed to the interpreter, rather than executed.
	Script bool `json:"script,omitempty"`
}

// slot is the place of one install. Its files are in the cache and its record
// in the state, so that clearing the cache does not change a version. Both are
// the operator's: a tenant with a record of its own would sweep the others' trees.
//
// A tree is built where it will stay, as installers write its path into it.
// Whatever no record names, and no process uses, is a leftover.
type slot struct {
	folder, file string
}

func newSlot(d dirs.Dirs, key string) slot {
	return slot{folder: filepath.Join(d.Packages(), key), file: filepath.Join(d.Operator().State, "installs", key+".json")}
}

// variant is another slot for the same line.
func (s slot) variant(name string) slot {
	return slot{folder: s.folder + "-" + name, file: strings.TrimSuffix(s.file, ".json") + "-" + name + ".json"}
}

func (s slot) tree(rec *record) string { return filepath.Join(s.folder, rec.Tree) }

// read returns nil if nothing is on record.
func (s slot) read() (*record, error) {
	data, err := os.ReadFile(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var rec record
	if err == nil {
		err = json.Unmarshal(data, &rec)
	}
	if rec.V > recordVersion {
		return nil, fault.NoSandbox("install_record", "%s was written by a newer Bulkhead", s.file).Fix("upgrade Bulkhead, or remove that file to install afresh")
	}
	if err == nil && (rec.V != recordVersion || !filepath.IsLocal(rec.Tree) || len(rec.Packages) == 0) {
		err = errors.New("it is incomplete")
	}
	if err != nil {
		return nil, fault.NoSandbox("install_record", "can't read %s: %w", s.file, err).Fix("remove that file to install afresh, which may bring a newer version")
	}
	return &rec, nil
}

func (s slot) write(rec *record) error {
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.file, append(data, '\n'))
}

// holds reports whether the recorded files, and their interpreter, are still there.
func (s slot) holds(rec *record) bool {
	paths := []string{s.tree(rec)}
	for _, c := range rec.Commands {
		paths = append(paths, filepath.Join(s.tree(rec), c.Path))
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return false
		}
	}
	return true
}

// turn is a slot's lock, while it is held.
type turn func()

func (t turn) Close() { t() }

// lock waits for any other install of the same line, which has its own time limit.
func (s slot) lock(ctx context.Context, waiting func()) (turn, error) {
	unlock, err := atomicfile.Lock(ctx, s.folder+".lock", 0)
	if errors.Is(err, atomicfile.ErrHeld) {
		waiting()
		return atomicfile.Lock(ctx, s.folder+".lock", math.MaxInt64)
	}
	return unlock, err
}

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
