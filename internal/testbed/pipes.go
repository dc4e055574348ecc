package testbed

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"
)

// Pipes is a listener with no socket, so that a server can run on the clock of testing/synctest.
type Pipes struct {
	waiting chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

// NewPipes is called inside the test's bubble.
func NewPipes() *Pipes {
	return &Pipes{waiting: make(chan net.Conn, 1), closed: make(chan struct{})}
}

// Send connects, and writes text while the caller goes on. The connection ends with the test.
func (p *Pipes) Send(t testing.TB, text string) net.Conn {
	client, server := net.Pipe()
	t.Cleanup(func() { client.Close() })
	p.waiting <- server
	go func() { _, _ = io.WriteString(client, text) }()
	return client
}

// Accept implements net.Listener.
func (p *Pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.waiting:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (p *Pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

// Addr implements net.Listener. It is on loopback.
func (p *Pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 80} }

// Lasts wants wait to return after so many whole seconds. It is for the clock of testing/synctest alone.
func Lasts(t testing.TB, what string, want time.Duration, wait func()) {
	t.Helper()
	start := time.Now()
	if wait(); time.Since(start).Truncate(time.Second) != want {
		t.Errorf("%s lasted %v, want %v", what, time.Since(start), want)
	}
}

// Status reads an HTTP response. Any status but 200 is an error that holds it and the body.
func Status(conn net.Conn) error {
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%d %s", resp.StatusCode, body)
	}
	return err
}
