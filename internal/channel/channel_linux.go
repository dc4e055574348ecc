package channel

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// maxFiles is the most descriptors that one frame carries.
const maxFiles = 16

// Conn is one end of a channel. Any goroutine may send, and one may receive.
type Conn struct {
	file    *os.File
	sending sync.Mutex
}

// Pair returns the gateway's end, and the file to give the guest.
func Pair() (*Conn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return Open(fds[0]), os.NewFile(uintptr(fds[1]), "channel"), nil
}

// Open takes ownership of a socket.
func Open(fd int) *Conn {
	_ = unix.SetNonblock(fd, true) // a bad descriptor shows at first use
	return &Conn{file: os.NewFile(uintptr(fd), "channel")}
}

// Close also interrupts a Receive.
func (c *Conn) Close() error { return c.file.Close() }

// Send writes a frame, with copies of the given descriptors.
func (c *Conn) Send(f Frame, fds ...int) error {
	data := f.encode()
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	raw, err := c.file.SyscallConn()
	if err != nil {
		return err
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	var n int
	waitErr := raw.Write(func(fd uintptr) bool {
		n, err = unix.SendmsgN(int(fd), data, rights, nil, unix.MSG_NOSIGNAL)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = errors.Join(waitErr, err); err == nil && n < len(data) {
		_, err = c.file.Write(data[n:])
	}
	return err
}

// Receive reads a frame of at most limit bytes. The caller closes the files.
func (c *Conn) Receive(limit int) (Frame, Files, error) {
	raw, err := c.file.SyscallConn()
	if err != nil {
		return Frame{}, nil, err
	}
	header, control := make([]byte, headerSize), make([]byte, unix.CmsgSpace(4*maxFiles))
	var n, controlLen int
	waitErr := raw.Read(func(fd uintptr) bool {
		n, controlLen, _, _, err = unix.Recvmsg(int(fd), header, control, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = errors.Join(waitErr, err); err != nil {
		return Frame{}, nil, err
	}
	files := parseFiles(control[:controlLen])
	var f Frame
	if _, err = io.ReadFull(c.file, header[n:]); err == nil {
		f, err = decode(header, c.file, limit)
	}
	if err != nil {
		files.Close()
		return Frame{}, nil, err
	}
	return f, files, nil
}

// Files are the descriptors that came with a frame.
type Files []*os.File

// Close closes them all.
func (files Files) Close() {
	for _, f := range files {
		f.Close()
	}
}

func parseFiles(control []byte) (files Files) {
	messages, _ := unix.ParseSocketControlMessage(control)
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "passed"))
		}
	}
	return files
}
