package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errLayout = errors.New("the entry is laid out in a way that can't be edited safely")

// splice replaces source[from:to] with text.
type splice struct {
	from, to int
	text     string
}

// edit returns the source with value set at path, or added to the list there.
// It only ever inserts text or replaces one value, so all else keeps its place.
func (d *document) edit(path []string, value *node, isList bool) (string, error) {
	splices, err := d.splices(path, value, isList)
	source := d.source
	for _, s := range slices.Backward(splices) {
		if s.from < 0 || s.to < s.from {
			return "", errLayout
		}
		source = source[:s.from] + s.text + source[s.to:]
	}
	return source, err
}

func (d *document) splices(path []string, value *node, isList bool) ([]splice, error) {
	item := value
	if isList {
		value = &node{kind: list, items: []*node{item}}
	}
	parent, limit := d.root, len(d.lines)+1 // limit is the line of the next key outside parent
	for i, key := range path {
		p := parent.pair(key)
		if p == nil {
			return d.addPair(parent, limit, nest(path[i:], value)), nil
		}
		if p.merged || p.value.alias {
			return nil, fmt.Errorf("%s on line %d comes from an anchor, which other entries may share", quote(key), p.value.line)
		}
		for _, next := range parent.pairs {
			if !next.merged && next.key.line > p.key.line {
				limit = min(limit, next.key.line)
			}
		}
		if parent.mergeLine > p.key.line {
			limit = min(limit, parent.mergeLine)
		}
		switch n, last := p.value, i == len(path)-1; {
		case n.kind == null && !last:
			return d.fill(parent, p, nest(path[i+1:], value)), nil
		case n.kind == null:
			return d.fill(parent, p, value), nil
		case !last:
			parent = n
		case !isList:
			return []splice{{d.content(n.start), n.end, d.inline(value)}}, nil
		case n.kind == scalar:
			at := d.content(n.start)
			return []splice{{at, n.end, d.inline(&node{kind: list, items: []*node{{kind: scalar, text: n.text}, item}})}}, nil
		case n.flow:
			return d.addInBrackets(n, d.inline(item)), nil
		default:
			indent := d.indentAt(d.content(n.start))
			return d.addLines(limit, indent, []string{"- " + d.inline(item)}), nil
		}
	}
	return nil, errLayout
}

// nest wraps value in a mapping for each key.
func nest(path []string, value *node) *node {
	for _, key := range slices.Backward(path) {
		value = &node{kind: mapping, pairs: []pair{{key: &node{kind: scalar, text: key}, value: value}}}
	}
	return value
}

func (d *document) addPair(parent *node, limit int, added *node) []splice {
	if parent.flow {
		text := d.inline(added)
		return d.addInBrackets(parent, text[1:len(text)-1])
	}
	return d.addLines(limit, d.indentAt(d.content(parent.start)), d.block(added))
}

// fill gives a value to a key that has none.
func (d *document) fill(parent *node, p *pair, value *node) []splice {
	n := p.value
	switch {
	case n.end > n.start:
		return []splice{{n.start, n.end, d.inline(value)}}
	case parent.flow || value.kind != mapping:
		colon := p.key.end + strings.IndexByte(d.source[max(p.key.end, 0):], ':') + 1
		return []splice{{colon, colon, " " + d.inline(value)}}
	}
	return d.addLines(p.key.line+1, d.indentAt(p.key.start)+d.step(), d.block(value))
}

// addLines ends the block that stops before the line limit with more lines.
// Blank lines and outer comments at its end stay with what follows.
func (d *document) addLines(limit int, indent string, lines []string) []splice {
	last := limit - 1
	for ; last > 1; last-- {
		line := d.lineText(last)
		content := strings.TrimLeft(line, " \t")
		outer := strings.HasPrefix(content, "#") && len(line)-len(content) < len(indent)
		if content != "" && !outer && !strings.HasPrefix(line, "...") && !strings.HasPrefix(line, "---") {
			break
		}
	}
	at := d.lines[last-1] + len(d.lineText(last))
	return []splice{{at, at, d.newline() + indent + strings.Join(lines, d.newline()+indent)}}
}

// addInBrackets adds an item after the last: on a line of its own if that has
// one, and with a trailing comma if that has one.
func (d *document) addInBrackets(n *node, item string) []splice {
	start, end := -1, -1
	for _, child := range n.items {
		start, end = child.start, child.end
	}
	for _, p := range n.pairs {
		if !p.merged {
			start, end = p.key.start, p.value.end
		}
	}
	if start < 0 {
		at := d.content(n.start) + 1
		if len(n.pairs) > 0 {
			item += ", "
		}
		return []splice{{at, at, item}}
	}
	if end < 0 {
		return []splice{{-1, -1, ""}}
	}
	line := d.lineAt(end)
	lineEnd := d.lines[line-1] + len(d.lineText(line))
	rest, comma := strings.CutPrefix(strings.TrimSpace(d.source[end:lineEnd]), ",")
	rest = strings.TrimSpace(rest)
	indent := d.source[d.lines[d.lineAt(start)-1]:start]
	closed := strings.HasPrefix(rest, "/*") && strings.Index(rest, "*/") == len(rest)-2
	if strings.TrimSpace(indent) != "" || rest != "" && !closed && !strings.HasPrefix(rest, "#") && !strings.HasPrefix(rest, "//") {
		return []splice{{end, end, ", " + item}}
	}
	if comma {
		return []splice{{lineEnd, lineEnd, d.newline() + indent + item + ","}}
	}
	return []splice{{end, end, ","}, {lineEnd, lineEnd, d.newline() + indent + item}}
}

// indentAt is the white space that starts the line of an offset.
func (d *document) indentAt(offset int) string {
	line := d.lineText(d.lineAt(offset))
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// step is one level of the file's indentation.
func (d *document) step() string {
	for _, p := range d.root.pairs {
		if p.value.kind == mapping && !p.value.flow && !p.value.alias {
			return strings.TrimPrefix(d.indentAt(d.content(p.value.start)), d.indentAt(p.key.start))
		}
	}
	return "  "
}

func (d *document) newline() string {
	if len(d.lines) == 1 {
		return "\n"
	}
	return d.source[len(d.lineText(1)):d.lines[1]]
}

// block writes a mapping as indented lines.
func (d *document) block(n *node) (lines []string) {
	for _, p := range n.pairs {
		key, below := d.inline(p.key)+":", d.block(p.value)
		for _, item := range p.value.items {
			below = append(below, "- "+d.inline(item))
		}
		if below == nil {
			key += " " + d.inline(p.value)
		}
		lines = append(lines, key)
		for _, line := range below {
			lines = append(lines, d.step()+line)
		}
	}
	return lines
}

// inline writes a new value on one line.
func (d *document) inline(n *node) string {
	switch n.kind {
	case mapping:
		pairs := make([]string, len(n.pairs))
		for i, p := range n.pairs {
			pairs[i] = d.inline(p.key) + ": " + d.inline(p.value)
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	case list:
		items := make([]string, len(n.items))
		for i, item := range n.items {
			items[i] = d.inline(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	if n.bare || !d.json && plainInYAML(n.text) {
		return n.text
	}
	var quoted strings.Builder
	enc := json.NewEncoder(&quoted)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(n.text) // a string always encodes, and YAML reads JSON's strings
	return strings.TrimSuffix(quoted.String(), "\n")
}

// plainInYAML reports whether every YAML reader takes s as text without quotes.
func plainInYAML(s string) bool {
	_, notBool := parseBool(s)
	return s != "" && !strings.ContainsAny(s[:1], "0123456789.-") && notBool != nil && !strings.EqualFold(s, "null") &&
		!strings.ContainsFunc(s, func(r rune) bool { return notInName(r) && r != '/' })
}
