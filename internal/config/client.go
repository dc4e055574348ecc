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
	hasAny := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return isText(entry.get(key)) })
	}
	runsHere, hasURL := hasAny("command", "image", "builtin"), hasAny("url", "serverUrl", "httpUrl")
	for _, key := range []string{"type", "transport", "transportType"} {
		if p := entry.pair(key); p != nil && p.value.kind == scalar {
			transport, known := clientTransport(p.value.text)
			if !known {
				d.situational.add(p.key.line, "%s: Bulkhead speaks stdio, http and sse, not %s", d.label([]string{key}), quote(p.value.text))
				// This server can't start, and its other keys are no fault of the file.
				d.note([]string{"url"}, place{p.key.line, d.Name})
				return ours
			}
			if transport != "" && hasURL && ours.pairs == nil {
				add(*p, "transport", &node{kind: scalar, text: transport, line: p.key.line})
			}
		}
	}
	valid := sections()[""].names
	policy := []string{"filesystem", "network", "secrets", "limits", "subprocess", "isolation", "inherit_defaults", "pass_env", "tools"}
	for _, p := range entry.pairs {
		switch key, v := p.key.text, p.value; {
		case v.kind == null, v.kind == scalar && v.text == "":
		case key == "serverUrl", key == "httpUrl":
			add(p, "url", v)
		case key == "type", key == "transport", key == "transportType":
		case key == "enabled" && entry.get("disabled") == nil:
			add(p, "disabled", &node{kind: scalar, text: strconv.FormatBool(v.text == "false"), line: v.line})
		case key == "cwd":
			d.clientDir(p)
		case key == "oauth":
			add(p, key, clientOAuth(v))
		case key == "trust" && (v.text == "true" || v.text == "false"), key == "tools" && v.kind != mapping:
			// Some clients have keys of these names, of other types than ours.
		case !runsHere && (key == "env" || key == "args"), !hasURL && key == "headers":
		case slices.Contains(valid, key):
			add(p, key, v)
		default:
			// A slip in one of our keys must not pass for a client's, and lift a limit.
			if best, edits := nearest(key, policy); edits <= len(best)/7+1 && (best != "tools" || v.kind == mapping) {
				add(p, key, v)
			}
		}
	}
	return ours
}

func isText(n *node) bool { return n != nil && n.kind != null && (n.kind != scalar || n.text != "") }

func clientTransport(name string) (transport string, known bool) {
	if name = strings.ToLower(name); name == "http" || strings.HasPrefix(name, "streamable") {
		return "http", true
	} else if name == "sse" {
		return name, true
	}
	return "", slices.Contains([]string{"", "stdio", "local", "remote"}, name)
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
	if strings.HasPrefix(name, "secret:") {
		return "${" + name + "}", nil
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
