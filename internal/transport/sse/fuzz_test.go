package sse

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// byTheStandard reads a whole stream's data as the HTML standard words it, less blank events.
func byTheStandard(stream string) (events []string) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(stream, "\ufeff")), "\n")
	name, data := "", ""
	for _, line := range lines[:len(lines)-1] {
		field, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimPrefix(value, " "); {
		case line == "":
			if strings.TrimSpace(data) != "" {
				events = append(events, name+":"+strings.TrimSuffix(data, "\n"))
			}
			name, data = "", ""
		case field == "data":
			data += value + "\n"
		case field == "event":
			name = value
		}
	}
	return events
}

func FuzzReader(f *testing.F) {
	f.Add("\ufeffevent: a\r\ndata: 1\rdata:2\n\n: note\nid: 7\nretry: 5\ndata:  x\r\n\r\ndata: cut")
	f.Fuzz(func(t *testing.T, stream string) {
		const limit = 64
		for _, in := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			var got []string
			r := NewReader(in, limit)
			e, err := r.Next()
			for ; err == nil; e, err = r.Next() {
				if got = append(got, e.Name+":"+string(e.Data)); len(e.Data) > limit+2 { // a line's "data:" may lack its space
					t.Fatalf("an event of %d bytes", len(e.Data))
				}
			}
			want := byTheStandard(stream)
			if errors.Is(err, ErrTooLarge) {
				want = want[:min(len(want), len(got))]
			}
			if !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
