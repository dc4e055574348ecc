package scrub

import (
	"bytes"
	"io"
)

// Anchor is how many of a form's first bytes decide whether the end of a write is held back.
//
// Holding back exactly what matches would let a server that controls an echo
// guess the secret byte by byte, from what arrives late. This way it can learn
// no more than these few, which in most tokens are a public prefix.
const Anchor = 4

// Writer scrubs a stream. It holds back the end of a write while that may be
// the start of a secret.
type Writer struct {
	set *Set
	w   io.Writer
	// tail is the end of the stream so far, of which tail[:sent] has been written.
	tail []byte
	sent int
}

// Writer returns a scrubber that writes to w.
func (s *Set) Writer(w io.Writer) *Writer { return &Writer{set: s, w: w} }

func (w *Writer) Write(p []byte) (int, error) {
	b := append(w.tail, p...)
	w.set.replace(b)
	keep := w.set.suspect(b)
	var err error
	if keep > w.sent {
		_, err = w.w.Write(b[w.sent:keep])
	}
	w.tail, w.sent = b[:copy(b, b[keep:])], max(0, w.sent-keep)
	return len(p), err
}

// Held is the number of bytes that are held back.
func (w *Writer) Held() int { return len(w.tail) - w.sent }

// Slight reports whether something is held back, and no more than Anchor bytes
// of a possible secret are out once it is flushed.
func (w *Writer) Slight() bool { return w.Held() > 0 && len(w.tail) <= Anchor }

// Flush writes what is held back, at the end of a message or of the stream.
// Should the rest of a secret follow, that is still replaced.
func (w *Writer) Flush() error {
	if w.Held() == 0 {
		return nil
	}
	_, err := w.w.Write(w.tail[w.sent:])
	w.sent = len(w.tail)
	return err
}

// suspect returns where the part of b starts that a form may continue.
func (s *Set) suspect(b []byte) int {
	start := len(b)
	for _, f := range s.current() {
		from := max(0, len(b)-len(f.find)+1)
		if bytes.IndexByte(f.find, '\n') < 0 {
			from += bytes.LastIndexByte(b[from:], '\n') + 1
		}
		anchor := f.find[:min(Anchor, len(f.find))]
		for i := from; i < start; i++ {
			if n := min(len(anchor), len(b)-i); b[i] == anchor[0] && bytes.Equal(b[i:i+n], anchor[:n]) {
				start = i
			}
		}
	}
	return start
}
