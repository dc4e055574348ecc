package catalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	recordVersion = 1
	maxRecord     = 1 << 20
)

// record is what the catalog may grant one server for one package.
type record struct {
	Version   int      `json:"version"`
	Server    string   `json:"server"`
	Ecosystem string   `json:"ecosystem"`
	Package   string   `json:"package"`
	Granted   []string `json:"granted,omitempty"`
	// Held lists what a later catalog offers, and Declined what a person has refused of that.
	Held     []string  `json:"held,omitempty"`
	Declined []string  `json:"declined,omitempty"`
	Since    time.Time `json:"since,omitzero"`
}

func recordFolder(state string) string { return filepath.Join(state, "catalog") }

func recordFile(state, server, ecosystem, pkg string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", server, ecosystem, pkg))
	return filepath.Join(recordFolder(state), fmt.Sprintf("%s@%x.json", server, sum[:12]))
}

// readRecord returns nil if there is none.
func readRecord(file string) (*record, error) {
	data, err := bounded.File(file, maxRecord)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var r record
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	switch {
	case r.Version > recordVersion:
		return nil, fault.New(fault.ExitUsage, "catalog_record_newer", "%s has version %d, and this Bulkhead reads version %d", file, r.Version, recordVersion).
			Fix("upgrade Bulkhead")
	case err == nil && (r.Version != recordVersion || r.Server == "" || r.Package == ""):
		err = errors.New("it lacks its version, server or package")
	}
	if err != nil {
		return nil, fault.New(fault.ExitUsage, "catalog_record_damaged", "the record of the catalog's grants, %s, can't be read: %w", file, err).
			Fix("restore it, or delete it to take the present catalog's grants")
	}
	return &r, nil
}

// meet returns r once it has met an entry's offers: what is no longer offered
// is gone, and what is new is held.
func (r record) meet(offered []string) record {
	next := r
	next.Granted, next.Held, next.Declined = nil, nil, nil
	for _, o := range offered {
		switch {
		case covers(r.Granted, o):
			next.Granted = append(next.Granted, o)
		case slices.Contains(r.Declined, o):
			next.Declined = append(next.Declined, o)
		default:
			next.Held = append(next.Held, o)
		}
	}
	if next.Held == nil {
		next.Since = time.Time{}
	} else if !slices.Equal(next.Held, r.Held) {
		next.Since = time.Now().UTC().Truncate(time.Second)
	}
	return next
}

func (r *record) encode() []byte {
	data, _ := json.MarshalIndent(r, "", "  ") // of strings and a time
	return append(data, '\n')
}

// Record notes a start. The first one settles what the catalog may grant, which
// is nothing for a package that has no entry yet. Later ones only narrow that.
func Record(m *manifest.Manifest) error {
	c := m.Catalog
	if c == nil || c.Record == "" {
		return nil
	}
	next := func(r *record) (*record, error) {
		if r == nil {
			return &record{Version: recordVersion, Server: m.Name, Ecosystem: c.Ecosystem, Package: c.Package, Granted: c.Offered}, nil
		}
		met := r.meet(c.Offered)
		return &met, nil
	}
	r, err := readRecord(c.Record)
	if err != nil && c.Offered == nil {
		return nil // nothing rests on it
	} else if err != nil {
		return err
	}
	if want, _ := next(r); r != nil && bytes.Equal(want.encode(), r.encode()) {
		return nil
	}
	return update(c.Record, next)
}

// update replaces a record, while no other process does.
func update(file string, change func(*record) (*record, error)) error {
	unsaved := func(err error) error {
		return fault.NoSandbox("state_unwritable", "can't record the catalog's grants: %w", err).
			Fix("make %s writable, or set BULKHEAD_HOME to a folder that is", filepath.Dir(file))
	}
	unlock, err := atomicfile.Lock(context.Background(), filepath.Join(filepath.Dir(file), "lock"), time.Minute)
	if err != nil {
		return unsaved(err)
	}
	defer unlock()
	r, err := readRecord(file)
	if err == nil {
		r, err = change(r)
	}
	if err != nil {
		return err
	}
	if err := atomicfile.Write(file, r.encode()); err != nil {
		return unsaved(err)
	}
	return nil
}
