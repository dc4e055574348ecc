package pin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	formatVersion = 1
	lockPatience  = 30 * time.Second
	codeTooNew    = "pins_too_new"
)

// Store keeps the pins of all servers.
type Store struct {
	// State is the state folder.
	State string
	// Locked, if set, returns what a lock file pins for a server. That takes the
	// place of a first sight, and of this machine's pins each time it has changed.
	Locked func(*manifest.Manifest) (set Set, ok bool, err error)
}

// pinned is the file of one server's pins.
type pinned struct {
	Version int `json:"version"`
	// Seen lists the kinds whose first sight is over.
	Seen []Kind `json:"seen"`
	// Lock is the digest of the set last taken from a lock file.
	Lock string `json:"lock,omitempty"`
	// Replaced is when an update or a lock last took the place of all the pins.
	Replaced time.Time `json:"replaced,omitzero"`
	Items    Set       `json:"pins"`
}

func whole(set Set, lock string) pinned {
	return pinned{Seen: []Kind{Instructions, Prompt, Tool}, Lock: lock, Replaced: time.Now().UTC(), Items: set.Sorted()}
}

// sound is false for damage that would pass for a first sight yet to come.
func (p pinned) sound() bool {
	return p.Version > 0 && len(p.Seen) > 0 && p.Items != nil &&
		!slices.ContainsFunc(p.Seen, func(k Kind) bool { return !k.known() }) &&
		!slices.ContainsFunc(p.Items, func(it Item) bool { return !slices.Contains(p.Seen, it.Kind) })
}

// files is the path of one server's files, less their endings.
type files string

func (s Store) dir() string { return filepath.Join(s.State, "pins") }

func (s Store) files(m *manifest.Manifest) files { return files(filepath.Join(s.dir(), ID(m))) }

func (f files) pins() string { return string(f) + ".json" }

// File is the path of a server's pins.
func (s Store) File(m *manifest.Manifest) string { return s.files(m).pins() }

// Read returns a server's pins, and whether it has any.
func (s Store) Read(m *manifest.Manifest) (set Set, ok bool, err error) {
	p, err := s.load(m, s.files(m))
	return p.Items, len(p.Seen) > 0, err
}

// Accept makes set all of a server's pins, and drops what was held.
func (s Store) Accept(m *manifest.Manifest, set Set) error {
	f := s.files(m)
	locked, err := s.locked(m)
	if err != nil {
		return err
	}
	return f.exclusively(func() error {
		// Damaged pins may be replaced, and a later release's may not.
		if _, err := f.read(); err != nil && fault.From(err).Code == codeTooNew {
			return err
		}
		if err := f.write(whole(set, locked.Lock)); err != nil {
			return err
		}
		return f.writeHeld(held{})
	})
}

func (s Store) locked(m *manifest.Manifest) (pinned, error) {
	if s.Locked == nil {
		return pinned{}, nil
	}
	set, ok, err := s.Locked(m)
	if !ok || err != nil {
		return pinned{}, err
	}
	return whole(set, set.Digest()), nil
}

func (s Store) load(m *manifest.Manifest, f files) (pinned, error) {
	if s.State == "" {
		return pinned{}, errors.New("there is no state folder to keep pins in")
	}
	locked, err := s.locked(m)
	if err != nil {
		return pinned{}, err
	}
	p, err := f.read()
	if err != nil || locked.Lock == "" || locked.Lock == p.Lock {
		return p, err
	}
	return locked, f.exclusively(func() error { return f.write(locked) })
}

// read returns the zero value if there is no file.
func (f files) read() (p pinned, err error) {
	data, err := os.ReadFile(f.pins())
	if errors.Is(err, fs.ErrNotExist) {
		if _, missing := os.Lstat(f.pins()); missing != nil {
			return p, nil
		}
		data, err = os.ReadFile(f.pins()) // it has just been written, or is a link to nothing
	}
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	switch {
	case p.Version > formatVersion:
		return pinned{}, fault.NoSandbox(codeTooNew, "the pins in %s were written by a newer Bulkhead", f.pins()).Fix("upgrade Bulkhead")
	case err == nil && !p.sound():
		err = errors.New("a part is missing or wrong")
	}
	if err != nil {
		return pinned{}, fault.NoSandbox("pins_damaged", "the pins in %s can't be read: %w", f.pins(), err).
			Fix("restore the file; without it, whatever the server presents next is pinned unseen")
	}
	return p, nil
}

func (f files) write(p pinned) error {
	p.Version, p.Items = formatVersion, p.Items.Sorted()
	return atomicfile.Write(f.pins(), encode(p))
}

func encode(v any) []byte {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		panic(err) // definitions are valid JSON
	}
	return b.Bytes()
}

// exclusively runs change while no other process changes these files.
func (f files) exclusively(change func() error) error {
	unlock, err := atomicfile.Lock(context.Background(), string(f)+".lock", lockPatience)
	if err == nil {
		defer unlock()
		err = change()
	}
	if _, worded := errors.AsType[*fault.Error](err); err != nil && !worded {
		return fault.New(fault.ExitFailed, "pins_not_saved", "the pins can't be saved: %w", err).Fix("make room in the state folder, or make it writable")
	}
	return err
}
