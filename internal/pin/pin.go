// Package pin remembers what a server has told the model, and holds what differs until a person has seen it.
package pin

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Kind is a kind of thing that a server presents.
type Kind string

// The kinds.
const (
	Instructions Kind = "instructions"
	Prompt       Kind = "prompt"
	Tool         Kind = "tool"
)

func (k Kind) known() bool { return k == Instructions || k == Prompt || k == Tool }

// Item is one definition. A name has several if the server shows different ones to different clients.
type Item struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name,omitempty"`
	// Client is the protocol revision and the capabilities that it was shown to.
	Client string `json:"client"`
	// Definition has sorted keys, no white space, and invisible characters escaped.
	Definition json.RawMessage `json:"definition"`
}

// NewItem takes a tool, a prompt or the instructions as the server gave them.
func NewItem(kind Kind, client string, definition wire.Value) Item {
	return Item{Kind: kind, Name: definition.Get("name").Text(), Client: client, Definition: canonical(definition)}
}

// InstructionsIn returns the instructions in the result of a handshake, if there are any.
func InstructionsIn(greeting wire.Value, client string) Set {
	if instructions := greeting.Get("instructions"); instructions.Present() && string(instructions) != `""` {
		return Set{NewItem(Instructions, client, instructions)}
	}
	return nil
}

// UnmarshalJSON refuses an item that no server can have presented.
func (it *Item) UnmarshalJSON(data []byte) error {
	type plain Item
	var p plain
	if err := json.Unmarshal(data, &p); err != nil {
		return err
	}
	*it = NewItem(p.Kind, p.Client, wire.Value(p.Definition))
	if !it.Kind.known() || p.Definition == nil || it.Name != p.Name {
		return errors.New("a pin needs a kind, and a definition that has its name")
	}
	return nil
}

// canonical leaves numbers as they are written, since a float would hide a change in a long one.
func canonical(v wire.Value) []byte {
	c := jsontext.Value(slices.Clone(v))
	if c.Format(jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return v
	}
	if !strings.ContainsFunc(string(c), text.Invisible) {
		return c
	}
	var escaped []byte
	for _, r := range string(c) {
		if !text.Invisible(r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

// Client words a protocol revision with a client's capabilities.
func Client(revision string, capabilities wire.Value) string {
	var names []string
	for name, settings := range capabilities.Members() {
		if name != "extensions" {
			names = append(names, name)
			continue
		}
		for extension := range settings.Members() {
			names = append(names, extension)
		}
	}
	slices.Sort(names)
	return text.Cut(strings.Join(append([]string{cmp.Or(revision, "unknown")}, names...), " "), 256)
}

func (it Item) revision() string {
	revision, _, _ := strings.Cut(it.Client, " ")
	return revision
}

// String names the item, in ASCII.
func (it Item) String() string {
	if it.Kind == Instructions {
		return "the instructions"
	}
	return fmt.Sprintf("%s %+q", it.Kind, text.Cut(it.Name, 128))
}

// covers reports whether other says nothing that it doesn't. Under another
// revision, a server may leave out the members that some revisions lack.
func (it Item) covers(other Item) bool {
	if string(it.Definition) == string(other.Definition) {
		return true
	}
	if it.revision() == other.revision() {
		return false
	}
	less, theirs := wire.Value(it.Definition), wire.Value(other.Definition)
	for _, key := range []string{"title", "annotations", "outputSchema", "icons", "execution", "_meta"} {
		if theirs.Get(key) == nil {
			less = less.With(nil, key)
		}
	}
	return string(less) == string(theirs)
}

// Set is what a server presents, or what is pinned of it.
type Set []Item

type key struct {
	kind Kind
	name string
}

func (it Item) key() key { return key{it.Kind, it.Name} }

type index map[key]Set

func (s Set) index() index {
	x := make(index, len(s))
	for _, it := range s {
		x[it.key()] = append(x[it.key()], it)
	}
	return x
}

func (x index) covers(it Item) bool {
	return slices.ContainsFunc(x[it.key()], func(pinned Item) bool { return pinned.covers(it) })
}

// Sorted returns the set in a fixed order, with each definition once.
func (s Set) Sorted() Set {
	sorted := append(Set{}, s...)
	slices.SortFunc(sorted, func(a, b Item) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), slices.Compare(a.Definition, b.Definition), cmp.Compare(a.Client, b.Client))
	})
	return slices.CompactFunc(sorted, func(a, b Item) bool { return a.Kind == b.Kind && slices.Equal(a.Definition, b.Definition) })
}

// Digest is a SHA-256, in hex, of the definitions.
func (s Set) Digest() string {
	h := sha256.New()
	for _, it := range s.Sorted() {
		fmt.Fprintf(h, "%s %s\n", it.Kind, []byte(it.Definition))
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// Plus returns s with those of more that it lacks.
func (s Set) Plus(more Set) Set {
	return slices.Concat(s, slices.DeleteFunc(slices.Clone(more), s.index().covers)).Sorted()
}

// with returns s with items in the place of those that have the same name and client.
func (s Set) with(items Set) Set {
	x := items.index()
	kept := slices.DeleteFunc(slices.Clone(s), func(old Item) bool {
		return slices.ContainsFunc(x[old.key()], func(it Item) bool { return it.Client == old.Client })
	})
	return append(kept, items...).Sorted()
}
