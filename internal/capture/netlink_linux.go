package capture

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// The netlink libraries open their own sockets, and ours come from another namespace.

type message struct {
	kind, flags uint16
	body        []byte
}

// request asks for no acknowledgement, so only errors are answered.
func request(kind, flags uint16, parts ...[]byte) message {
	return message{kind, flags, slices.Concat(parts...)}
}

func attribute(kind uint16, parts ...[]byte) []byte {
	value := slices.Concat(parts...)
	b := binary.NativeEndian.AppendUint16(nil, uint16(unix.NLA_HDRLEN+len(value)))
	b = append(binary.NativeEndian.AppendUint16(b, kind), value...)
	return append(b, make([]byte, -len(b)&3)...)
}

func native32(n uint32) []byte { return binary.NativeEndian.AppendUint32(nil, n) }

// exchange sends messages together, and returns the first error among their answers.
func exchange(socket *os.File, messages ...message) error {
	var out []byte
	for _, m := range messages {
		out = append(out, native32(uint32(unix.NLMSG_HDRLEN+len(m.body)))...)
		out = binary.NativeEndian.AppendUint16(out, m.kind)
		out = binary.NativeEndian.AppendUint16(out, m.flags|unix.NLM_F_REQUEST)
		out = append(append(out, make([]byte, 8)...), m.body...)
	}
	fd := int(socket.Fd())
	if _, err := unix.Write(fd, out); err != nil {
		return err
	}
	// The kernel has answered by the time that the write returns.
	var first error
	in := make([]byte, len(out)+4096)
	for {
		n, _, err := unix.Recvfrom(fd, in, unix.MSG_DONTWAIT)
		if errors.Is(err, unix.EAGAIN) {
			return first
		} else if err != nil {
			return err
		}
		answers, err := syscall.ParseNetlinkMessage(in[:n])
		if err != nil {
			return err
		}
		for _, answer := range answers {
			if answer.Header.Type == unix.NLMSG_ERROR && len(answer.Data) >= 4 && first == nil {
				if code := int32(binary.NativeEndian.Uint32(answer.Data)); code != 0 {
					first = unix.Errno(-code)
				}
			}
		}
	}
}
