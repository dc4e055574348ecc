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
	Noted                  // the id of a Refused that is on record
)

// From the guest, in this order. Failed may take the place of Sockets or Started.
const (
	Sockets Kind = iota + 128 // the files of capture.Open
	Started                   // whether Unix sockets are denied outright; /proc and the scratch folders
	Refused                   // a loopback address that had no listener; an id
	Exited                    // the exit status
	Failed                    // the step, an errno, the message
)

// Only on a channel over standard streams, where Start has the fields of Launch.
const (
	Listen    Kind = iota + 64  // from the gateway: addresses to listen on, while there is room
	HostPorts                   // from the gateway: the addresses that lead to the host, in place of the last
	Datagram                    // either way: the client's address, a DNS message
	Ready     Kind = iota + 192 // from the guest: Facts
	Listening                   // from the guest, in answer to Listen and HostPorts: an address that the server has taken
	Connect                     // from the guest, first on a stream of its own: the address that was dialled
	Hit                         // from the guest: a limit that was met
)

// For a connection into the sandbox. Over standard streams they open a stream of its own, and have no id.
const (
	Dial    Kind = 32  // from the gateway: a port, an id
	Dialled Kind = 160 // from the guest: the id; the socket, if anything listens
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

// Send writes the frame in one piece.
func (f Frame) Send(w io.Writer) error {
	_, err := w.Write(f.encode())
	return err
}

// Read reads a frame of at most limit bytes.
func Read(r io.Reader, limit int) (Frame, error) {
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(r, header); err != nil {
		return Frame{}, err
	}
	return decode(header, r, limit)
}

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
