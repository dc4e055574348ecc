package config

import (
	"encoding/json"
	"strings"
)

// walkTree applies a value of any depth, as JSON text.
func (d *draft) walkTree(path []string, n *node, at place) {
	before := len(d.problems)
	if value := d.appendJSON(nil, n, at.label); len(d.problems) == before {
		d.set(path, string(value), at)
	}
}

func (d *draft) appendJSON(b []byte, n *node, label string) []byte {
	switch {
	case n.kind == null:
		return append(b, "null"...)
	case n.kind == list:
		b = append(b, '[')
		for i, item := range n.items {
			if i > 0 {
				b = append(b, ',')
			}
			b = d.appendJSON(b, item, label)
		}
		return append(b, ']')
	case n.kind == mapping:
		b = append(b, '{')
		for i, p := range d.problems.pairsOf(n, label) {
			if i > 0 {
				b = append(b, ',')
			}
			b = d.appendJSON(append(appendString(b, p.key.text), ':'), p.value, label)
		}
		return append(b, '}')
	case !n.typed:
		return appendString(b, n.text)
	case !json.Valid([]byte(strings.ToLower(n.text))):
		d.problems.add(n.line, "%s: %s is no plain number; write it in decimal, or in quotes if it is text", label, quote(n.text))
	}
	return append(b, strings.ToLower(n.text)...)
}

func appendString(b []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always can be
	return append(b, quoted...)
}
