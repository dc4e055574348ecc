package wire

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sort"
)

// A large message is mostly a few long strings, such as a file or an image, which the decoder
// would read a byte at a time. They are checked here, and it is given the message with them emptied.
//
// That accepts nothing more: if the shorter text is JSON, each cut lay between the quotes of a value.

const (
	// longMessage and longString are the lengths from which cutting is worth its cost.
	longMessage, longString = 16 << 10, 256
	// The decoder is the faster where quotes and escapes come more often than one in stride
	// bytes. The search ends once it has met patience of them beyond that rate.
	stride, patience = 16, 256
)

// cut is the content of one string, and the bytes that it and those before it take out.
type cut struct{ from, to, removed int }

// indexAbridged has the same outcome as index, which also words each refusal.
func (m *Message) indexAbridged() error {
	if len(m.line) >= longMessage {
		cuts := findCuts(m.line, longString)
		if worthACopy := removedBy(cuts) >= len(m.line)/2; worthACopy && m.indexWithout(cuts) == nil {
			return nil
		}
	}
	return m.index()
}

func removedBy(cuts []cut) int {
	if len(cuts) == 0 {
		return 0
	}
	return cuts[len(cuts)-1].removed
}

func (m *Message) indexWithout(cuts []cut) error {
	whole, at := m.line, 0
	m.line = make([]byte, 0, len(whole)-removedBy(cuts))
	for _, c := range cuts {
		m.line, at = append(m.line, whole[at:c.from]...), c.to
	}
	m.line = append(m.line, whole[at:]...)
	err := m.index()
	m.line = whole
	for i, f := range m.fields {
		m.fields[i].start, m.fields[i].end = placeInWhole(cuts, f.start), placeInWhole(cuts, f.end)
	}
	return err
}

func placeInWhole(cuts []cut, offset int) int {
	before := sort.Search(len(cuts), func(i int) bool { return cuts[i].to-cuts[i].removed > offset })
	return offset + removedBy(cuts[:before])
}

// search looks for long strings, for as long as that is faster than the decoder.
type search struct {
	text []byte
	debt int // in bytes
}

// pays notes a run of plain bytes that ends at a quote or an escape.
func (s *search) pays(run int) bool {
	s.debt = max(0, s.debt+stride-run)
	return s.debt <= stride*patience
}

// findCuts leaves keys whole, and stops at a faulty string, which the decoder then finds.
func findCuts(text []byte, least int) (cuts []cut) {
	s := search{text: text}
	for at := 0; at < longMessage+2*removedBy(cuts); { // further on, most of it is short strings
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 || !s.pays(quote) {
			return cuts
		}
		from := at + quote + 1
		to, ok := s.closingQuote(from)
		if !ok {
			return cuts
		}
		if at = to + 1; to-from >= least && !bytes.HasPrefix(bytes.TrimLeft(text[at:], " \t\r\n"), []byte(":")) {
			cuts = append(cuts, cut{from, to, removedBy(cuts) + to - from})
		}
	}
	return cuts
}

// closingQuote checks the content of a string. As in the decoder, it need not be UTF-8.
func (s *search) closingQuote(at int) (end int, ok bool) {
	for {
		switch end = skipPlain(s.text, at); {
		case end == len(s.text) || s.text[end] < ' ' || !s.pays(end-at):
			return 0, false
		case s.text[end] == '"':
			return end, true
		}
		length := escapeLength(s.text[end+1:])
		if length == 0 {
			return 0, false
		}
		at = end + 1 + length
	}
}

// escapeLength measures what follows a backslash, and is 0 if that is no escape.
func escapeLength(rest []byte) int {
	if len(rest) == 0 {
		return 0
	}
	switch rest[0] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return 1
	case 'u':
		if len(rest) > 4 && isHex(rest[1]) && isHex(rest[2]) && isHex(rest[3]) && isHex(rest[4]) {
			return 5
		}
	}
	return 0
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

// skipPlain finds the next quote, backslash or control character, eight bytes at a time.
func skipPlain(text []byte, at int) int {
	const each = 0x0101010101010101
	for rest := text[at:]; len(rest) >= 8; rest, at = rest[8:], at+8 {
		// The first byte to borrow in a subtraction is the first that is sought.
		w := binary.LittleEndian.Uint64(rest)
		if found := ((w - each*' ') | ((w ^ each*'"') - each) | ((w ^ each*'\\') - each)) &^ w & (each * 0x80); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}
