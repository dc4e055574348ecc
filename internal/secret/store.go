package secret

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// ErrNotFound is in the chain of an error about a name that the store lacks.
var ErrNotFound = errors.New("no such secret is stored")

// Place is where a stored secret's value is.
type Place string

// The places.
const (
	InKeyring Place = "keyring"
	InFile    Place = "file" // not encrypted, and private to the user
)

// Entry describes a stored secret.
type Entry struct {
	Name  string `json:"name"`
	Place Place  `json:"store"`
}

// Store keeps named secrets. Any number of processes may use it at once.
type Store struct {
	dir string
}

// OpenStore returns the user's store. It touches nothing until it is used.
func OpenStore(d dirs.Dirs) *Store { return &Store{dir: filepath.Join(d.State, "secrets")} }

// File is the private file that lists the secrets, and holds those that are in no keyring.
func (s *Store) File() string { return filepath.Join(s.dir, "store.json") }

const storeVersion = 1

type index struct {
	Version int               `json:"version"`
	Secrets map[string]record `json:"secrets"`
}

type record struct {
	Place Place  `json:"store"`
	Value []byte `json:"value,omitempty"`
	// ID and Parts name the keyring's items.
	ID    string `json:"id,omitempty"`
	Parts int    `json:"parts,omitempty"`
}

// CheckName refuses what can't name a stored secret.
func CheckName(name string) error {
	odd := func(r rune) bool { return r == '=' || r == utf8.RuneError || unicode.IsSpace(r) || !unicode.IsPrint(r) }
	if name == "" || len(name) > 512 || name[0] == '-' || strings.ContainsFunc(name, odd) {
		return errors.New("a stored secret's name has 1 to 512 characters, with no =, spaces or leading -")
	}
	return nil
}

// Get returns a secret's value.
func (s *Store) Get(ctx context.Context, name string) (string, error) {
	r, err := s.record(name)
	for err == nil && r.Place == InKeyring {
		value, readErr := r.readKeyring(ctx, name)
		if readErr == nil {
			return value, nil
		}
		// Another process may have replaced the secret, and removed these items.
		tried := r.ID
		if r, err = s.record(name); err == nil && r.ID == tried {
			return "", readErr
		}
	}
	return string(r.Value), err
}

// Set stores a value, in place of any that the name had: in the keyring if
// there is one, else in the file. A keyring that fails is an error.
func (s *Store) Set(ctx context.Context, name, value string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if len(value) > MaxSize {
		return fmt.Errorf("secret %s: %w", name, errTooLarge)
	}
	return s.locked(ctx, func(ix *index) error {
		old := ix.Secrets[name]
		place, err := choosePlace(ctx, old.Place)
		r := record{Place: InFile, Value: []byte(value)}
		if err == nil && place == InKeyring {
			r, err = writeKeyring(ctx, name, value)
		}
		if err == nil {
			ix.Secrets[name] = r
			err = s.save(ix)
		}
		if err != nil {
			old = r
		}
		// The outcome stands even if items that nothing refers to are left behind.
		_ = old.removeKeyring(ctx, name)
		return err
	})
}

// Remove deletes a secret.
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.locked(ctx, func(ix *index) error {
		r, ok := ix.Secrets[name]
		if !ok {
			return notFound(name)
		}
		if err := r.removeKeyring(ctx, name); err != nil {
			return err
		}
		delete(ix.Secrets, name)
		return s.save(ix)
	})
}

// Entry describes one secret.
func (s *Store) Entry(name string) (Entry, error) {
	r, err := s.record(name)
	return Entry{name, r.Place}, err
}

func notFound(name string) error { return fmt.Errorf("%w: %s", ErrNotFound, name) }

func (s *Store) record(name string) (record, error) {
	ix, err := s.load()
	if err != nil {
		return record{}, err
	}
	r, ok := ix.Secrets[name]
	if !ok {
		return record{}, notFound(name)
	}
	return r, nil
}

// List describes the stored secrets, in order of name.
func (s *Store) List() ([]Entry, error) {
	ix, err := s.load()
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	for _, name := range slices.Sorted(maps.Keys(ix.Secrets)) {
		entries = append(entries, Entry{name, ix.Secrets[name].Place})
	}
	return entries, nil
}

func (s *Store) load() (*index, error) {
	data, err := os.ReadFile(s.File())
	if errors.Is(err, fs.ErrNotExist) {
		return &index{Version: storeVersion, Secrets: map[string]record{}}, nil
	} else if err != nil {
		return nil, err
	}
	var ix index
	// The decoder's error is left out, as it may quote the file.
	err = json.Unmarshal(data, &ix)
	if ix.Version > storeVersion {
		return nil, fault.New(fault.ExitFailed, "secret_store_newer", "%s has version %d, and this Bulkhead reads version %d", s.File(), ix.Version, storeVersion).Fix("upgrade Bulkhead")
	}
	sound := err == nil && ix.Version == storeVersion && ix.Secrets != nil
	for _, r := range ix.Secrets {
		sound = sound && (r.Place == InFile || r.Place == InKeyring && r.ID != "" && r.Parts > 0 && r.Parts <= maxParts)
	}
	if !sound {
		return nil, fault.New(fault.ExitFailed, "secret_store_damaged", "%s is damaged", s.File()).Fix("restore it, or move it away and store the secrets again")
	}
	return &ix, nil
}

func (s *Store) locked(ctx context.Context, change func(*index) error) error {
	unlock, err := atomicfile.Lock(ctx, filepath.Join(s.dir, "lock"), 2*keyringTimeout)
	if err != nil {
		return fmt.Errorf("locking the secret store: %w", err)
	}
	defer unlock()
	ix, err := s.load()
	if err != nil {
		return err
	}
	return change(ix)
}

func (s *Store) save(ix *index) error {
	data, err := json.MarshalIndent(ix, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(s.File(), data)
}
