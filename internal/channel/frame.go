// Package channel carries frames between the gateway and a guest. A frame is a
// kind and a list of byte strings, since paths and arguments need not be UTF-8.
package channel

import (
	"encoding/binary"
	"errors"
	"io"
	"strconv"
)

// Kind says what a frame means.
type Kind byte

// From the gateway, in this order.
const (
	Build  Kind = iota + 1 // the Spec
	Start                  // the number of threads for RLIMIT_NPROC, or 0; a cgroup version; the cgroup's files
	Signal                 // a signal's number
)

// From the guest, in this order. Failed may take the place of Sockets or Started.
const (
	Sockets Kind = iota + 128 // the files of capture.Open
	Started                   // whether Unix sockets are denied outright; /proc and the scratch folders
	Refused                   // a loopback address that had no listener
	Exited                    // the exit status
	Failed                    // the step, an errno, the message
)

// Frame is one message.
type Frame struct {
	Kind   Kind
	Fields []string
}

// New makes a frame.
func New(kind Kind, fields ...string) Frame { return Frame{kind, fields} }

// Field returns "" for a field that is not there.
func (f Frame) Field(i int) string {
	if i >= len(f.Fields) {
		return ""
	}
	return f.Fields[i]
}

// Int returns -1 for a field that is not a number.
func (f Frame) Int(i int) int {
	n, err := strconv.Atoi(f.Field(i))
	if err != nil {
		return -1
	}
	return n
}

const headerSize = 5

var errMalformed = errors.New("malformed frame on the guest's channel")

func (f Frame) encode() []byte {
	data := make([]byte, headerSize)
	for _, field := range f.Fields {
		data = append(binary.AppendUvarint(data, uint64(len(field))), field...)
	}
	data[0] = byte(f.Kind)
	binary.BigEndian.PutUint32(data[1:], uint32(len(data)-headerSize))
	return data
}

func decode(header []byte, r io.Reader, limit int) (Frame, error) {
	size := binary.BigEndian.Uint32(header[1:])
	if int64(size) > int64(limit) {
		return Frame{}, errMalformed
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return Frame{}, err
	}
	f := Frame{Kind: Kind(header[0])}
	for len(body) > 0 {
		length, n := binary.Uvarint(body)
		if n <= 0 || length > uint64(len(body)-n) {
			return Frame{}, errMalformed
		}
		f.Fields = append(f.Fields, string(body[n:][:length]))
		body = body[n:][length:]
	}
	return f, nil
}
