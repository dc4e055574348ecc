package sse

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func TestLineEndingsAndFields(t *testing.T) {
	const stream = "\xef\xbb\xbfdata: a\n\n: comment\n\nid: 7\nid: a\x00b\nretry: 250\ndata:\n\nevent: endpoint\ndata:b\ndata:  c\n\nid: 8\ndata: cut short\n"
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			r := NewReader(wrap(strings.NewReader(strings.ReplaceAll(stream, "\n", ending))), 100)
			var got []string
			e, err := r.Next()
			for ; err == nil; e, err = r.Next() {
				got = append(got, e.Name+"="+string(e.Data))
			}
			if !slices.Equal(got, []string{"=a", "endpoint=b\n c"}) || !errors.Is(err, io.EOF) || r.LastID != "7" || r.Retry != 250*time.Millisecond {
				t.Errorf("with %q: %q, %v, id %q, retry %v", ending, got, err, r.LastID, r.Retry)
			}
		}
	}
}

func TestLimit(t *testing.T) {
	for stream, want := range map[string]error{
		"data: 0123456789\n\n":                    nil,
		"data: 0123456789a\n\n":                   ErrTooLarge,
		strings.Repeat("data: 0123\n", 10) + "\n": ErrTooLarge,
		strings.Repeat("x", 1<<20):                ErrTooLarge,
	} {
		if _, err := NewReader(strings.NewReader(stream), 10).Next(); !errors.Is(err, want) {
			t.Errorf("%.30q: got %v, want %v", stream, err, want)
		}
	}
}
