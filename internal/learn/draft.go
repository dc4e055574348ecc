// Package learn drafts a server's grants from what it does. It changes no manifest and no config.
package learn

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
)

const (
	version = 1
	// maxHosts bounds a draft's connections, and its look-ups. maxNotes bounds its refusals, and its suggestions.
	maxHosts, maxNotes = 500, 100
)

// Draft is what has been seen of one server, over all its runs under learn.
// It holds neither the command nor its flags, which may hold tokens.
type Draft struct {
	Version int       `json:"version"`
	Since   time.Time `json:"since"`
	// Reached lists each host:port, and LookedUp each name, that the person's own rules don't allow.
	Reached  []string `json:"reached,omitempty"`
	LookedUp []string `json:"looked_up,omitempty"`
	// Narrows is set if the server had every outside host before. Replaces lists the outside hosts that a catalog gave it,
	// and Keeps that catalog's other rules, which a rule of one's own would drop too.
	Narrows     bool         `json:"narrows,omitempty"`
	Replaces    []string     `json:"replaces,omitempty"`
	Keeps       []string     `json:"keeps,omitempty"`
	Refused     []Refusal    `json:"refused,omitempty"`
	Suggestions []Suggestion `json:"suggestions,omitempty"`
	// Full is set if hosts were left out.
	Full bool `json:"full,omitempty"`
}

// Refusal is something that stayed closed while learning.
type Refusal struct {
	Target string `json:"target"`
	Code   string `json:"code"`
	Reason string `json:"reason"`
}

// Suggestion is a grant that the server's own words point to.
type Suggestion struct {
	Flag  string `json:"flag"`
	Value string `json:"value"`
	// Sensitive says why it needs more thought, if it does.
	Sensitive string `json:"sensitive,omitempty"`
}

// File is where one server's draft is kept.
type File string

// OfEntry locates the draft of a server of a config.
func OfEntry(state, config, name string) File {
	return locate(state, "entry", dirs.Real(config), name)
}

// OfLine locates the draft of a command line. Its other flags don't count, so that grants can be added between runs.
func OfLine(state, name, image string, command []string) File {
	return locate(state, append([]string{"line", name, image}, command...)...)
}

func locate(state string, key ...string) File {
	return File(filepath.Join(state, "drafts", fmt.Sprintf("%.16x.json", sha256.Sum256(fmt.Appendf(nil, "%q", key)))))
}

// Read returns nil if there is no draft.
func (f File) Read() (*Draft, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	d := &Draft{}
	if err == nil {
		err = json.Unmarshal(data, d)
	}
	if d.Version > version {
		return nil, fault.New(fault.ExitFailed, "draft_newer", "%s has version %d, and this Bulkhead reads version %d", f, d.Version, version).Fix("upgrade Bulkhead")
	}
	if err == nil {
		err = d.check()
	}
	if err != nil {
		return nil, fault.New(fault.ExitFailed, "draft_damaged", "the draft %s can't be used: %w", f, err).Fix("remove it with bulkhead draft --discard, and learn again")
	}
	return d, nil
}

// check lets nothing pass for seen that is wider than one port of one host.
func (d *Draft) check() error {
	if d.Version != version {
		return errors.New("it lacks its version")
	}
	for _, target := range d.Reached {
		if _, err := rule.ParseTarget(target, 0); err != nil {
			return err
		}
	}
	for _, name := range d.LookedUp {
		if _, err := rule.ParseHost(name); err != nil {
			return err
		}
	}
	return nil
}

// locked keeps out other processes: two clients may each run the server.
func (f File) locked(do func() error) error {
	unlock, err := atomicfile.Lock(context.Background(), filepath.Join(filepath.Dir(string(f)), "lock"), 10*time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

func (f File) change(edit func(*Draft)) error {
	return f.locked(func() error {
		d, err := f.Read()
		if err != nil {
			return err
		}
		var before []byte
		if d == nil {
			d = &Draft{Version: version, Since: time.Now().UTC().Truncate(time.Second)}
		} else if before, err = json.Marshal(d); err != nil {
			return err
		}
		edit(d)
		data, err := json.Marshal(d)
		if err != nil || slices.Equal(data, before) {
			return err
		}
		return atomicfile.Write(string(f), data)
	})
}

// Discard removes the draft, sound or not, and reports whether there was one.
func (f File) Discard() (found bool, err error) {
	err = f.locked(func() error { return os.Remove(string(f)) })
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Settle removes the draft, unless it has gained a host since it was shown.
func (f File) Settle(shown *Draft) (grown bool, err error) {
	err = f.locked(func() error {
		now, err := f.Read()
		if now == nil {
			return err
		}
		if grown = !slices.Equal(now.Hosts(), shown.Hosts()); grown {
			return nil
		}
		return os.Remove(string(f))
	})
	return grown, err
}

// add reports false if the list has no room for item.
func add[T comparable](list *[]T, item T, most int) bool {
	if slices.Contains(*list, item) {
		return true
	}
	if len(*list) >= most {
		return false
	}
	*list = append(*list, item)
	return true
}
