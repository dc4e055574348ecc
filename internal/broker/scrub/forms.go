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
	"unicode/utf16"
)

// minEncoded keeps the encodings of a very short secret from matching by chance.
const minEncoded = 8

// Pair is a secret and what stands in for it.
type Pair struct{ Secret, Placeholder string }

type form struct{ find, put []byte }

// Set holds the forms of some secrets. It never changes.
type Set struct {
	forms []form // longest first
}

// New returns the set for these secrets, in all the encodings that are known.
func New(pairs ...Pair) *Set {
	s := &Set{}
	for _, p := range pairs {
		s.add(p.Secret, p.Placeholder)
		for _, encode := range encodings() {
			if encoded := encode(p.Secret); len(encoded) >= minEncoded {
				s.add(encoded, encode(fit(p.Placeholder, len(p.Secret))))
			}
		}
	}
	return s
}

// With returns s with one more text to replace, as it is.
func (s *Set) With(p Pair) *Set {
	more := &Set{forms: slices.Clone(s.forms)}
	more.add(p.Secret, p.Placeholder)
	return more
}

func (s *Set) add(find, put string) {
	if find == "" || slices.ContainsFunc(s.forms, func(f form) bool { return string(f.find) == find }) {
		return
	}
	s.forms = append(s.forms, form{[]byte(find), []byte(fit(put, len(find)))})
	slices.SortStableFunc(s.forms, func(a, b form) int { return len(b.find) - len(a.find) })
}

func fit(s string, n int) string { return (s + strings.Repeat("x", max(0, n-len(s))))[:n] }

func encodings() []func(string) string {
	all := []func(string) string{
		strings.ToLower, strings.ToUpper, html.EscapeString, wide,
		func(s string) string { return hex.EncodeToString([]byte(s)) },
		func(s string) string { return strings.ToUpper(hex.EncodeToString([]byte(s))) },
	}
	// JSON as most write it, and as Go, Gson, PHP and .NET do.
	for _, pairs := range [][]string{
		{},
		{"&", `\u0026`, "<", `\u003c`, ">", `\u003e`},
		{"&", `\u0026`, "<", `\u003c`, ">", `\u003e`, "=", `\u003d`, "'", `\u0027`},
		{"/", `\/`},
		{"&", `\u0026`, "<", `\u003C`, ">", `\u003E`, "+", `\u002B`, "'", `\u0027`},
	} {
		all = append(all, strings.NewReplacer(append(pairs, `"`, `\"`, `\`, `\\`)...).Replace)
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
			// Within longer base64, only the characters that the secret alone decides.
			all = append(all, func(s string) string {
				encoded := alphabet.EncodeToString(append(make([]byte, offset), s...))
				end := (offset + len(s)) * 8 / 6
				return encoded[min((offset*8+5)/6, end):end]
			})
		}
	}
	return all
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
	for _, f := range s.forms {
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
