package module

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

var (
	errShort   = errors.New("it is cut short")
	errFeature = errors.New("it uses a feature beyond WebAssembly 2.0")
)

// reader yields zeros after its first error.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.rest, r.err = nil, err
	}
}

func (r *reader) bytes(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		r.fail(errShort)
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) number() uint32 {
	n, size := binary.Uvarint(r.rest)
	switch {
	case size == 0:
		r.fail(errShort)
	case size < 0 || n > math.MaxUint32:
		r.fail(errors.New("a number is too large"))
	default:
		r.rest = r.rest[size:]
		return uint32(n)
	}
	return 0
}

func (r *reader) name() string { return string(r.bytes(r.number())) }

func (r *reader) each(most int, item func()) {
	n := r.number()
	if int64(n) > int64(most) {
		r.fail(fmt.Errorf("it has %d entries, and the limit is %d", n, most))
	}
	for ; n > 0 && r.err == nil; n-- {
		item()
	}
}

func (r *reader) limits() (least, most uint32) {
	switch r.byte() {
	case 0:
		return r.number(), math.MaxUint32
	case 1:
		return r.number(), r.number()
	}
	r.fail(errFeature)
	return 0, 0
}
