package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

// Reader reads messages that are framed one to a line. It skips blank lines,
// accepts CRLF, a byte order mark and a last line with no ending, and splits batches.
type Reader struct {
	in    *bufio.Reader
	batch [][]byte
	long  []byte // gathers a line that is longer than the buffer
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
		if line = trim(line); len(line) > 0 && line[0] != '[' {
			return Parse(line)
		} else if len(line) > 0 {
			if r.batch, _, err = Split(line); err != nil {
				return nil, err
			}
		}
	}
	part := r.batch[0]
	r.batch[0], r.batch = nil, r.batch[1:]
	return Parse(part)
}

// keptBuffer is the largest buffer that a Reader holds on to between lines.
const keptBuffer = 4 << 20

// line returns a slice of its own.
func (r *Reader) line() ([]byte, error) {
	long := r.long[:0]
	defer func() {
		if r.long = long; cap(long) > keptBuffer {
			r.long = nil
		}
	}()
	for {
		piece, err := r.in.ReadSlice('\n')
		switch full, size := errors.Is(err, bufio.ErrBufferFull), len(long)+len(piece); {
		case size > MaxSize+len("\r\n"):
			return nil, r.discard([][]byte{long, piece}, full)
		case full:
			if size > cap(long) {
				long = slices.Grow(long, min(size, MaxSize))
			}
			long = append(long, piece...)
		case size == 0:
			return nil, err
		case len(long) == 0:
			return append(make([]byte, 0, size+1), piece...), nil
		default:
			return bytes.Join([][]byte{long, piece}, nil), nil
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
