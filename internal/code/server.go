package code

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/runner"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wasm"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	spares = 2
	// maxOpen bounds one connection's calls, those that wait their turn included.
	maxOpen = 64
	// maxRunning bounds the sandboxes at work for all connections.
	maxRunning = 8
)

var errStopped = fault.New(fault.ExitFailed, "server_stopped", "the code tools were stopped")

// Shared holds the bounds on all connections of a process together.
type Shared struct {
	running    chan struct{}
	workspaces atomic.Int32
	warned     sync.Once
}

// NewShared starts nothing.
func NewShared() *Shared { return &Shared{running: make(chan struct{}, maxRunning)} }

// Server implements transport.Server, for either era.
type Server struct {
	shared     *Shared
	pool       *runner.Pool // nil under isolation: wasm
	modules    *wasm.Pool
	workspaces workspaces
	tools      []*tool
	inFlight   inflight.Set

	ctx     context.Context
	stop    context.CancelFunc
	inbox   *exchange.Inbox
	answers chan *wire.Message

	mu    sync.Mutex
	calls sync.WaitGroup
}

// Start refuses a manifest that can't be enforced here. The context bounds the start only.
func (shared *Shared) Start(ctx context.Context, host compartment.Host, m *manifest.Manifest) (*Server, error) {
	if err := compartment.Enforceable(m); err != nil {
		return nil, err
	}
	s := &Server{shared: shared, tools: tools(m), inbox: exchange.NewInbox(maxOpen), answers: make(chan *wire.Message)}
	host.Calls = &s.inFlight
	if m.Isolation != manifest.WASM {
		if notice := oldRunscNotice(m); notice != "" {
			shared.warned.Do(func() { host.Notify(m.Name + ": " + notice) })
		}
		var err error
		if s.pool, err = runner.Open(ctx, host, Profile(m), spares); err != nil {
			return nil, chosenForYou(m, err)
		}
	}
	s.modules = wasm.NewPool(host, m.Name)
	s.workspaces = workspaces{pool: s.pool, total: &shared.workspaces, open: map[key]*workspace{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// chosenForYou says why a refusal speaks of an isolation that nobody named.
func chosenForYou(m *manifest.Manifest, err error) error {
	if f := fault.From(err); f.Exit == fault.ExitNoSandbox && Profile(m).Isolation != m.Isolation {
		return f.Within("under gVisor, which code gets since runsc is installed (--isolation native chooses otherwise)")
	}
	return err
}

// Send implements transport.Server.
func (s *Server) Send(m *wire.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ctx.Err() != nil:
		return errStopped
	case m.Method == "notifications/cancelled":
		s.inbox.Cancel(m)
	case m.Kind == wire.Request:
		// The sender may be the goroutine that receives, so no answer is waited for.
		if c := s.inbox.Accept(m, func(answer *wire.Message) { go s.deliver(answer) }); c != nil {
			s.calls.Go(func() { s.handle(c) })
		}
	}
	return nil
}

func (s *Server) deliver(answer *wire.Message) {
	select {
	case s.answers <- answer:
	case <-s.ctx.Done():
	}
}

// Receive implements transport.Server.
func (s *Server) Receive() (*wire.Message, wire.ID, error) {
	select {
	case m := <-s.answers:
		return m, "", nil
	case <-s.ctx.Done():
		return nil, "", errStopped
	}
}

// Close implements transport.Server.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	if s.pool != nil {
		s.pool.Close()
	}
	s.modules.Close()
	s.calls.Wait()
	s.workspaces.close()
}

// Update implements instance.Sandboxed.
func (s *Server) Update(m *manifest.Manifest) (restart bool) {
	if s.pool != nil {
		next := *s.pool.Manifest()
		next.Network, next.Tools = m.Network, m.Tools
		s.pool.SetNetwork(&next)
	}
	return false
}

// Calls is where the guard enters the calls. All the sandboxes of this connection follow them.
func (s *Server) Calls() *inflight.Set { return &s.inFlight }

// Watch implements instance.Sandboxed. Each result names what was blocked for that call alone.
func (s *Server) Watch() (blocked func() []string) { return func() []string { return nil } }

// Holding reports whether there are workspaces, which stopping the server would lose.
func (s *Server) Holding() bool { return s.workspaces.any() }

func (s *Server) handle(c *exchange.Call) {
	m := c.Request
	if m.Modern() {
		if !bridge.Admit(c) {
			return
		}
		c = bridge.Modernized(c, bridge.Self())
	}
	self := bridge.Identity{Info: bridge.Self(), Capabilities: wire.Object(wire.Field("tools", wire.Object()))}
	switch {
	case m.Method == "initialize":
		c.Answer(self.InitializeResult(m))
	case m.Method == "server/discover" && m.Modern():
		c.Answer(self.DiscoverResult())
	case m.Method == "ping":
		c.Answer(wire.Object())
	case m.Method == "tools/list":
		c.Answer(wire.Object(wire.Field("tools", encode(s.tools))))
	case m.Method == "tools/call":
		s.call(c)
	default:
		c.Unknown()
	}
}

func (s *Server) call(c *exchange.Call) {
	name := c.Request.Get("params", "name").Text()
	for _, t := range s.tools {
		if t.Name != name {
			continue
		}
		ctx, cancel := context.WithCancel(s.ctx)
		defer cancel()
		c.OnCancel(func(*wire.Message) { cancel() })
		args, err := t.check(c.Request.Get("params", "arguments").Or(wire.Object()))
		if err != nil {
			c.Answer(answer(nil, err))
			return
		}
		// Modern requests have no session, so clients that share a token are told apart by name.
		args.client = c.Request.Meta(wire.MetaClientInfo).Get("name").Text()
		c.Answer(answer(t.run(s, ctx, args)))
		return
	}
	c.Refuse(wire.CodeInvalidParams, fmt.Sprintf("Unknown tool: %q", text.Cut(name, 100)))
}

// inTurn waits until fewer than maxRunning sandboxes are at work.
func (s *Server) inTurn(ctx context.Context, work func() error) error {
	select {
	case s.shared.running <- struct{}{}:
		defer func() { <-s.shared.running }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
