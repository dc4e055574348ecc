// Package sandbox runs commands that nobody has audited, from a Go program.
//
//	box, err := sandbox.New(ctx, sandbox.Manifest{})
//	defer box.Close()
//	err = box.WriteFile(ctx, "main.py", []byte("print(6 * 7)"))
//	result, err := box.Exec(ctx, sandbox.Command{Args: []string{"python3", "main.py"}, Stdout: os.Stdout})
//
// A command sees the system's programs, the sandbox's own files in [WorkDir],
// and what the manifest grants. The files last until Close; no process outlives
// the Exec that started it.
//
// No other binary is needed: the importing program is started again inside each
// sandbox, where this package takes over before main. So a command can read the
// program's binary, and other packages' init functions may run there too.
package sandbox

import (
	"context"
	"sync"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/filetree"
	"github.com/bulkhead/bulkhead/internal/runner"
	"github.com/bulkhead/bulkhead/internal/telemetry"
)

// The folders of a command.
const (
	// WorkDir holds the sandbox's own files. Commands start there.
	WorkDir = "/app/scratch"
	// CommandDir holds the Files of the command that runs.
	CommandDir = "/app/command"
)

// Sandbox is a set of files, and the terms on which commands run among them.
// Its methods are safe for concurrent use. Exec and WriteFile take turns, and
// what reads the files sees them as the last finished turn left them.
type Sandbox struct {
	pool     *runner.Pool
	keep     bool
	manifest Manifest
	release  func() error
	turn     chan struct{}
	open     context.Context
	close    context.CancelCauseFunc
	closing  sync.Once

	mu    sync.Mutex
	files *filetree.Tree
}

func init() {
	runner.Share = func(p *runner.Pool, keep bool) any { return on(p, keep) }
}

func on(p *runner.Pool, keep bool) *Sandbox {
	s := &Sandbox{pool: p, keep: keep, release: func() error { return nil }, turn: make(chan struct{}, 1), files: p.NewTree()}
	s.open, s.close = context.WithCancelCause(context.Background())
	return s
}

// New makes a sandbox, or refuses a manifest that this machine can't enforce.
// The context bounds the start only. What the sandbox is allowed and refused
// goes on the user's Bulkhead audit log.
func New(ctx context.Context, m Manifest) (*Sandbox, error) {
	m = m.clone()
	compiled, err := m.compile()
	if err != nil {
		return nil, public(err)
	}
	d, err := dirs.Find()
	if err != nil {
		return nil, public(err)
	}
	log, err := audit.Open(d.Audit())
	if err != nil {
		return nil, public(err)
	}
	host := compartment.Host{Dirs: d, Audit: log, Notify: func(string) {}}
	if m.OnNotice != nil {
		host.Notify = m.OnNotice
	}
	// The program's OTEL variables are its own. Only the machine policy's collector applies.
	copies, err := telemetry.Start(log, telemetry.Settings{Environment: func(string) string { return "" }, Notify: host.Notify})
	closeLog := func() error {
		if copies != nil {
			copies.Close()
		}
		return log.Close()
	}
	var pool *runner.Pool
	if err == nil {
		pool, err = runner.Open(ctx, host, compiled, 1)
	}
	if err != nil {
		_ = closeLog() // the refusal says more
		return nil, public(err)
	}
	s := on(pool, true)
	s.manifest = m
	s.release = func() error {
		pool.Close()
		return closeLog()
	}
	return s, nil
}

// Isolation is the kind of sandbox in use, which is never Auto.
func (s *Sandbox) Isolation() Isolation {
	return Isolation(compartment.Isolation(s.pool.Manifest()))
}

// SetNetwork replaces the network policy, for a running command too, and cuts
// the connections that it no longer allows. A URL rule for a host that had none
// opens only for the next command. After an error the old policy stays.
func (s *Sandbox) SetNetwork(n Network) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return public(runner.ErrClosed)
	}
	m := s.manifest
	m.Network = n
	compiled, err := m.compile()
	if err != nil {
		return public(err)
	}
	next := *s.pool.Manifest()
	next.Network = compiled.Network
	s.pool.SetNetwork(&next)
	return nil
}

// Close ends a running command, waits for it, and drops the files. It may be called again.
func (s *Sandbox) Close() (err error) {
	s.closing.Do(func() {
		s.close(runner.ErrClosed)
		err = s.release()
		s.turn <- struct{}{}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.files = nil
	})
	return public(err)
}

// enter waits for the turn to change the files. The caller then calls leave.
func (s *Sandbox) enter(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		err := s.usable(ctx)
		if err != nil {
			s.leave()
		}
		return err
	case <-ctx.Done():
	case <-s.open.Done():
	}
	return s.usable(ctx)
}

func (s *Sandbox) leave() { <-s.turn }

func (s *Sandbox) usable(ctx context.Context) error {
	if s.open.Err() != nil {
		return public(runner.ErrClosed)
	}
	if ctx.Err() != nil {
		return interrupted(ctx, context.Cause(ctx))
	}
	return nil
}
