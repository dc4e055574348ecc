// Package mux carries many streams over a guest's standard input and output.
//
// It is libp2p's yamux rather than the original, since the peer may be hostile:
// that one bounds streams and pings, and can reset a stream as TCP can.
package mux

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/bulkhead/bulkhead/internal/channel"
)

// MaxStreams bounds the streams that one side may have opened. It is above the
// gate's own limit on connections, which is the one that gives a reason.
const MaxStreams = 1100

// Session is one end of a channel, with the streams that every channel has.
type Session struct {
	Control, DNS          *Stream
	Stdin, Stdout, Stderr *Stream

	yamux *yamux.Session
}

// Gateway opens the gateway's end. Closing pipes must interrupt their reads and writes.
func Gateway(pipes io.ReadWriteCloser) (*Session, error) {
	return begin(pipes, yamux.Client, (*Session).Open)
}

// Guest opens the guest's end.
func Guest(pipes io.ReadWriteCloser) (*Session, error) {
	return begin(pipes, yamux.Server, (*Session).Accept)
}

type side func(net.Conn, *yamux.Config, func() (yamux.MemoryManager, error)) (*yamux.Session, error)

func begin(pipes io.ReadWriteCloser, start side, next func(*Session) (*Stream, error)) (*Session, error) {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.AcceptBacklog, config.MaxIncomingStreams = MaxStreams, MaxStreams
	config.MaxStreamWindowSize = config.InitialStreamWindowSize
	// A machine may sleep and a process be stopped for any time, so silence means nothing.
	const never = 100 * 365 * 24 * time.Hour
	config.EnableKeepAlive, config.MeasureRTTInterval, config.ConnectionWriteTimeout = false, never, never
	inner, err := start(conn{pipes}, config, nil)
	if err != nil {
		return nil, err
	}
	s := &Session{yamux: inner}
	for _, stream := range []**Stream{&s.Control, &s.DNS, &s.Stdin, &s.Stdout, &s.Stderr} {
		if *stream, err = next(s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Open starts a stream.
func (s *Session) Open() (*Stream, error) {
	stream, err := s.yamux.OpenStream(context.Background())
	return &Stream{Stream: stream}, err
}

// Accept waits for the other side to start a stream.
func (s *Session) Accept() (*Stream, error) {
	stream, err := s.yamux.AcceptStream()
	return &Stream{Stream: stream}, err
}

// Ended is closed once the pipes have closed, or the peer has broken the protocol.
func (s *Session) Ended() <-chan struct{} { return s.yamux.CloseChan() }

// Stream is a net.Conn that ends as a TCP connection does.
type Stream struct {
	*yamux.Stream
	abort   atomic.Bool
	sending sync.Mutex
}

// Send writes a frame. Any goroutine may call it.
func (s *Stream) Send(f channel.Frame) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return f.Send(s)
}

// SetLinger makes Close a reset, if seconds is zero.
func (s *Stream) SetLinger(seconds int) error {
	s.abort.Store(seconds == 0)
	return nil
}

// Close lets the peer read all that was written, and fails its writes.
func (s *Stream) Close() error {
	if !s.abort.Load() {
		_ = s.CloseWrite()
	}
	return s.Reset()
}

// conn gives pipes the shape that yamux asks for.
type conn struct{ io.ReadWriteCloser }

func (conn) LocalAddr() net.Addr             { return &net.TCPAddr{} }
func (conn) RemoteAddr() net.Addr            { return &net.TCPAddr{} }
func (conn) SetDeadline(time.Time) error     { return errors.ErrUnsupported }
func (conn) SetReadDeadline(time.Time) error { return errors.ErrUnsupported }

// SetWriteDeadline accepts the deadline that never comes. It refuses a near
// one, and yamux then leaves out the farewell on which it could block.
func (conn) SetWriteDeadline(t time.Time) error {
	if !t.IsZero() && time.Until(t) < time.Hour {
		return errors.ErrUnsupported
	}
	return nil
}
