package schema

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// cursor walks the members of an object or the items of an array, in valid JSON text.
type cursor struct {
	text []byte
	at   int
	// index counts from 0. Key is decoded, and nil in an array.
	index              int
	rawKey, key, value []byte
}

func walk(v []byte) cursor { return cursor{text: v, at: 1, index: -1} }

func (c *cursor) next() bool {
	if c.skipGap(); c.at >= len(c.text)-1 {
		return false
	}
	if c.text[0] == '{' {
		c.rawKey = c.take()
		c.key = unquote(c.rawKey)
		c.skipGap()
	}
	c.value = c.take()
	c.index++
	return true
}

func isGap(b byte) bool { return b <= ' ' || b == ',' || b == ':' }

func (c *cursor) skipGap() {
	for c.at < len(c.text) && isGap(c.text[c.at]) {
		c.at++
	}
}

func (c *cursor) take() []byte {
	t, start := c.text, c.at
	switch t[start] {
	case '"':
		c.at = endOfString(t, start)
	case '{', '[':
		for depth := 0; c.at == start || depth > 0; c.at++ {
			switch t[c.at] {
			case '"':
				c.at = endOfString(t, c.at) - 1
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			}
		}
	default:
		for !isGap(t[c.at]) && t[c.at] != '}' && t[c.at] != ']' {
			c.at++
		}
	}
	return t[start:c.at]
}

func endOfString(t []byte, start int) int {
	for at := start + 1; ; at++ {
		at += bytes.IndexByte(t[at:], '"')
		slashes := 0
		for t[at-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return at + 1
		}
	}
}

func unquote(v []byte) []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	decoded, _ := jsontext.AppendUnquote(nil, v) // what is not UTF-8 has been replaced
	return decoded
}

// identity returns the same text for all spellings of one value.
func (r *run) identity(b, v []byte) []byte {
	if !r.spend(1 + len(v)/bytesPerStep) {
		return b
	}
	switch v[0] {
	case '"':
		return appendSized(append(b, 's'), unquote(v))
	case '[':
		b = append(b, '[')
		for c := walk(v); c.next(); {
			b = r.identity(b, c.value)
		}
		return append(b, ']')
	case '{':
		var members [][]byte
		for c := walk(v); c.next() && r.spend(4); {
			members = append(members, r.identity(appendSized(nil, c.key), c.value))
		}
		slices.SortFunc(members, bytes.Compare)
		return append(append(append(b, '{'), bytes.Join(members, nil)...), '}')
	case 't', 'f', 'n':
		return append(b, v[0])
	}
	n := parseNumber(v)
	b = strconv.AppendInt(append(b, '#'), int64(n.sign), 10)
	return append(strconv.AppendInt(append(append(b, n.digits...), 'e'), n.point, 10), ';')
}

func appendSized(b, s []byte) []byte {
	return append(append(strconv.AppendInt(b, int64(len(s)), 10), ':'), s...)
}
