// Package tier keeps what a server's trust tier rests on: what the registry
// said, what a person approved, and the grants that override the tier's defaults.
// It never uses the network.
package tier

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	version     = 1
	maxFileSize = 16 << 20
)

// Store is the part of a state folder that tiers use.
type Store struct{ dir string }

// Open touches nothing until the store is used.
func Open(state string) Store { return Store{filepath.Join(state, "trust")} }

// Stamp differs after each change to the store.
func (s Store) Stamp() string {
	data, _ := os.ReadFile(filepath.Join(s.dir, "changed"))
	return string(data)
}

func (s Store) changed() error {
	return atomicfile.Write(filepath.Join(s.dir, "changed"), []byte(rand.Text()))
}

// Server is what is kept for one entry of one config. An entry that takes the
// name of an earlier one, and is another registry server, inherits nothing.
type Server struct {
	store Store
	dir   string
}

// Server finds an entry's records. Ref is its NAME@VERSION in a registry, if it has one.
func (s Store) Server(file, name, ref string) Server {
	listed, _, _ := strings.Cut(ref, "@")
	return Server{s, filepath.Join(s.dir, "servers", name+"@"+digest(dirs.Real(file), listed))}
}

// Of finds the records of a manifest that has a tier.
func (s Store) Of(m *manifest.Manifest) Server {
	return s.Server(m.Origin.File, m.Name, m.Trust.Registry)
}

// Forget removes the override and every approval.
func (s Server) Forget() error { return os.RemoveAll(s.dir) }

func digest(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// envelope holds a checksum, since damage that leaves valid JSON could drop a deny rule.
type envelope struct {
	Version int             `json:"version"`
	SHA256  string          `json:"sha256"`
	Content json.RawMessage `json:"content"`
}

func checksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

var errNewer = errors.New("was written by a newer Bulkhead; upgrade Bulkhead")

// save replaces a damaged file, and never a newer one.
func save(path string, v any) error {
	if _, err := load(path, new(json.RawMessage)); errors.Is(err, errNewer) {
		return err
	}
	content, err := json.Marshal(v)
	if err != nil {
		return err
	}
	data, err := json.Marshal(envelope{version, checksum(content), content})
	if err != nil {
		return err
	}
	if data = append(data, '\n'); len(data) > maxFileSize {
		return fmt.Errorf("can't write %s: it would be larger than %d MiB", path, maxFileSize>>20)
	}
	return atomicfile.Write(path, data)
}

// load reports a missing file as not found, and anything else that is wrong as an error.
func load(path string, v any) (found bool, err error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, fmt.Errorf("%s is not a plain file", path)
	}
	data, err := bounded.File(path, maxFileSize)
	if err != nil {
		return false, fmt.Errorf("can't read %s: %w", path, err)
	}
	var e envelope
	if err = json.Unmarshal(data, &e); e.Version > version {
		return false, fmt.Errorf("%s %w", path, errNewer)
	}
	if err != nil || e.Version != version || e.SHA256 != checksum(e.Content) || json.Unmarshal(e.Content, v) != nil {
		return false, fmt.Errorf("%s is damaged", path)
	}
	return true, nil
}
