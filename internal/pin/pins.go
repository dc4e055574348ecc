package pin

import (
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Pins are one server's, as a running gateway knows them.
type Pins struct {
	files  files
	origin held // what its held file starts with

	mu      sync.Mutex
	pinned  pinned
	index   index
	version int
	info    os.FileInfo // of the file, when it was last read again
	filed   Set
	// outgoing was pinned for this process until an update or a lock moved the next start on.
	outgoing Set
}

// Open reads a server's pins.
func (s Store) Open(m *manifest.Manifest) (*Pins, error) {
	p := &Pins{files: s.files(m), origin: held{Server: m.Name}}
	if !m.Origin.DefaultFile {
		p.origin.Config = m.Origin.File
	}
	stored, err := s.load(m, p.files)
	if err != nil {
		return nil, err
	}
	p.use(stored)
	p.filed = p.files.readHeld().Items
	return p, nil
}

func (p *Pins) use(stored pinned) {
	if !stored.Replaced.Equal(p.pinned.Replaced) {
		p.outgoing = p.outgoing.Plus(p.pinned.Items)
	}
	p.pinned, p.index = stored, slices.Concat(stored.Items, p.outgoing).index()
}

// Seen reports whether the first sight of a kind is over.
func (p *Pins) Seen(kind Kind) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.pinned.Seen, kind)
}

// Version counts the times that the pins were found changed by another process.
func (p *Pins) Version() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.version
}

// First pins set as the first sight of these kinds, except those that another process has seen meanwhile.
func (p *Pins) First(set Set, kinds ...Kind) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.files.exclusively(func() error {
		stored, err := p.files.read()
		if err != nil {
			return err
		}
		if len(stored.Seen) == 0 {
			stored = p.pinned
		}
		unseen := slices.DeleteFunc(slices.Clone(kinds), func(k Kind) bool { return slices.Contains(stored.Seen, k) })
		if len(unseen) > 0 {
			stored.Seen = slices.Concat(stored.Seen, unseen)
			stored.Items = slices.Concat(stored.Items, slices.DeleteFunc(slices.Clone(set), func(it Item) bool { return !slices.Contains(unseen, it.Kind) }))
			if err := p.files.write(stored); err != nil {
				return err
			}
		}
		p.use(stored)
		return nil
	})
}

// Refresh takes up what a person has approved. If the file is gone or damaged, what was read stays in force.
func (p *Pins) Refresh() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refresh()
}

func (p *Pins) refresh() {
	now, err := os.Stat(p.files.pins())
	if old := p.info; err != nil || old != nil && os.SameFile(old, now) && old.ModTime().Equal(now.ModTime()) && old.Size() == now.Size() {
		return
	}
	if stored, err := p.files.read(); err == nil && len(stored.Seen) > 0 && stored.Items.Digest() != p.pinned.Items.Digest() {
		p.version++
		p.use(stored)
	} else if err == nil {
		p.pinned.Replaced = stored.Replaced // by the same pins, so a later approval is not taken for it
	}
	p.info = now
}

// Change is a definition that is not pinned.
type Change struct {
	Item
	// New is set if nothing of its name is.
	New bool
}

func (c Change) String() string {
	switch {
	case c.Kind == Instructions && c.New:
		return "the instructions are new"
	case c.Kind == Instructions:
		return "the instructions have changed"
	case c.New:
		return c.Item.String() + " is new"
	}
	return c.Item.String() + " has changed"
}

// Check returns those of the items that are not pinned.
func (p *Pins) Check(items Set) (changes []Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.ContainsFunc(items, func(it Item) bool { return !p.index.covers(it) }) {
		return nil
	}
	p.refresh()
	for _, it := range items {
		if !p.index.covers(it) {
			changes = append(changes, Change{it, p.index[it.key()] == nil})
		}
	}
	return changes
}

// Page is what one client was shown of one kind.
type Page struct {
	Kind   Kind
	Client string
	Items  Set
	// Whole is set if there is no other page.
	Whole bool
}

// Hold files a page's changes for a person, and takes back what the page shows to be past.
func (p *Pins) Hold(page Page, changes []Change) error {
	changed, shown := map[key]bool{}, page.Items.index()
	for _, c := range changes {
		changed[c.key()] = true
	}
	next := func(filed Set) Set {
		filed = slices.DeleteFunc(slices.Clone(filed), func(it Item) bool {
			return it.Kind == page.Kind && it.Client == page.Client && (page.Whole || shown[it.key()] != nil)
		})
		size := 0
		for _, it := range filed {
			size += len(it.Definition)
		}
		for _, it := range page.Items {
			if changed[it.key()] && (size == 0 || size+len(it.Definition) <= mostHeld) {
				filed, size = append(filed, it), size+len(it.Definition)
			}
		}
		return filed.Sorted()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(changes) == 0 && len(next(p.filed)) == len(p.filed) {
		return nil
	}
	return p.files.exclusively(func() error {
		old, h := p.files.readHeld(), p.origin
		h.Items, h.Since = next(old.Items), time.Now().UTC()
		if p.filed = h.Items; h.Items.Digest() == old.Items.Digest() {
			return nil
		}
		return p.files.writeHeld(h)
	})
}
