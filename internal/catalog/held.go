package catalog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

// Held is the approval.Source of the grants that a later catalog would add.
type Held struct{}

// Pending implements approval.Source.
func (Held) Pending(d dirs.Dirs) (items []approval.Item, err error) {
	err = eachHeld(d, func(_ string, item approval.Item) { items = append(items, item) })
	return items, err
}

// Decide implements approval.Source.
func (Held) Decide(d dirs.Dirs, id string, decision approval.Decision) error {
	found := ""
	err := eachHeld(d, func(file string, item approval.Item) {
		if item.ID == id {
			found = file
		}
	})
	if found == "" {
		return errors.Join(approval.ErrGone, err)
	}
	return update(found, func(r *record) (*record, error) {
		if r == nil || r.item().ID != id {
			return nil, approval.ErrGone
		}
		if decision.Approved {
			r.Granted = union(r.Granted, r.Held)
		} else {
			r.Declined = union(r.Declined, r.Held)
		}
		r.Held, r.Since = nil, time.Time{}
		return r, nil
	})
}

func eachHeld(d dirs.Dirs, visit func(file string, item approval.Item)) error {
	files, err := os.ReadDir(recordFolder(d.State))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	faults := []error{err}
	for _, f := range files {
		if filepath.Ext(f.Name()) != ".json" {
			continue
		}
		file := filepath.Join(recordFolder(d.State), f.Name())
		r, err := readRecord(file)
		if faults = append(faults, err); r != nil && len(r.Held) > 0 {
			visit(file, r.item())
		}
	}
	return errors.Join(faults...)
}

func (r *record) item() approval.Item {
	var lines []string
	for _, o := range r.Granted {
		lines = append(lines, "  "+inWords(o))
	}
	for _, o := range r.Held {
		lines = append(lines, "+ "+inWords(o))
	}
	return approval.Item{
		ID:   approval.ID(slices.Concat([]string{string(approval.Catalog), r.Server, r.Ecosystem, r.Package}, lines)...),
		Kind: approval.Catalog, Server: r.Server, Since: r.Since,
		Summary: "the catalog would grant " + r.Package + " more, from Bulkhead's next start",
		Detail:  strings.Join(lines, "\n"),
	}
}
