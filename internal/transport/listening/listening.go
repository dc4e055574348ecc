// Package listening connects the gateway to a server that speaks HTTP inside
// its sandbox. Connections are made into the sandbox, so the host opens no port.
package listening

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/launch"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/remote"
	"github.com/bulkhead/bulkhead/internal/transport/stdio"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	// patience is how long a server may take to listen, unless limits.timeout is set.
	patience = time.Minute
	// slow is when the person is told what the start waits for.
	slow = 10 * time.Second
	// grace is a server's time to end, after a signal or after its connection has broken.
	grace = 2 * time.Second
)

// Server is a sandboxed server.
type Server struct {
	stdio.Sandbox
	running *launch.Running
	link    transport.Server
	stop    sync.Once
	// stopped is set if the server was still running when it was told to end.
	stopped atomic.Bool
}

// Start returns once the manifest's server listens. Log takes all that it prints.
func Start(ctx context.Context, host compartment.Host, m *manifest.Manifest, log io.Writer) (*Server, error) {
	host.Calls = new(inflight.Set)
	running, err := launch.Listener(ctx, host, m, log)
	if err != nil {
		return nil, err
	}
	s := &Server{Sandbox: stdio.NewSandbox(host, m, running), running: running}
	if err = s.await(ctx, m, host.Notify); err == nil {
		s.link, err = remote.Inside(ctx, host, m, running)
	}
	if err != nil {
		s.end()
		return nil, err
	}
	go func() {
		<-running.Done()
		s.link.Close() // wakes Receive
	}()
	return s, nil
}

func (s *Server) await(ctx context.Context, m *manifest.Manifest, notify func(string)) error {
	port, limit := m.ListenPort(), cmp.Or(m.Limits.Timeout, patience)
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer time.AfterFunc(slow, func() { notify(fmt.Sprintf("%s: waiting for it to listen on port %d", m.Name, port)) }).Stop()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 25*time.Millisecond) {
		if conn, err := s.running.Dial(waiting, port); err == nil {
			conn.Close()
			return nil
		}
		select {
		case <-time.After(pause):
		case <-s.running.Done():
			f := s.Ended(fmt.Sprintf(" before it listened on port %d", port))
			f.Exit = cmp.Or(f.Exit, fault.ExitFailed)
			return f
		case <-waiting.Done():
			return cmp.Or[error](ctx.Err(), fault.New(fault.ExitTimeout, "not_listening", "after %s, nothing listens on port %d in the sandbox of %s", limit, port, m.Name).
				Fix("give the url the port that the server uses, or no url if it speaks on stdio; for a slow start, raise limits.timeout (--timeout)"))
		}
	}
}

// Send implements transport.Server.
func (s *Server) Send(m *wire.Message) error {
	s.NoteRoots(m)
	return s.link.Send(m)
}

// Receive implements transport.Server.
func (s *Server) Receive() (*wire.Message, wire.ID, error) {
	m, request, err := s.link.Receive()
	if err == nil {
		s.NoteFailure(m)
		return m, request, nil
	}
	if _, invalid := errors.AsType[*wire.Invalid](err); invalid {
		return nil, request, err
	}
	// A crash breaks the connection first, and its status says more.
	select {
	case <-s.running.Done():
		if !s.stopped.Load() {
			return nil, "", s.Ended("")
		}
	case <-time.After(grace):
	}
	return nil, "", err
}

// Close implements transport.Server. It ends the session, and then the server.
func (s *Server) Close() {
	s.link.Close()
	s.end()
}

func (s *Server) end() {
	s.stop.Do(func() {
		select {
		case <-s.running.Done():
		default:
			s.stopped.Store(true)
			s.running.Stop(syscall.SIGTERM, grace)
		}
		s.running.Wait()
		s.running.Stdin.Close()
	})
}

// Status waits for the server's exit status. A signal is the only way to tell
// such a server that its client is done, so what follows from that is no failure.
func (s *Server) Status() int {
	if status := s.running.Wait().Status; !s.stopped.Load() {
		return status
	}
	return 0
}
