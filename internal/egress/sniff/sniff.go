// Package sniff passes a client's side of a tunnel on, and checks each host
// that it names: in a TLS ClientHello, or in every plain HTTP request.
//
// It holds bytes back only once it knows the protocol, and then only to the end
// of the part that names a host. So it needs no timer, no other protocol
// stalls, and no way of splitting the bytes gets a name past it.
package sniff

import (
	"errors"
	"io"
	"slices"
)

const (
	// maxHead bounds a ClientHello and the head of an HTTP request.
	maxHead  = 256 << 10
	readSize = 4 << 10
)

// ErrUnreadable is returned for TLS or HTTP in which the host can't be told for certain.
var ErrUnreadable = errors.New("it starts as TLS or HTTP, but the host that it names can't be read")

// Copy forwards from src to dst for as long as there may be hosts to check. It
// returns nil once the rest is opaque and the caller's to copy, io.EOF at the
// end of src, and check's error as it is.
func Copy(dst io.Writer, src io.Reader, check func(authority string) error) error {
	s := &stream{dst: dst, src: src, check: check}
	for mustBeHTTP := false; ; {
		if err := s.need(1, true); err != nil {
			return err
		}
		if !mustBeHTTP && s.buf[0] >= changeCipherSpec && s.buf[0] <= applicationData {
			return s.tls()
		}
		line, err := s.requestLine()
		switch {
		case err != nil:
			return err
		case line == nil && mustBeHTTP:
			return ErrUnreadable
		case line == nil:
			return s.release(len(s.buf))
		case line[0] == "PRI":
			return s.http2()
		}
		upgrades, err := s.request(line)
		if err != nil {
			return err
		}
		mustBeHTTP = !upgrades
	}
}

type stream struct {
	dst   io.Writer
	src   io.Reader
	check func(string) error
	// buf holds the message being read, of which buf[:sent] has gone on already.
	buf  []byte
	sent int
}

// need reads until buf holds n bytes. If eager, it first passes on what it has,
// since the client may be waiting for an answer to that.
func (s *stream) need(n int, eager bool) error {
	for len(s.buf) < n {
		if eager {
			if err := s.send(len(s.buf)); err != nil {
				return err
			}
		}
		s.buf = slices.Grow(s.buf, readSize)
		read, err := s.src.Read(s.buf[len(s.buf):cap(s.buf)])
		if s.buf = s.buf[:len(s.buf)+read]; read == 0 && err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) send(n int) error {
	if n <= s.sent {
		return nil
	}
	_, err := s.dst.Write(s.buf[s.sent:n])
	s.sent = n
	return err
}

// release passes on the first n bytes and forgets them.
func (s *stream) release(n int) error {
	err := s.send(n)
	s.buf, s.sent = s.buf[n:], s.sent-n
	return err
}

// pass lets the next n bytes through unread.
func (s *stream) pass(n int64) error {
	buffered := min(n, int64(len(s.buf)))
	if err := s.release(int(buffered)); err != nil || n == buffered {
		return err
	}
	_, err := io.CopyN(s.dst, s.src, n-buffered)
	return err
}
