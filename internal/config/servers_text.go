package config

import (
	"fmt"
	"slices"
	"strings"
)

// markBare has the booleans and numbers of a JSON document written without quotes.
func markBare(d *document, n *node) {
	n.bare = n.kind == scalar && d.source[n.start] != '"'
	for _, p := range n.pairs {
		markBare(d, p.value)
	}
}

// insert returns the source with an entry added to the servers.
func (d *document) insert(serversAt []string, entry pair) (string, error) {
	if d.root == nil || d.root.kind == null {
		nl, source := d.newline(), d.source
		if source != "" && !strings.HasSuffix(source, nl) {
			source += nl
		}
		lines := append([]string{fmt.Sprint("version: ", version), "servers:"}, d.lay([]pair{entry}, "  ", "  ")...)
		return source + strings.Join(lines, nl) + nl, nil
	}
	if serversAt == nil {
		serversAt = []string{"servers"}
	}
	// The editor finds the place for one value, which the entry then replaces.
	const mark = "\x00"
	source, err := d.edit(append(slices.Clone(serversAt), entry.key.text), &node{kind: scalar, text: mark, bare: true}, false)
	if err != nil {
		return "", err
	}
	before, after, _ := strings.Cut(source, mark)
	line := before[strings.LastIndexAny(before, "\r\n")+1:]
	if servers := d.root.get(serversAt[0]); d.root.flow || servers != nil && servers.flow || strings.Contains(line, "{") {
		return before + flow(entry.value, d.inline) + after, nil
	}
	indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
	lines := append([]string{strings.TrimRight(before, " ")}, d.lay(entry.value.pairs, indent+d.step(), d.step())...)
	return strings.Join(lines, d.newline()) + after, nil
}

// lay writes pairs as indented lines.
func (d *document) lay(pairs []pair, indent, step string) (lines []string) {
	for _, p := range pairs {
		key := indent + d.inline(p.key) + ":"
		if p.value.kind == mapping && len(p.value.pairs) > 0 {
			lines = append(append(lines, key), d.lay(p.value.pairs, indent+step, step)...)
		} else {
			lines = append(lines, key+" "+flow(p.value, d.inline))
		}
	}
	return lines
}

// flow writes any value on one line, and each single value in it as word does.
func flow(n *node, word func(*node) string) string {
	var parts []string
	for _, p := range n.pairs {
		parts = append(parts, word(p.key)+": "+flow(p.value, word))
	}
	for _, item := range n.items {
		parts = append(parts, flow(item, word))
	}
	switch n.kind {
	case mapping:
		return "{" + strings.Join(parts, ", ") + "}"
	case list:
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return word(n)
	}
}

// without returns the source less one entry. The comments before the next entry stay.
func (d *document) without(servers *node, entry pair) (string, error) {
	from, to := entry.key.start, entry.value.end
	switch {
	case servers == nil || entry.merged || from < 0 || servers.flow && to < 0:
		return "", errLayout
	case !servers.flow:
		last, depth := entry.key.line, len(d.indentAt(from))
		for line := last + 1; line <= len(d.lines); line++ {
			content := strings.TrimSpace(d.lineText(line))
			if content != "" && len(d.indentAt(d.lines[line-1])) > depth {
				last = line
			} else if content != "" && content[0] != '#' {
				break
			}
		}
		from, to = d.lines[entry.key.line-2]+len(d.lineText(entry.key.line-1)), d.lines[last-1]+len(d.lineText(last))
	case strings.HasPrefix(d.source[to:], ","):
		to++
	default:
		from = len(strings.TrimSuffix(strings.TrimRight(d.source[:from], " \t\r\n"), ","))
	}
	return d.source[:from] + d.source[to:], nil
}
