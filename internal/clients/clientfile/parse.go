package clientfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"github.com/bulkhead/bulkhead/internal/config"
)

// parse builds the tree of the source. Its error is about the line returned.
func (f *File) parse() (line int, err error) {
	f.root = &node{kind: table}
	if end, _ := f.skip(0); end == len(f.source) {
		return 0, nil
	}
	if f.toml {
		return f.parseTOML()
	}
	v, line, err := config.ParseJSON(f.source)
	if err != nil {
		return line, err
	}
	if f.root = fromJSON(v); f.root.kind != table {
		return 1, errors.New("the top of the file is not an object")
	}
	return 0, nil
}

func fromJSON(v hujson.Value) *node {
	n := &node{start: v.StartOffset, end: v.EndOffset}
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.kind, n.braces = table, true
		for _, m := range value.Members {
			n.members = append(n.members, member{key: fromJSON(m.Name).text, value: fromJSON(m.Value), start: m.Name.StartOffset, listed: true})
		}
	case *hujson.Array:
		n.kind = list
		for _, element := range value.Elements {
			n.items = append(n.items, fromJSON(element))
		}
	case hujson.Literal:
		switch value.Kind() {
		case 'n':
			n.kind = null
		case '"':
			n.kind, n.text = str, value.String()
		default:
			n.text = string(value)
		}
	}
	return n
}

func (f *File) parseTOML() (line int, err error) {
	// The parser below checks the syntax alone, and would let a key be defined twice.
	var checked map[string]any
	if err := toml.Unmarshal([]byte(f.source), &checked); err != nil {
		line = 1
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = at.Position()
		}
		return line, fmt.Errorf("bad TOML: %s", tomlCause(err.Error()))
	}
	var p unstable.Parser
	p.Reset([]byte(f.source))
	for current := f.root; p.NextExpression(); {
		e := p.Expression()
		if e.Kind == unstable.KeyValue {
			f.addPair(current, e, false)
			continue
		}
		current = f.root
		for keys := e.Key(); keys.Next(); {
			current = current.below(string(keys.Node().Data))
			if keys.IsLast() {
				_, current.end = span(keys.Node())
			}
		}
		if e.Kind == unstable.ArrayTable {
			current.kind, current = list, &node{kind: table}
		}
	}
	return 1, p.Error()
}

// tomlCause words the parser's message, which may quote a token.
func tomlCause(message string) string {
	switch {
	case strings.Contains(message, "already"):
		return "a key or a table is defined twice"
	case strings.Contains(message, "escape"):
		return `a string has a lone backslash; write it as \\, or use single quotes`
	case strings.Contains(message, "string"):
		return "a string is not closed, or holds a control character"
	}
	return "a key, an equals sign, a comma, a bracket or a value in straight quotes is expected"
}

func span(n *unstable.Node) (start, end int) {
	return int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)
}

// below returns the table of that name, and makes it if need be.
func (n *node) below(key string) *node {
	if n.member(key) == nil {
		n.members = append(n.members, member{key: key, value: &node{kind: table}, start: -1})
	}
	return n.get(key)
}

func (f *File) addPair(parent *node, pair *unstable.Node, listed bool) {
	m := member{listed: listed, value: f.fromTOML(pair.Value())}
	m.start, m.value.end = span(pair)
	for keys := pair.Key(); keys.Next(); {
		if m.key = string(keys.Node().Data); !keys.IsLast() {
			parent = parent.below(m.key)
			continue
		}
		start, end := span(keys.Node())
		m.prefix = f.source[m.start:start]
		equals, _ := f.skip(end)
		m.value.start, _ = f.skip(equals + 1)
	}
	parent.members = append(parent.members, m)
}

func (f *File) fromTOML(v *unstable.Node) *node {
	n := &node{text: string(v.Data)}
	n.start, n.end = span(v)
	switch v.Kind { //nolint:exhaustive // the rest are single values
	case unstable.String:
		n.kind = str
	case unstable.Array:
		n.kind, n.text = list, ""
		for items := v.Children(); items.Next(); {
			n.items = append(n.items, f.fromTOML(items.Node()))
		}
	case unstable.InlineTable:
		n.kind, n.text, n.braces = table, "", true
		for pairs := v.Children(); pairs.Next(); {
			f.addPair(n, pairs.Node(), true)
		}
	}
	return n
}
