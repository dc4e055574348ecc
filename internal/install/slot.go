package install

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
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

// forLock is the slot of a locked pin. One that differs from the line's own has another
// record, so that one project's lock moves no other's server. The folder is the
// same, since an update builds its tree before it knows the digest.
func (s slot) forLock(digest string) slot {
	if rec, _ := s.read(); rec == nil || rec.Digest != digest {
		s.file = s.variant(digest[:16]).file
	}
	return s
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

// replace writes rec, unless the record is by now neither that nor the earlier one, which a person saw it compared with.
func (s slot) replace(earlier, rec *record) error {
	if now, _ := s.read(); now != nil && now.Digest != rec.Digest && (earlier == nil || now.Digest != earlier.Digest) {
		return fault.New(fault.ExitFailed, "update_raced", "another process has moved %s meanwhile, so nothing was changed", rec.Packages[0].Name).Fix("run it again")
	}
	if err := s.write(rec); err != nil {
		return unwritable(err)
	}
	return nil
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
