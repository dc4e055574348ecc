package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// The limits on patterns: the bytes of one, and the instructions of all in a schema.
const (
	longestPattern   = 8 << 10
	mostInstructions = 200_000
)

var errPatternSize = fmt.Errorf("it is larger than %d KiB, or the schema's patterns compile to more than %d instructions", longestPattern>>10, mostInstructions)

// spaces is ECMA-262's \s, and others its \S, as the inside of a class.
const (
	spaces = `\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`
	others = `\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
)

type pattern struct {
	source string
	// exact is nil if the pattern is skipped. Lax is set in a policy, for a key in lower case.
	exact, lax *regexp.Regexp
	size       int
}

func (c *compiler) pattern(source string) *pattern {
	p := &pattern{source: source}
	err := c.build(p)
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		err = fmt.Errorf("%s; look-arounds and back-references are not supported", cause.Code)
	}
	switch {
	case err == nil:
	case c.strict:
		c.fail("the pattern %s can't be used: %v", quote(source), err)
	case c.skipped == nil:
		c.skipped = fmt.Errorf("the pattern %s can't be used: %w", quote(source), err)
	}
	return p
}

func (c *compiler) build(p *pattern) error {
	// A class of Unicode's is a table of its own.
	if c.instructions += len(p.source) + 200*strings.Count(strings.ToLower(p.source), `\p`); c.instructions > mostInstructions || len(p.source) > longestPattern {
		return errPatternSize
	}
	expr := translate(p.source)
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return err
	}
	p.size = size(tree)
	if c.instructions += p.size; c.instructions > mostInstructions {
		return errPatternSize
	}
	p.exact, err = regexp.Compile(expr)
	// A pattern that is about capitals means what it says.
	if p.lax = p.exact; err == nil && c.strict && !strings.Contains(expr, "A-Z") && !strings.Contains(expr, `\p`) {
		p.lax, err = regexp.Compile("(?i)" + expr)
	}
	return err
}

func size(tree *syntax.Regexp) int {
	n := 1
	if tree.Op == syntax.OpLiteral {
		n = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		n += size(sub)
	}
	if tree.Op == syntax.OpRepeat {
		n *= max(tree.Min, tree.Max, 1)
	}
	return min(n, mostInstructions+1)
}

// translate respells what ECMA-262 and RE2 read differently.
func translate(source string) string {
	var b strings.Builder
	inClass := false
	class := func(inside string) string {
		if inClass {
			return inside
		}
		return "[" + inside + "]"
	}
	for rest := source; rest != ""; {
		n, out := 1, rest[:1]
		switch has := func(prefix string) bool { return strings.HasPrefix(rest, prefix) }; {
		case has(`\u{`):
			n, out = 2, `\x`
		case has(`\u`) && len(rest) >= 6:
			n, out = 6, `\x{`+rest[2:6]+`}`
		case has(`\s`):
			n, out = 2, class(spaces)
		case has(`\S`):
			n, out = 2, class(others)
		case has(`\b`) && inClass:
			n, out = 2, `\x08`
		case has(`\c`) && len(rest) >= 3:
			n, out = 3, fmt.Sprintf(`\x%02x`, rest[2]%32)
		case has(`\p{Script=`), has(`\P{Script=`):
			n, out = len(`\p{Script=`), rest[:3]
		case has(`\`) && len(rest) >= 2:
			n, out = 2, rest[:2]
		case inClass && has("["):
			out = `\[`
		case inClass:
			inClass = !has("]")
		case has("[^]"):
			n, out = 3, `(?s:.)`
		case has("[]"):
			n, out = 2, `[^\x00-\x{10ffff}]`
		case has("["):
			inClass = true
		case has("."):
			out = `[^\n\r\x{2028}\x{2029}]`
		}
		b.WriteString(out)
		rest = rest[n:]
	}
	return b.String()
}

// match is true for a pattern that is skipped, and notes the doubt.
func (r *run) match(p *pattern, re *regexp.Regexp, s []byte) bool {
	if re == nil {
		r.doubts++
		return true
	}
	return r.spend(1+len(s)*p.size/bytesPerStep) && re.Match(s)
}
