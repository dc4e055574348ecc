package stdio

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/launch"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/quick"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// CodeExited is the code of the error with which a server's connection ends.
// Its exit status is the server's.
const CodeExited = "server_exited"

const (
	// grace is a server's time to end after its input has closed, and again after a signal.
	grace = 2 * time.Second
	// lastLines is how much of its stderr a dead server's error holds.
	lastLines = 10
)

// Server is a sandboxed server.
type Server struct {
	Sandbox
	log     io.Writer
	hurry   <-chan struct{}
	in      *wire.Reader
	inWidth width
	out     writer
	stop    sync.Once
	leaving atomic.Bool
}

// Start starts the manifest's server. Log takes its stderr, and whatever on its
// stdout is no message. Once hurry is closed, Close signals the server at once.
func Start(ctx context.Context, host compartment.Host, m *manifest.Manifest, log io.Writer, hurry <-chan struct{}) (*Server, error) {
	host.Calls = new(inflight.Set)
	running, err := launch.Server(ctx, host, m, log)
	if err != nil {
		return nil, err
	}
	s := &Server{Sandbox: NewSandbox(host, m, running), log: log, hurry: hurry, out: writer{pipe: running.Stdin}}
	s.in = wire.NewReader(&output{running: running, live: quick.Reader(running.Stdout)})
	go func() {
		<-running.Done()
		_ = running.Stdout.SetReadDeadline(time.Now()) // wakes output.Read
	}()
	return s, nil
}

// Send implements transport.Server.
func (s *Server) Send(m *wire.Message) error {
	s.NoteRoots(m)
	return s.out.write(m.Line())
}

// Receive implements transport.Server.
func (s *Server) Receive() (*wire.Message, wire.ID, error) {
	m, err := s.in.Read()
	if err == nil {
		s.inWidth.fit(s.running.Stdout, len(m.Line()))
		s.NoteFailure(m)
		return m, "", nil
	}
	if bad, ok := errors.AsType[*wire.Invalid](err); ok {
		// A line that was cut is not shown: the cut could hide a secret from the mask.
		line := "refused a line on stdout: " + text.Line(bad.Reason)
		if bad.Kind == 0 && len(bad.Start) < wire.MaxStart {
			line = "on stdout: " + text.Line(s.running.Mask(bad.Start))
		}
		_, _ = io.WriteString(s.log, line+"\n")
		return nil, "", bad
	}
	s.leaving.Store(true)
	s.Close()
	s.running.Stdout.Close()
	return nil, "", s.Ended("")
}

// Leaving reports whether the server's output has ended. Receive then waits for its sandbox to go.
func (s *Server) Leaving() bool { return s.leaving.Load() }

// Close implements transport.Server, in the order that the protocol asks for:
// the end of its input, a signal, a kill.
func (s *Server) Close() {
	s.stop.Do(func() {
		s.out.close()
		select {
		case <-s.running.Done():
		case <-s.hurry:
			s.running.Stop(syscall.SIGTERM, grace)
		case <-time.After(grace):
			s.running.Stop(syscall.SIGTERM, grace)
		}
		s.running.Wait()
		s.running.Stdin.Close()
	})
}

// Status waits for the server's exit status.
func (s *Server) Status() int { return s.running.Wait().Status }

// output is a server's stdout. It ends with the server, even if a process that
// escaped an unconfined one holds the pipe open.
type output struct {
	running *launch.Running
	live    io.Reader
	ended   bool
	left    int // what the pipe could still have held when the server ended
}

func (o *output) Read(p []byte) (int, error) {
	if !o.ended {
		n, err := o.live.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		o.ended, o.left = true, 16<<20
	}
	if o.left <= 0 {
		return 0, io.EOF
	}
	_ = o.running.Stdout.SetReadDeadline(time.Now().Add(time.Second))
	n, err := o.running.Stdout.Read(p)
	o.left -= max(n, 64<<10)
	return n, err
}
