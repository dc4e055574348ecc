package pin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	// mostCells bounds the work of aligning two definitions. Beyond it, both are shown whole.
	mostCells     = 4 << 20
	deepestIndent = 40
	mostNamed     = 3 // in a summary
)

// change is all definitions of one name, before and after.
type change struct{ old, new Set }

// Diff shows a person how next differs from old, and is empty if it doesn't. Each
// line starts with "+", "-" or a space, and no character in it is invisible.
func Diff(old, next Set) string {
	changes, before, after := compare(old, next), old.index(), next.index()
	for _, it := range old.Sorted() {
		if after[it.key()] == nil {
			changes, after[it.key()] = append(changes, change{old: before[it.key()]}), Set{}
		}
	}
	return render(changes)
}

// compare finds the names for which next has a definition that old lacks.
func compare(old, next Set) (changes []change) {
	next = next.Sorted()
	before, after := old.index(), next.index()
	for _, it := range next {
		if after[it.key()] != nil && !before.covers(it) {
			changes = append(changes, change{before[it.key()], after[it.key()]})
			delete(after, it.key())
		}
	}
	return changes
}

func (c change) String() string {
	switch {
	case c.new == nil && c.old[0].Kind == Instructions:
		return "the instructions are gone"
	case c.new == nil:
		return c.old[0].String() + " is gone"
	}
	return Change{c.new[0], c.old == nil}.String()
}

func summary(changes []change) string {
	var words []string
	for _, c := range changes[:min(len(changes), mostNamed)] {
		words = append(words, c.String())
	}
	if more := len(changes) - len(words); more > 0 {
		words = append(words, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(words, "; ")
}

func render(changes []change) string {
	var out []string
	for _, c := range changes {
		if c.new == nil {
			out = append(append(out, "  "+c.String()), align(lines(c.old[0]), nil)...)
		}
		for _, it := range c.new {
			if c.old.index().covers(it) {
				continue
			}
			out = append(out, fmt.Sprintf("  %s, as shown to a client of %s", c, visible(it.Client)))
			var before []string
			if c.old != nil {
				old := c.old[max(0, slices.IndexFunc(c.old, func(old Item) bool { return old.Client == it.Client }))]
				if before = lines(old); old.Client != it.Client {
					out = append(out, "  it was pinned with a client of "+visible(old.Client))
				}
			}
			out = append(out, align(before, lines(it))...)
		}
	}
	return strings.Join(out, "\n")
}

// align marks the lines that only a or only b has.
func align(a, b []string) (out []string) {
	var common [][]int32 // the longest common run of a[i:] and b[j:]
	if len(a)*len(b) <= mostCells {
		common = make([][]int32, len(a)+1)
		for i := len(a); i >= 0; i-- {
			common[i] = make([]int32, len(b)+1)
			for j := len(b) - 1; j >= 0 && i < len(a); j-- {
				if common[i][j] = max(common[i+1][j], common[i][j+1]); a[i] == b[j] {
					common[i][j] = common[i+1][j+1] + 1
				}
			}
		}
	}
	for i, j := 0, 0; i < len(a) || j < len(b); {
		switch {
		case i < len(a) && j < len(b) && a[i] == b[j]:
			out, i, j = append(out, "    "+a[i]), i+1, j+1
		case j == len(b) || i < len(a) && (common == nil || common[i+1][j] >= common[i][j+1]):
			out, i = append(out, "-   "+a[i]), i+1
		default:
			out, j = append(out, "+   "+b[j]), j+1
		}
	}
	return out
}

func lines(it Item) []string { return appendLines(nil, 0, "", wire.Value(it.Definition)) }

// appendLines writes JSON without commas, and breaks a string after each \n.
func appendLines(out []string, depth int, label string, v wire.Value) []string {
	indent := strings.Repeat("  ", min(depth, deepestIndent))
	switch {
	case len(v) > 2 && (v.IsObject() || v.IsArray()):
		out = append(out, indent+label+string(v[:1]))
		for name, member := range v.Members() {
			out = appendLines(out, depth+1, `"`+visible(name)+`": `, member)
		}
		for item := range v.Items() {
			out = appendLines(out, depth+1, "", item)
		}
		return append(out, indent+string(v[len(v)-1:]))
	case v.Text() == "":
		return append(out, indent+label+string(v))
	}
	for line := range strings.Lines(v.Text()) {
		out, label = append(out, indent+label+`"`+visible(line)+`"`), "  "
	}
	return out
}

// visible escapes a string's content, so that two different ones never read the same for what is invisible.
func visible(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '"', r == '\\':
			b.WriteString(`\` + string(r))
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case text.Invisible(r):
			fmt.Fprintf(&b, `\u{%04x}`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
