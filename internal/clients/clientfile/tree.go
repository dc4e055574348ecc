package clientfile

import "strings"

type kind int

const (
	other kind = iota // a number or a boolean
	null
	str
	list
	table
)

// node is a value of a JSON or TOML file, with what an edit needs to find it.
type node struct {
	kind    kind
	text    string
	items   []*node
	members []member
	// start and end are byte offsets. For a TOML table with a header, end is in the header's line.
	start, end int
	braces     bool
}

// member is a key with its value.
type member struct {
	key   string
	value *node
	// start is where the key begins, or -1 for a TOML table that only headers and dotted keys name.
	start int
	// prefix is the part of a dotted key before its last word.
	prefix string
	// listed is set if commas part it from the next.
	listed bool
}

// member returns the last of that name, or nil. n may be nil, or of any kind.
func (n *node) member(key string) *member {
	if n != nil {
		for i := len(n.members) - 1; i >= 0; i-- {
			if n.members[i].key == key {
				return &n.members[i]
			}
		}
	}
	return nil
}

// get returns the value at a path, or nil.
func (n *node) get(path ...string) *node {
	for _, key := range path {
		m := n.member(key)
		if m == nil {
			return nil
		}
		n = m.value
	}
	return n
}

// scalar is the text of a single value, or empty.
func (n *node) scalar() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) absent() bool { return n == nil || n.kind == null }

func (n *node) count(key string) (times int) {
	for _, m := range n.members {
		if m.key == key {
			times++
		}
	}
	return times
}

// skip passes white space and comments, and returns the comments.
func (f *File) skip(at int) (next int, comments []string) {
	for at < len(f.source) {
		rest, end := f.source[at:], 0
		switch {
		case strings.ContainsRune(" \t\r\n", rune(rest[0])):
			at++
			continue
		case strings.HasPrefix(rest, f.lineComment()):
			end = f.lineEnd(at) - at
		case strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
			end = strings.Index(rest[2:], "*/") + 4
		default:
			return at, comments
		}
		at, comments = at+end, append(comments, rest[:end])
	}
	return at, comments
}

func (f *File) lineComment() string {
	if f.toml {
		return "#"
	}
	return "//"
}

func (f *File) lineStart(at int) int { return strings.LastIndexAny(f.source[:at], "\r\n") + 1 }

func (f *File) lineEnd(at int) int {
	if i := strings.IndexAny(f.source[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(f.source)
}

// indent is the white space that starts the line of an offset.
func (f *File) indent(at int) string {
	line := f.source[f.lineStart(at):at]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (f *File) newline() string {
	switch rest := f.source[f.lineEnd(0):]; {
	case strings.HasPrefix(rest, "\r\n"):
		return "\r\n"
	case rest != "":
		return rest[:1]
	}
	return "\n"
}
