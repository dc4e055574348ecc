// Package scrub puts placeholders back where a response echoes a secret, as it
// is or in a common encoding. A replacement is as long as what it replaces, so
// lengths in headers and frames stay true.
package scrub

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf16"
)

// minEncoded keeps the encodings of a very short secret from matching by chance.
const minEncoded = 8

// Pair is a secret and what stands in for it.
type Pair struct{ Secret, Placeholder string }

type form struct{ find, put []byte }

// Set holds the forms of some secrets. It is safe for concurrent use.
type Set struct {
	forms []form // longest first
	// latest is shared by the sets that come from one New, and generation counts their renewals.
	latest     *atomic.Pointer[Set]
	generation int
}

// New returns the set for these secrets, in all the encodings that are known.
func New(pairs ...Pair) *Set { return newSet(new(atomic.Pointer[Set]), 0, pairs) }

// Renew is New, and has the sets that came before cover these secrets too: a
// stream may outlast the value that it was opened with. Calls must not overlap.
func (s *Set) Renew(pairs ...Pair) *Set { return newSet(s.latest, s.latest.Load().generation+1, pairs) }

func newSet(latest *atomic.Pointer[Set], generation int, pairs []Pair) *Set {
	s := &Set{latest: latest, generation: generation}
	all := encodings()
	for _, whole := range pairs {
		for _, p := range whole.parts() {
			s.add(p.Secret, p.Placeholder)
			for _, encode := range all {
				if encoded := encode(p.Secret); len(encoded) >= minEncoded {
					s.add(encoded, encode(p.Placeholder))
				}
			}
		}
	}
	slices.SortStableFunc(s.forms, longestFirst)
	latest.Store(s)
	return s
}

// With returns s with one more text to replace, as it is.
func (s *Set) With(p Pair) *Set {
	more := &Set{slices.Clone(s.forms), s.latest, s.generation}
	more.add(p.Secret, p.Placeholder)
	slices.SortStableFunc(more.forms, longestFirst)
	return more
}

// InBase64 returns p as it may stand within longer base64, for a Set to cover the encodings of that.
func (p Pair) InBase64() (all []Pair) {
	for offset := range 3 {
		if encode := within(base64.RawStdEncoding, offset); len(encode(p.Secret)) >= minEncoded {
			all = append(all, Pair{encode(p.Secret), encode(fit(p.Placeholder, len(p.Secret)))})
		}
	}
	return all
}

func longestFirst(a, b form) int { return len(b.find) - len(a.find) }

func (s *Set) current() []form {
	latest := s.latest.Load()
	if latest.generation == s.generation {
		return s.forms
	}
	return slices.SortedStableFunc(slices.Values(slices.Concat(s.forms, latest.forms)), longestFirst)
}

// parts returns p, and what a service that parses it takes for the token: the
// value without spaces around it, a scheme before it or a user's name.
func (p Pair) parts() []Pair {
	p.Placeholder = fit(p.Placeholder, len(p.Secret))
	all := []Pair{p}
	from, to := 0, len(strings.TrimRight(p.Secret, " \t:"))
	for _, separator := range []string{" ", ":"} {
		if from += strings.LastIndex(p.Secret[from:to], separator) + 1; to-from >= minEncoded && len(all[len(all)-1].Secret) > to-from {
			all = append(all, Pair{p.Secret[from:to], p.Placeholder[from:to]})
		}
	}
	return all
}

func (s *Set) add(find, put string) {
	if find == "" || slices.ContainsFunc(s.forms, func(f form) bool { return string(f.find) == find }) {
		return
	}
	s.forms = append(s.forms, form{[]byte(find), []byte(fit(put, len(find)))})
}

func fit(s string, n int) string { return (s + strings.Repeat("x", max(0, n-len(s))))[:n] }

func encodings() []func(string) string {
	all := []func(string) string{
		strings.ToLower, strings.ToUpper, html.EscapeString, wide,
		func(s string) string { return hex.EncodeToString([]byte(s)) },
		func(s string) string { return strings.ToUpper(hex.EncodeToString([]byte(s))) },
	}
	// JSON as most write it, and as Go, Gson and .NET do; each also with slashes as PHP has them.
	for _, pairs := range [][]string{
		{},
		{"&", `\u0026`, "<", `\u003c`, ">", `\u003e`},
		{"&", `\u0026`, "<", `\u003c`, ">", `\u003e`, "=", `\u003d`, "'", `\u0027`},
		{"&", `\u0026`, "<", `\u003C`, ">", `\u003E`, "+", `\u002B`, "'", `\u0027`},
	} {
		pairs = append(pairs, `"`, `\"`, `\`, `\\`)
		all = append(all, strings.NewReplacer(pairs...).Replace, strings.NewReplacer(append(pairs, "/", `\/`)...).Replace)
	}
	for _, escape := range []func(string) string{
		url.QueryEscape, url.PathEscape,
		func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") },
		func(s string) string { return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(s)) },
	} {
		all = append(all, escape,
			func(s string) string { return lowerEscapes(escape(s)) },
			func(s string) string { return strings.ReplaceAll(escape(s), "%", "%25") })
	}
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		all = append(all, func(s string) string { return alphabet.EncodeToString([]byte(s)) })
		for offset := range 3 {
			all = append(all, within(alphabet, offset))
		}
	}
	return all
}

// within gives, of longer base64, only the characters that a text at this offset alone decides.
func within(alphabet *base64.Encoding, offset int) func(string) string {
	return func(s string) string {
		encoded := alphabet.EncodeToString(append(make([]byte, offset), s...))
		end := (offset + len(s)) * 8 / 6
		return encoded[min((offset*8+5)/6, end):end]
	}
}

// wide is UTF-16 without its outermost byte, which for ASCII matches both byte orders.
func wide(s string) string {
	var b []byte
	for _, u := range utf16.Encode([]rune(s)) {
		b = append(b, byte(u), byte(u>>8))
	}
	return string(bytes.TrimSuffix(b, []byte{0}))
}

func lowerEscapes(s string) string {
	parts := strings.Split(s, "%")
	for i, part := range parts[1:] {
		parts[i+1] = strings.ToLower(part[:2]) + part[2:]
	}
	return strings.Join(parts, "%")
}

// replace works in place.
func (s *Set) replace(b []byte) {
	for _, f := range s.current() {
		for rest := b; ; {
			i := bytes.Index(rest, f.find)
			if i < 0 {
				break
			}
			rest = rest[i+copy(rest[i:], f.put):]
		}
	}
}

// String returns text with every form replaced.
func (s *Set) String(text string) string {
	b := []byte(text)
	s.replace(b)
	return string(b)
}
