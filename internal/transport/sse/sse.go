// Package sse reads server-sent events.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

// ErrTooLarge ends a stream with an event past the reader's limit.
var ErrTooLarge = errors.New("an event is too large")

// Event is one event that has data. The caller owns Data.
type Event struct {
	Name string
	Data []byte
}

// Reader reads one response's events.
type Reader struct {
	// LastID and Retry say where and when to resume the stream.
	LastID string
	Retry  time.Duration

	in      *bufio.Reader
	limit   int
	started bool
	afterCR bool
}

// NewReader reads events of at most limit bytes from r.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, 16<<10), limit: limit}
}

// Next returns the next event. One that the stream's end cuts short is dropped.
func (r *Reader) Next() (Event, error) {
	var e Event
	for id := r.LastID; ; {
		line, err := r.line(r.limit - len(e.Data) + len("data: "))
		if err != nil {
			return Event{}, err
		}
		if len(line) == 0 {
			if r.LastID = id; len(bytes.TrimSpace(e.Data)) > 0 {
				return e, nil
			}
			e = Event{}
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if value == nil {
				value = []byte{} // a line with no colon counts too
			}
			if e.Data == nil {
				e.Data = value
			} else {
				e.Data = append(append(e.Data, '\n'), value...)
			}
		case "event":
			e.Name = string(value)
		case "id":
			if bytes.IndexByte(value, 0) < 0 { // as the standard says: no header could carry it back
				id = string(value)
			}
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// line reads up to a CR, an LF or both, without waiting to see what follows a CR.
func (r *Reader) line(limit int) ([]byte, error) {
	var line []byte
	for {
		if _, err := r.in.Peek(1); err != nil {
			return nil, err
		}
		buf, _ := r.in.Peek(r.in.Buffered())
		skip := r.afterCR && buf[0] == '\n'
		if r.afterCR = false; skip {
			_, _ = r.in.Discard(1)
			continue
		}
		end := len(buf)
		for _, c := range []byte("\n\r") {
			if i := bytes.IndexByte(buf[:end], c); i >= 0 {
				end = i
			}
		}
		if len(line)+end > limit {
			return nil, ErrTooLarge
		}
		line = append(line, buf[:end]...)
		if end == len(buf) {
			_, _ = r.in.Discard(end)
			continue
		}
		r.afterCR = buf[end] == '\r'
		_, _ = r.in.Discard(end + 1)
		if !r.started {
			r.started, line = true, bytes.TrimPrefix(line, []byte("\xef\xbb\xbf"))
		}
		return line, nil
	}
}
