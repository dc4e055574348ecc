package clientfile

import (
	"encoding/json"
	"slices"
	"strings"
)

// quote writes a string that JSON and TOML read alike.
func quote(s string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return strings.ReplaceAll(strings.TrimSuffix(b.String(), "\n"), "\x7f", `\u007f`)
}

func (f *File) splice(from, to int, text string) { f.source = f.source[:from] + text + f.source[to:] }

func (f *File) replace(n *node, text string) { f.splice(n.start, n.end, text) }

func (f *File) pair(key, value string) string {
	const plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	switch {
	case !f.toml:
		return quote(key) + ": " + value
	case key == "" || strings.Trim(key, plain) != "":
		key = quote(key)
	}
	return key + " = " + value
}

// setArgs keeps the comments that stood among the old arguments.
func (f *File) setArgs(start *node, command *member, args []string) {
	var words []string
	for _, arg := range args {
		words = append(words, quote(arg))
	}
	text := strings.Join(words, ", ")
	old := start.member("args")
	if old == nil {
		f.insertAfter(command, f.pair("args", "["+text+"]"))
		return
	}
	if comments := f.commentsIn(old.value); comments != nil {
		outer := f.newline() + f.indent(old.start)
		inner := outer + "  "
		text = inner + strings.Join(append(comments, text), inner) + outer
	}
	f.replace(old.value, "["+text+"]")
}

// commentsIn takes a list of single values.
func (f *File) commentsIn(n *node) (all []string) {
	items := n.items
	for at := n.start + 1; n.kind == list && at < n.end-1; {
		next, comments := f.skip(at)
		all, at = append(all, comments...), next+1
		if len(items) > 0 && items[0].start == next {
			at, items = items[0].end, items[1:]
		}
	}
	return all
}

func (f *File) setVar(start *node, command *member, v Var) {
	value := v.Value
	if !v.Bare {
		value = quote(value)
	}
	pair := f.pair(v.Name, value)
	switch env := start.get("env"); {
	case env == nil:
		f.insertAfter(start.member("args"), f.pair("env", "{ "+pair+" }"))
	case env.kind == null:
		f.replace(env, "{ "+pair+" }")
	case env.member(v.Name) != nil:
		f.replace(env.get(v.Name), value)
	case len(env.members) > 0:
		f.insertAfter(&env.members[len(env.members)-1], pair)
	case env.braces:
		f.splice(env.start+1, env.start+1, " "+pair+" ")
	default:
		at := f.lineEnd(env.end)
		f.splice(at, at, f.newline()+f.indent(command.start)+pair)
	}
}

// insertAfter gives the pair a line of its own if m has one.
func (f *File) insertAfter(m *member, pair string) {
	end, indent := m.value.end, f.indent(m.start)
	lineEnd, line := f.lineEnd(end), f.newline()+indent+m.prefix+pair
	rest, comma := strings.CutPrefix(strings.TrimSpace(f.source[end:lineEnd]), ",")
	rest = strings.TrimSpace(rest)
	alone := f.lineStart(m.start)+len(indent) == m.start && (rest == "" || strings.HasPrefix(rest, f.lineComment()))
	switch {
	case !m.listed:
		f.splice(lineEnd, lineEnd, line)
	case !alone:
		f.splice(end, end, ", "+m.prefix+pair)
	case comma:
		f.splice(lineEnd, lineEnd, line+",")
	default:
		f.splice(lineEnd, lineEnd, line)
		f.splice(end, end, ",")
	}
}

// remove takes out a member and one comma, and leaves its comments.
func (f *File) remove(parent *node, key string) {
	i := slices.IndexFunc(parent.members, func(m member) bool { return m.key == key })
	m := parent.members[i]
	from, earlier := m.start, -1
	if next, _ := f.skip(m.value.end); m.listed && f.source[next] == ',' {
		f.splice(next, next+1, "")
	} else if before := strings.TrimRight(f.source[:from], " \t"); m.listed && strings.HasSuffix(before, ",") {
		earlier = len(before) - 1
	} else if m.listed && i > 0 {
		earlier, _ = f.skip(parent.members[i-1].value.end)
	}
	rest := strings.TrimLeft(f.source[m.value.end:], " \t")
	to := len(f.source) - len(rest)
	if before := f.source[:f.lineStart(from)]; f.lineEnd(to) == to && len(before)+len(f.indent(from)) == from {
		from = len(strings.TrimSuffix(strings.TrimSuffix(before, "\n"), "\r"))
	}
	f.splice(from, to, "")
	if earlier >= 0 && f.source[earlier] == ',' {
		f.splice(earlier, earlier+1, "")
	}
}
