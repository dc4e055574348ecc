package secret

import (
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const mask = "[secret]"

// Mask replaces every value of the set in s.
func (s Set) Mask(text string) string {
	masked, _, _ := redact(text, s.patterns(), 0, true)
	return masked
}

// MaskWriter masks what is written through it, values split across writes
// included. It holds back only what may be the start of a value, which Close
// writes out. Close leaves w open.
func (s Set) MaskWriter(w io.Writer) io.WriteCloser { return &maskWriter{set: s, w: w} }

// patterns lists the values, also as they appear in JSON and in URLs, and the
// long lines of a value that has several, since loggers prefix each.
func (s Set) patterns() []string {
	var all []string
	for _, v := range s {
		values := v.known()
		if v.parts != nil {
			values = slices.Concat(values, v.parts())
		}
		for _, value := range values {
			if strings.TrimSpace(value) == "" {
				continue
			}
			var quoted strings.Builder
			enc := json.NewEncoder(&quoted)
			enc.SetEscapeHTML(false)
			_ = enc.Encode(value) // a string always encodes
			query := url.QueryEscape(value)
			all = append(all, value, quoted.String()[1:quoted.Len()-2], query, strings.ReplaceAll(query, "+", "%20"))
			for line := range strings.Lines(value) {
				if line = strings.TrimSpace(line); len(line) >= 16 {
					all = append(all, line)
				}
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// redact masks text, whose first covered bytes belong to a mask already
// written. Values that overlap become one mask. Unless final, it stops where a
// value may be starting, and returns the rest and how much of that is covered.
func redact(text string, patterns []string, covered int, final bool) (masked, rest string, restCovered int) {
	stop := len(text)
	var found [][2]int
	for _, p := range patterns {
		for i := max(0, len(text)-len(p)+1); i < stop && !final; i++ {
			if strings.HasPrefix(p, text[i:]) {
				stop = i
			}
		}
		for at := 0; ; at++ {
			i := strings.Index(text[at:], p)
			if i < 0 {
				break
			}
			at += i
			found = append(found, [2]int{at, at + len(p)})
		}
	}
	slices.SortFunc(found, func(a, b [2]int) int { return a[0] - b[0] })
	var out strings.Builder
	for _, span := range found {
		if span[0] >= stop {
			break
		}
		if span[0] >= covered {
			out.WriteString(text[covered:span[0]] + mask)
		}
		covered = max(covered, span[1])
	}
	out.WriteString(text[min(covered, stop):stop])
	return out.String(), text[stop:], max(0, covered-stop)
}

type maskWriter struct {
	set Set
	w   io.Writer

	mu      sync.Mutex
	held    string
	covered int
}

func (m *maskWriter) Write(p []byte) (int, error) {
	if err := m.pass(p, false); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (m *maskWriter) Close() error { return m.pass(nil, true) }

func (m *maskWriter) pass(p []byte, final bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var out string
	if out, m.held, m.covered = redact(m.held+string(p), m.set.patterns(), m.covered, final); out == "" {
		return nil
	}
	_, err := io.WriteString(m.w, out)
	return err
}
