package clientfile

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
)

var errLayout = errors.New("the entry is laid out in a way that can't be edited safely")

// Equal ignores the order of variables.
func (s Start) Equal(other Start) bool {
	return s.Command == other.Command && slices.Equal(s.Args, other.Args) && maps.Equal(s.byName(), other.byName())
}

func (s Start) byName() map[string]Var {
	vars := map[string]Var{}
	for _, v := range s.Env {
		vars[v.Name] = v
	}
	return vars
}

// Patch is the stretch of text that an edit changed.
type Patch struct {
	Before []byte `json:"before"`
	After  []byte `json:"after"`
}

// Set gives an entry another command, args and env. The new text is parsed
// again, and must differ in just that; if it doesn't, the file stays as it was.
func (f *File) Set(keys []string, want Start) (Patch, error) {
	was, ok := f.Entry(keys)
	if !ok || was.Obstacle != "" {
		return Patch{}, errLayout
	}
	next := *f
	var err error
	change := func(edit func(start *node, command *member)) {
		if err == nil {
			start, key := startOf(next.root.get(keys...))
			edit(start, start.member(key))
			_, err = next.parse()
		}
	}
	change(func(_ *node, command *member) { next.replace(command.value, quote(want.Command)) })
	change(func(start *node, command *member) { next.setArgs(start, command, want.Args) })
	old, wanted := was.byName(), want.byName()
	for _, v := range want.Env {
		if had, ok := old[v.Name]; !ok || had != v {
			change(func(start *node, command *member) { next.setVar(start, command, v) })
		}
	}
	for _, v := range was.Env {
		if _, ok := wanted[v.Name]; !ok {
			change(func(start *node, _ *member) { next.remove(start.get("env"), v.Name) })
		}
	}
	if err != nil || !f.differsOnlyIn(&next, keys, want) {
		return Patch{}, errLayout
	}
	patch := diff([]byte(f.source), []byte(next.source))
	*f = next
	return patch, nil
}

// Revert brings back the very bytes that a patch replaced, which gave an entry
// the start was. It reports false if that stretch has been edited since.
func (f *File) Revert(keys []string, p Patch, was Start) bool {
	for from := 0; len(p.After) > 0; from++ {
		i := strings.Index(f.source[from:], string(p.After))
		if i < 0 {
			break
		}
		from += i
		next := *f
		next.splice(from, from+len(p.After), string(p.Before))
		if _, err := next.parse(); err == nil && f.differsOnlyIn(&next, keys, was) {
			*f = next
			return true
		}
	}
	return false
}

func (f *File) differsOnlyIn(next *File, keys []string, want Start) bool {
	return slices.EqualFunc(f.Entries(), next.Entries(), func(a, b Entry) bool {
		if slices.Equal(a.Keys, keys) {
			if !b.Equal(want) {
				return false
			}
			a.Start = b.Start
		}
		return reflect.DeepEqual(a, b)
	})
}

func diff(before, after []byte) Patch {
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	return Patch{bytes.Clone(before), bytes.Clone(after)}
}
