package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// maxProblems is how many faults one error lists.
const maxProblems = 100

// problem is one fault. Its line is zero if it is a flag's.
type problem struct {
	line int
	text string
}

type problems []problem

func (ps *problems) add(line int, format string, args ...any) {
	*ps = append(*ps, problem{line, fmt.Sprintf(format, args...)})
}

// err reports all the problems, in the file's order, or is nil if there are none.
func (ps problems) err(file string) error {
	if len(ps) == 0 {
		return nil
	}
	slices.SortStableFunc(ps, func(a, b problem) int { return a.line - b.line })
	ps = slices.Compact(ps)
	var lines []string
	for _, p := range ps[:min(len(ps), maxProblems)] {
		if p.line > 0 {
			p.text = fmt.Sprintf("%s:%d: %s", file, p.line, p.text)
		}
		lines = append(lines, text.Line(p.text))
	}
	if len(ps) > maxProblems {
		lines = append(lines, fmt.Sprintf("and %d more", len(ps)-maxProblems))
	}
	reason := lines[0]
	if len(ps) > 1 {
		reason = fmt.Sprintf("%d faults:\n  %s", len(ps), strings.Join(lines, "\n  "))
	}
	if ps[len(ps)-1].line == 0 {
		return fault.Usage("%s", reason).Fix("correct the command line; --help lists the flags")
	}
	return fault.New(fault.ExitUsage, "bad_config", "%s", reason).Fix("correct the config file")
}

// oneLine joins an error's reason and remedy.
func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n  ", "; ") }

// quoteKey shows a key up to where a mistyped NAME=VALUE would have its value.
func quoteKey(key string) string {
	if i := strings.IndexAny(key, "=:"); i >= 0 {
		key = key[:i+1] + "…"
	}
	return quote(key)
}

// nearest returns the choice most like word, and how many edits apart they
// are, not counting case, _ and -.
func nearest(word string, choices []string) (best string, edits int) {
	plain := func(s string) string {
		return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(text.Cut(s, maxName)), "_", ""), "-", "")
	}
	word = plain(word)
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, plain(choice)); best == "" || d < edits {
			best, edits = choice, d
		}
	}
	return best, edits
}

// unknownKey names the nearest valid key, and all of them if it is not near.
func unknownKey(key string, valid []string) string {
	best, edits := nearest(key, valid)
	if edits <= cmp.Or(len(best)/3, 1)+1 {
		return fmt.Sprintf("unknown key %s; did you mean %q?", quoteKey(key), best)
	}
	return fmt.Sprintf("unknown key %s; the nearest is %q, of %s", quoteKey(key), best, strings.Join(valid, ", "))
}

// pairsOf returns a mapping's pairs, and reports what is not a mapping and keys that repeat.
func (ps *problems) pairsOf(n *node, label string) []pair {
	if n == nil || n.kind == null {
		return nil
	}
	if n.kind != mapping {
		ps.add(n.line, "%s: must be a mapping (key: value), not %v", label, n.kind)
	}
	var pairs []pair
	seen := map[string]int{}
	for _, p := range n.pairs {
		if line, twice := seen[p.key.text]; twice {
			ps.add(p.key.line, "%s: duplicate key %s, first on line %d", label, quoteKey(p.key.text), line)
			continue
		}
		seen[p.key.text], pairs = p.key.line, append(pairs, p)
	}
	return pairs
}
