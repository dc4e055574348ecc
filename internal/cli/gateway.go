package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/bulkhead/bulkhead/internal/code"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway"
	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/endpoint"
	"github.com/bulkhead/bulkhead/internal/transport/listening"
	"github.com/bulkhead/bulkhead/internal/transport/remote"
	"github.com/bulkhead/bulkhead/internal/transport/stdio"
)

// servers starts servers for the commands that speak MCP to them.
type servers struct {
	// ctx ends when this process is asked to.
	ctx  context.Context
	host compartment.Host
	// stderr says where a server's stderr is shown, beside its log.
	stderr func(server string) io.Writer
	board  *status.Board
	code   *code.Shared

	logs  sync.Map // by server
	noted sync.Map // by server and note
	// last waits for the exit status of the server that was started last.
	last atomic.Pointer[func() int]
	// serving is set once a client may call.
	serving atomic.Bool
}

var (
	_ instance.Sandboxed = (*stdio.Server)(nil)
	_ instance.Sandboxed = (*code.Server)(nil)
	_ guard.Tracked      = (*stdio.Server)(nil)
	_ guard.Tracked      = (*code.Server)(nil)
	_ instance.Sandboxed = (*listening.Server)(nil)
	_ guard.Tracked      = (*listening.Server)(nil)
	_ instance.Leaver    = (*stdio.Server)(nil)
	_ instance.Holder    = (*code.Server)(nil)
)

func openServers(ctx context.Context, stderr func(server string) io.Writer) (*servers, error) {
	host, err := openHost()
	return &servers{ctx: ctx, host: host, stderr: stderr, board: status.NewBoard(), code: code.NewShared()}, err
}

func ownStderr(string) io.Writer { return os.Stderr }

func (s *servers) instanceHost() instance.Host {
	return instance.Host{Dial: s.dial, Audit: s.host.Audit, Notify: s.host.Notify, Changed: s.board.Changed, Installs: s.host.Dirs.Packages(), Pins: pin.Store{State: s.host.Dirs.State, Locked: s.lockedOffers}}
}

func (s *servers) dial(ctx context.Context, m *manifest.Manifest) (transport.Server, error) {
	if err := s.admit(m); err != nil {
		return nil, err
	}
	if m.Remote != nil {
		if _, said := s.noted.LoadOrStore([2]string{m.Name, m.Remote.Note}, true); !said && m.Remote.Note != "" {
			s.host.Notify(m.Name + ": " + m.Remote.Note)
		}
		return remote.Dial(ctx, s.host, m)
	}
	if m.Builtin != "" {
		return s.code.Start(ctx, s.host, m)
	}
	s.makeOperatorsFolders(m)
	log, _ := s.logs.LoadOrStore(m.Name, status.NewLog(s.host.Dirs.State, m.Name))
	output := tee{log.(io.Writer), s.stderr(m.Name)}
	var server interface {
		transport.Server
		Status() int
	}
	var err error
	if m.Listens != nil {
		server, err = listening.Start(ctx, s.host, m, output)
	} else {
		server, err = stdio.Start(ctx, s.host, m, output, s.ctx.Done())
	}
	if err != nil {
		return nil, s.withoutCommand(m, err)
	}
	s.last.Store(new(server.Status))
	return server, nil
}

// tee writes to each, whatever becomes of the others.
type tee []io.Writer

func (t tee) Write(p []byte) (int, error) {
	for _, w := range t {
		_, _ = w.Write(p)
	}
	return len(p), nil
}

// signalled is why a command's context ended.
type signalled struct{ syscall.Signal }

func (s signalled) Error() string { return "stopped by a signal: " + s.String() }

// Is makes SIGTERM, which is how a service is replaced, a reason to drain.
func (s signalled) Is(target error) bool {
	return target == endpoint.ErrDrain && s.Signal == syscall.SIGTERM
}

// lastWords is how long a stop may take. It is more than a server gets.
const lastWords = 10 * time.Second

// untilSignal ends the context at the first signal to stop. A second one acts at once.
func untilSignal(ctx context.Context, drain time.Duration) context.Context {
	// A write to a client that has gone then fails, and the servers are stopped in order.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		sig := <-signals
		signal.Stop(signals)
		cause := signalled{sig.(syscall.Signal)}
		cancel(cause)
		// A client that has stopped reading can hold up the last writes for ever.
		time.Sleep(drain + lastWords)
		os.Exit(128 + int(cause.Signal))
	}()
	return ctx
}

// interrupted returns the exit status for a signal, if one has ended ctx, and else err.
func interrupted(ctx context.Context, err error) error {
	if sig, ok := context.Cause(ctx).(signalled); ok { //nolint:errorlint // set above, never wrapped
		return exitStatus(128 + int(sig.Signal))
	}
	return err
}

// refuse reports why nothing will be served, to a client on stdio too.
func refuse(ctx context.Context, http *httpFlags, err error) error {
	if ctx.Err() != nil {
		return interrupted(ctx, err)
	}
	if overHTTP, _ := http.chosen(); overHTTP || term.IsTerminal(0) {
		return err
	}
	warn(err.Error())
	client := stdio.NewClient()
	defer client.Close()
	gateway.Refuse(ctx, client, err)
	return exitStatus(fault.From(err).Exit)
}

// serve answers clients until the one on stdio is done, or until a signal.
func (s *servers) serve(g *gateway.Gateway, http *httpFlags, describe func() status.Process) error {
	defer s.board.Publish(s.host.Dirs.State, func() status.Process {
		p := describe()
		p.Servers = append(g.Status(), p.Servers...)
		return p
	}, warn)()
	defer g.Close()
	s.serving.Store(true)
	if overHTTP, _ := http.chosen(); overHTTP {
		return http.serve(s.ctx, s.host.Dirs, g)
	}
	client := stdio.NewClient()
	defer client.Close()
	return g.Serve(s.ctx, client)
}
