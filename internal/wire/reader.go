package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// Reader reads messages that are framed one to a line. It skips blank lines,
// accepts CRLF, a byte order mark and a last line with no ending, and splits batches.
type Reader struct {
	in    *bufio.Reader
	batch [][]byte
}

// NewReader reads from r.
func NewReader(r io.Reader) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, 64<<10)}
}

// Read returns the next message. After an *Invalid, reading goes on with the
// next line; any other error is the stream's, and final.
func (r *Reader) Read() (*Message, error) {
	for len(r.batch) == 0 {
		line, err := r.line()
		if err != nil {
			return nil, err
		}
		if line = trim(line); len(line) > 0 {
			if r.batch, _, err = Split(line); err != nil {
				return nil, err
			}
		}
	}
	part := r.batch[0]
	r.batch[0], r.batch = nil, r.batch[1:]
	return Parse(part)
}

func (r *Reader) line() ([]byte, error) {
	var pieces [][]byte
	for size := 0; ; {
		piece, err := r.in.ReadSlice('\n')
		size += len(piece)
		switch full := errors.Is(err, bufio.ErrBufferFull); {
		case size > MaxSize+len("\r\n"):
			return nil, r.discard(append(pieces, piece), full)
		case full:
			pieces = append(pieces, bytes.Clone(piece))
		case size == 0:
			return nil, err
		default:
			return bytes.Join(append(pieces, piece), nil), nil
		}
	}
}

// discard reads past a line that is too long, looking only for its id.
func (r *Reader) discard(pieces [][]byte, more bool) error {
	var s skimmer
	for _, piece := range pieces {
		s.feed(piece)
	}
	for more {
		piece, err := r.in.ReadSlice('\n')
		s.feed(piece)
		more = errors.Is(err, bufio.ErrBufferFull)
	}
	return s.invalid(errTooLarge)
}
