package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// fromClient translates an entry of a client's file into our keys, and drops
// the client's own.
func (d *draft) fromClient(entry *node) *node {
	if entry.kind != mapping {
		return entry
	}
	ours := &node{kind: mapping, line: entry.line}
	add := func(p pair, key string, value *node) {
		ours.pairs = append(ours.pairs, pair{key: &node{kind: scalar, text: key, line: p.key.line}, value: value})
	}
	isRemote := !isText(entry.get("command"))
	valid := sections()[""].names
	for _, p := range entry.pairs {
		switch key, v := p.key.text, p.value; {
		case v.kind == null, v.kind == scalar && v.text == "":
		case key == "serverUrl", key == "httpUrl":
			add(p, "url", v)
		case key == "type", key == "transport", key == "transportType":
			if t := d.clientTransport(p); t != "" && isRemote && ours.get("transport") == nil {
				add(p, "transport", &node{kind: scalar, text: t, line: v.line})
			}
		case key == "enabled" && entry.get("disabled") == nil:
			add(p, "disabled", &node{kind: scalar, text: strconv.FormatBool(v.text == "false"), line: v.line})
		case key == "cwd":
			d.clientDir(p)
		case key == "oauth":
			add(p, key, clientOAuth(v))
		case key == "trust" && (v.text == "true" || v.text == "false"), key == "tools" && v.kind != mapping:
			// Some clients have keys of these names, of other types than ours.
		case isRemote && (key == "env" || key == "args"), !isRemote && key == "headers":
		case slices.Contains(valid, key):
			add(p, key, v)
		default:
			// A slip in one of our keys must not pass for a client's, and lift a limit.
			if best, edits := nearest(key, valid); len(best) > 5 && edits <= len(best)/7+1 && key != "enabled" && key != "disable" {
				add(p, key, v)
			}
		}
	}
	return ours
}

func isText(n *node) bool { return n != nil && n.kind != null && (n.kind != scalar || n.text != "") }

func (d *draft) clientTransport(p pair) string {
	switch t := strings.ToLower(p.value.text); {
	case t == "http", strings.HasPrefix(t, "streamable"):
		return "http"
	case t == "sse":
		return t
	case !slices.Contains([]string{"", "stdio", "local", "remote"}, t):
		d.situational.add(p.key.line, "%s: Bulkhead speaks stdio, http and sse, not %s", d.label([]string{p.key.text}), quote(t))
	}
	return ""
}

func (d *draft) clientDir(p pair) {
	dir, err := d.clientVariables(p.value.text, false)
	if err == nil {
		dir, err = d.caller.path(dir, d.caller.Dir)
	}
	if d.fail(nil, place{p.key.line, d.label([]string{"cwd"})}, err); err == nil {
		d.Dir = dir
	}
}

func clientOAuth(n *node) *node {
	ours := &node{kind: mapping, line: n.line}
	names := map[string]string{"clientId": "client_id", "callbackPort": "callback_port"}
	for _, p := range n.pairs {
		if key := cmp.Or(names[p.key.text], p.key.text); slices.Contains(sections()["oauth"].names, key) {
			ours.pairs = append(ours.pairs, pair{key: &node{kind: scalar, text: key, line: p.key.line}, value: p.value})
		}
	}
	return ours
}

// clientVariables fills in the variables that clients do. In an argument, a
// plain ${NAME} may be a shell's, so it stays if there is no such variable.
func (d *draft) clientVariables(s string, inArg bool) (string, error) {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(s, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return out.String() + s, nil
		}
		value, err := d.clientVariable(name)
		if err != nil && inArg && !strings.HasPrefix(name, "env:") && !strings.HasPrefix(name, "input:") {
			value, err = "${"+name+"}", nil
		}
		if err != nil {
			return "", situationalError{err}
		}
		out.WriteString(before + value)
		s = after
	}
}

func (d *draft) clientVariable(name string) (string, error) {
	switch name {
	case "project", "workspaceFolder", "workspaceRoot":
		return projectVariable, nil
	case "userHome":
		return d.caller.expand("~")
	case "pathSeparator", "/":
		return string(os.PathSeparator), nil
	}
	if strings.HasPrefix(name, "input:") {
		return "", errors.New("only the client can ask for ${input:…}; use a secret, or ${env:NAME}")
	}
	name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(name, "env:"), ":-")
	if value, ok := os.LookupEnv(name); ok && (value != "" || !hasFallback) {
		d.filledIn = append(d.filledIn, name)
		return value, nil
	}
	if !hasFallback {
		return "", fmt.Errorf("the variable %s is not set; set it where Bulkhead is started", quoteKey(name))
	}
	return fallback, nil
}
