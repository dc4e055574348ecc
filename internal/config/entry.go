package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// read applies a server's entry in the file.
func (d *draft) read(entry pair) {
	d.inFile = true
	n := entry.value
	if d.foreign {
		n = d.fromClient(n)
	}
	before := len(d.problems)
	d.walk(nil, n, entry.key.line)
	if d.has("command") {
		d.Command = d.command()
	} else {
		d.Container.Args = d.args
	}
	runs := slices.ContainsFunc([]string{"command", "url", "image", "builtin"}, d.has)
	if !runs && !d.disabled && (n.kind == mapping || len(d.problems) == before) {
		err := errors.New("needs a command or a url")
		if d.foreign { // the client may provide the server itself
			err = situationalError{err}
		}
		d.fail(nil, place{entry.key.line, d.Name}, err)
	}
}

func (d *draft) label(path []string) string {
	return strings.Join(append([]string{d.Name}, path...), ".")
}

// walk applies the value at path, whose key is on the given line.
func (d *draft) walk(path []string, n *node, line int) {
	s, _ := lookUp(path)
	at := place{line, d.label(path)}
	if slices.Equal(path, []string{"tools", "allow"}) {
		d.note(path, at) // an empty one allows nothing
	}
	switch {
	case s.value == nil || s.names != nil && n.kind == mapping:
		if len(path) == 2 && path[0] == "secrets" {
			d.secret(path[1])
			if n.kind == scalar || n.kind == list {
				d.fail(path, at, errors.New("takes from and hosts, never the secret itself"))
				return
			}
		}
		d.note(path, at)
		for _, p := range d.problems.pairsOf(n, at.label) {
			d.walkPair(path, s, p)
		}
	case s.value.shape == tree:
		d.walkTree(path, n, at)
	case s.value.shape == one:
		d.walkValue(path, n, at)
	case n.kind == list:
		for _, item := range n.items {
			if item.kind == null && item.text != "" { // ~ and null are text in a list
				item = &node{kind: scalar, text: item.text, line: item.line}
			}
			d.walkValue(path, item, place{item.line, at.label})
		}
	case n.kind == null && n.text != "~":
	case s.value.shape == many && n.kind != mapping:
		d.walkValue(path, n, at)
	default:
		d.fail(path, at, fmt.Errorf("must be a list, such as [a, b], not %v", n.kind))
	}
}

func (d *draft) walkPair(path []string, s section, p pair) {
	name := p.key.text
	at := place{p.key.line, d.label(path)}
	var err error
	switch {
	case slices.Equal(path, []string{"tools", "rules"}):
		err = checkToolName(name)
	case slices.Contains(s.names, "*"):
		check := map[string]func(string) error{"env": checkVariable, "secrets": checkSecretName, "headers": CheckHeaderName}[path[0]]
		if err = check(name); err == nil && p.value.kind == null {
			// The name may be the tail of a value, after a comma in brackets.
			err = errors.New(`a name has no value; give it one ("" for an empty variable), or list a variable to pass under pass_env`)
		}
	case !slices.Contains(s.names, name):
		err = errors.New(misplaced(name, s.names))
	}
	if d.fail(path, at, err); err == nil {
		d.walk(append(slices.Clip(path), name), p.value, p.key.line)
	}
}

// misplaced words an unknown key, which may be a valid one at the wrong depth.
func misplaced(name string, valid []string) string {
	var homes []string
	for _, k := range keys() {
		if parent, ok := strings.CutSuffix(k.path, "."+name); ok && !strings.Contains(parent, "from") && !strings.Contains(parent, "client_secret") {
			homes = append(homes, strings.ReplaceAll(parent, "*", "NAME"))
		}
	}
	if slices.Contains(sections()[""].names, name) {
		homes = []string{"a server's name"}
	}
	if _, edits := nearest(name, valid); homes == nil || edits <= 1 {
		return unknownKey(name, valid)
	}
	return fmt.Sprintf("unknown key %s; it belongs under %s", quote(name), strings.Join(homes, " or "))
}

func (d *draft) walkValue(path []string, n *node, at place) {
	value, err := n.text, error(nil)
	switch {
	case n.kind == null && n.text == "~":
		err = errors.New(`a bare ~ means nothing in YAML; for the home folder write "~"`)
	case n.kind == null:
		err = errors.New("has no value")
	case n.kind == mapping:
		err = errors.New("must be a single value; put text with a colon or braces in quotes")
	case n.kind == list:
		err = errors.New("must be a single value, not a list")
	case d.foreign:
		value, err = d.clientVariables(value, path[0] == "args")
	case path[0] == "command", path[0] == "args", path[0] == "filesystem":
		value, err = d.ownVariables(value)
	}
	if err != nil {
		d.note(path, at)
		d.fail(path, at, err)
		return
	}
	d.set(path, value, at)
}
