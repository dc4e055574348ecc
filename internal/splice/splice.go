// Package splice joins two connections so that they behave as one.
package splice

import (
	"io"
	"net"
	"sync"
)

// Join copies both ways until both have ended, and passes on a half-close. If
// one breaks, the other is reset. The caller closes them.
func Join(a, b net.Conn) {
	pour := func(to, from net.Conn) {
		source := &watched{Reader: from}
		_, err := io.Copy(struct{ io.Writer }{to}, source)
		switch {
		case source.failed:
			Reset(to)
			from.Close()
		case err != nil:
			// The peer has stopped reading, and its answer may still be on the way.
		default:
			CloseWrite(to)
		}
	}
	var back sync.WaitGroup
	back.Go(func() { pour(a, b) })
	pour(b, a)
	back.Wait()
}

// CloseWrite ends what is sent on a connection, or the whole of one that can't be half closed.
func CloseWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		conn.Close()
	}
}

// Reset closes a connection so that its peer sees an error, rather than an empty answer.
func Reset(conn net.Conn) {
	if tcp, ok := conn.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}

// watched tells a failed read from a failed write.
type watched struct {
	io.Reader
	failed bool
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.failed = err != nil && err != io.EOF
	return n, err
}
