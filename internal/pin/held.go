package pin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

const (
	heldEnding = ".held"
	// mostHeld bounds the bytes that await a person, unless they are one definition. More is withheld, and filed once there is room.
	mostHeld = 8 << 20
)

// held is the file of what awaits a person. Nothing is allowed on its word, and
// the next list makes it again, so one that is damaged counts as empty.
type held struct {
	Version int       `json:"version"`
	Server  string    `json:"server"`
	Config  string    `json:"config,omitempty"`
	Since   time.Time `json:"since"`
	Items   Set       `json:"held"`
}

func (f files) readHeld() (h held) {
	data, err := os.ReadFile(string(f) + heldEnding)
	if err != nil || json.Unmarshal(data, &h) != nil || h.Version != formatVersion {
		return held{}
	}
	return h
}

// writeHeld does not wait for the disk, as a client waits for it. The caller holds the lock.
func (f files) writeHeld(h held) error {
	path := string(f) + heldEnding
	if len(h.Items) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	h.Version = formatVersion
	if err := os.WriteFile(path+".new", encode(h), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Held is the approval.Source of changed definitions, with an item for each server.
type Held struct{}

func allHeld(d dirs.Dirs) (all []files, err error) {
	dir := Store{State: d.State}.dir()
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name(), heldEnding); ok {
			all = append(all, files(filepath.Join(dir, id)))
		}
	}
	return all, err
}

// pending returns an item without an ID if nothing is held. Else next is the pins with it approved.
func (f files) pending() (item approval.Item, next pinned, err error) {
	p, err := f.read()
	if err != nil || len(p.Seen) == 0 {
		return item, p, err
	}
	h := f.readHeld()
	changes := compare(p.Items, h.Items)
	if len(changes) == 0 {
		return item, p, nil
	}
	var shown Set
	for _, c := range changes {
		shown = append(shown, c.new...)
	}
	item = approval.Item{Kind: approval.Pins, Server: h.Server, Since: h.Since, Summary: summary(changes), Detail: render(changes)}
	if h.Config != "" {
		item.Summary += fmt.Sprintf(" (in %s)", h.Config)
	}
	item.ID = approval.ID(string(approval.Pins), filepath.Base(string(f)), item.Detail, shown.Digest())
	p.Items = p.Items.with(shown)
	return item, p, nil
}

// Pending implements approval.Source.
func (Held) Pending(d dirs.Dirs) (items []approval.Item, err error) {
	all, err := allHeld(d)
	for _, f := range all {
		item, _, failure := f.pending()
		if err = errors.Join(err, failure); item.ID != "" {
			items = append(items, item)
		}
	}
	return items, err
}

// Decide implements approval.Source. A change that is refused stays withheld, and is filed again when it is next seen.
func (Held) Decide(d dirs.Dirs, id string, decision approval.Decision) error {
	all, err := allHeld(d)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(f files) bool {
		item, _, _ := f.pending() // one that can't be read was never shown
		return item.ID == id && id != ""
	})
	if i < 0 {
		return approval.ErrGone
	}
	f := all[i]
	return f.exclusively(func() error {
		item, next, err := f.pending()
		if err == nil && item.ID != id {
			err = approval.ErrGone
		}
		if err == nil && decision.Approved {
			err = f.write(next)
		}
		if err != nil {
			return err
		}
		return f.writeHeld(held{})
	})
}
