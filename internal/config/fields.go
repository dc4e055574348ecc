package config

import (
	"maps"
	"slices"
	"strings"
)

// field reads the value of one key outside a server's entry. Label is its path, for faults.
type field func(p pair, label string)

type fields map[string]field

// record reads a mapping whose keys are fixed.
func (ps *problems) record(p pair, label string, required []string, known fields) {
	for _, member := range ps.pairsOf(p.value, label) {
		if read, ok := known[member.key.text]; ok {
			read(member, label+"."+member.key.text)
		} else {
			ps.add(member.key.line, "%s: %s", label, unknownKey(member.key.text, slices.Sorted(maps.Keys(known))))
		}
	}
	for _, key := range required {
		if p.value.pair(key) == nil {
			ps.add(p.key.line, "%s: needs the key %s", label, key)
		}
	}
}

// scalar reads a single value that is not blank.
func (ps *problems) scalar(take func(string) error) field {
	return func(p pair, label string) {
		if p.value.kind == null || p.value.kind == scalar && strings.TrimSpace(p.value.text) == "" {
			ps.add(p.key.line, "%s: has no value", label)
		} else if p.value.kind != scalar {
			ps.add(p.key.line, "%s: must be a single value, not %v", label, p.value.kind)
		} else if err := take(p.value.text); err != nil {
			ps.add(p.value.line, "%s: %s", label, oneLine(err))
		}
	}
}

// scalars reads a list, or one value for a list of one.
func (ps *problems) scalars(take func(string) error) field {
	return func(p pair, label string) {
		items := p.value.items
		if p.value.kind != list {
			items = []*node{p.value}
		}
		for _, item := range items {
			ps.scalar(take)(pair{key: p.key, value: item}, label)
		}
	}
}

// named reads a mapping from names of the user's to single values.
func (ps *problems) named(take func(name, value string) error) field {
	return func(p pair, label string) {
		for _, member := range ps.pairsOf(p.value, label) {
			ps.scalar(func(value string) error { return take(member.key.text, value) })(member, label+"."+member.key.text)
		}
	}
}
