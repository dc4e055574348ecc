package rule

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxPath = 16 << 10
	// maxDecodings is how many layers of percent-encoding a path may have.
	maxDecodings = 3
)

// pattern is the path of a URL rule, one glob for each segment.
type pattern []string

func parsePattern(path string) (pattern, error) {
	if strings.ContainsAny(path, "?#") {
		return nil, errors.New("a rule can't match a query or a fragment")
	}
	if strings.Contains(strings.ToLower(path), "%2a") {
		return nil, errors.New("a rule can't match a literal *")
	}
	all, err := readings(path)
	if err != nil {
		return nil, err
	}
	for _, segment := range all[0] {
		if segment != "**" && strings.Contains(segment, "**") {
			return nil, errors.New("** must be a whole segment")
		}
	}
	return all[0], nil
}

// readings returns the segments of a path in each way that servers are known
// to read it: first to the letter, then with an encoded slash or a backslash as
// a separator, with ;parameters dropped, and with further layers of encoding
// undone. It refuses a path that any of them would have to normalise.
func readings(path string) ([][]string, error) {
	rest, ok := strings.CutPrefix(path, "/")
	if !ok {
		return nil, errors.New("the path doesn't start with /")
	}
	if len(path) > maxPath {
		return nil, fmt.Errorf("the path is longer than %d KiB", maxPath>>10)
	}
	exact := strings.Split(rest, "/")
	for i, segment := range exact {
		var err error
		if exact[i], err = url.PathUnescape(segment); err != nil {
			return nil, errors.New("the path has a broken %-escape")
		}
	}
	all := [][]string{exact}
	for text, layer := strings.Join(exact, "/"), 1; ; layer++ {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return nil, errors.New("the path has a control character, or is not UTF-8")
		}
		split := strings.Split(strings.ReplaceAll(text, `\`, "/"), "/")
		bare := make([]string, len(split))
		for i, segment := range split {
			bare[i], _, _ = strings.Cut(segment, ";")
			if bare[i] == "" && i < len(split)-1 {
				return nil, errors.New("the path has an empty segment")
			}
			if dots := strings.TrimRight(bare[i], " "); dots == "." || dots == ".." {
				return nil, errors.New("the path has a . or .. segment")
			}
		}
		all = append(all, split, bare)
		next := unescapeLoosely(text)
		if next == text {
			return slices.CompactFunc(all, slices.Equal), nil
		}
		if layer == maxDecodings {
			return nil, fmt.Errorf("the path is encoded more than %d times over", maxDecodings)
		}
		text = next
	}
}

// unescapeLoosely undoes the escapes of ASCII characters and leaves any other %.
func unescapeLoosely(s string) string {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if c, err := url.PathUnescape(s[i : i+3]); err == nil && c[0] < utf8.RuneSelf {
				b.WriteString(c)
				i += 2
				continue
			}
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// allows holds if every reading of the path matches. The rule's leading plain
// segments are compared to the letter, so that it can spell out an encoded slash.
func (p pattern) allows(exact []string) bool {
	for len(p) > 0 && len(exact) > 0 && p[0] == exact[0] && !strings.Contains(p[0], "*") {
		p, exact = p[1:], exact[1:]
	}
	if len(exact) == 0 {
		return p.match(nil)
	}
	var rest strings.Builder
	for _, segment := range exact {
		rest.WriteString("/" + url.PathEscape(segment))
	}
	all, err := readings(rest.String())
	return err == nil && !slices.ContainsFunc(all, func(r []string) bool { return !p.match(r) })
}

// denies holds if any reading matches, whatever its case or trailing slash.
func (p pattern) denies(all [][]string) bool {
	loose := pattern(fold(strings.Split(strings.Join(p, "/"), "/")))
	return slices.ContainsFunc(all, func(r []string) bool { return p.match(r) || loose.match(fold(r)) })
}

func fold(segments []string) []string {
	folded := make([]string, 0, len(segments))
	for _, s := range segments {
		if s != "" {
			folded = append(folded, strings.ToLower(s))
		}
	}
	return folded
}

func (p pattern) match(segments []string) bool {
	return wildcard(p, segments, "**", func(glob, segment string) bool {
		if segment == "" {
			return glob == ""
		}
		return wildcard([]byte(glob), []byte(segment), '*', func(a, b byte) bool { return a == b })
	})
}

// wildcard matches items against globs, where star stands for any run of items.
// It backtracks only to the last star, so no input makes it slow.
func wildcard[T comparable](globs, items []T, star T, match func(glob, item T) bool) bool {
	g, i, starG, starI := 0, 0, -1, 0
	for i < len(items) {
		switch {
		case g < len(globs) && globs[g] == star:
			starG, starI = g, i
			g++
		case g < len(globs) && match(globs[g], items[i]):
			g++
			i++
		case starG >= 0:
			starI++
			g, i = starG+1, starI
		default:
			return false
		}
	}
	for g < len(globs) && globs[g] == star {
		g++
	}
	return g == len(globs)
}
