package instance

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	// shortWait is the longest back-off that a call sits out. It fails at a longer one.
	shortWait = 2 * time.Second
	// maxQueued bounds the bytes that wait for a server to start.
	maxQueued = 4 * wire.MaxSize
)

// Options say whom an instance serves.
type Options struct {
	// Client takes what the server sends outside any call.
	Client exchange.Peer
	// Shared says that the calls come from several modern clients.
	Shared bool
	// Alone says that the client has no other server, so this one's ids can be kept.
	Alone bool
	// Hello is the initialize or server/discover to open with. Without it, the
	// client's own passes through.
	Hello *wire.Message
	// Once keeps a server that has ended from being started again.
	Once bool

	// Opened, if set, runs after each handshake on Hello, before any call is sent.
	// Its peer and context last as long as that process.
	Opened func(ctx context.Context, server exchange.Peer, greeting wire.Value)
	// Failed, if set, is told when the server ends by itself or can't start.
	Failed func(error)
}

// Instance is a server as one client, or one group of modern clients, sees it:
// a Peer that outlives the server's processes.
type Instance struct {
	server *Server
	opts   Options
	ctx    context.Context
	stop   context.CancelFunc
	wake   chan struct{}
	done   chan struct{}

	// These belong to the supervising goroutine.
	hello     *wire.Message
	skipProbe bool
	launches  int

	mu       sync.Mutex
	route    *route         // set while messages can go straight through
	draining *route         // set while a process finishes its calls before a restart
	greeted  *guard.Process // the last to have had a handshake
	queue    []item
	queued   int
	wanted   bool
	closed   error
	busy     int // calls sent and not answered
	used     time.Time
	standing standing
	state    status.State
	failure  error
	failures int // in a row
	restarts int
	retryAt  time.Time
}

// route is the way to a running process.
type route struct {
	link *link
	greeting
}

// item is a call or a notification that waits for a route.
type item struct {
	call *exchange.Call
	note *wire.Message
}

// New makes an instance, which starts at its first call.
func (s *Server) New(opts Options) *Instance {
	in := &Instance{server: s, opts: opts, hello: opts.Hello, state: status.Idle, wake: make(chan struct{}, 1), done: make(chan struct{})}
	in.ctx, in.stop = context.WithCancel(context.Background())
	s.mu.Lock()
	s.instances[in] = true
	s.mu.Unlock()
	go in.supervise()
	return in
}

// Start starts the server without waiting for a call.
func (in *Instance) Start() {
	in.mu.Lock()
	in.wanted = true
	in.mu.Unlock()
	in.poke()
}

func (in *Instance) poke() {
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

// edited lets a server that was failing try its new manifest at once.
func (in *Instance) edited() {
	in.mu.Lock()
	in.failures, in.retryAt = 0, time.Time{}
	in.wanted = in.wanted || in.state == status.Failed
	in.mu.Unlock()
	in.poke()
}

// Close stops the server, and returns once it is gone.
func (in *Instance) Close() {
	in.stop()
	<-in.done
	in.server.mu.Lock()
	if delete(in.server.instances, in); len(in.server.instances) == 0 {
		in.server.guard.Close()
	}
	in.server.mu.Unlock()
	in.server.host.Changed()
}

// Running reports whether a process is up.
func (in *Instance) Running() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.state == status.Running
}

// Stateless reports whether the server is known to serve any modern client as it comes.
func (in *Instance) Stateless() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.route != nil && in.route.modern
}

// opens reports whether a request calls for a handshake.
func opens(m *wire.Message) bool { return m.Method == "initialize" || m.Modern() }

// Call sends a request, once there is a server to take it.
func (in *Instance) Call(c *exchange.Call) {
	in.mu.Lock()
	r := in.route
	if in.draining != nil && c.Request.Get("params", "requestState") != nil {
		r = in.draining
	}
	if r != nil && !r.link.gone() && !r.link.holdsBack(c) && (r.response != nil || !opens(c.Request)) {
		in.busy++
		in.mu.Unlock()
		in.dispatch(r, c)
		return
	}
	err := in.enqueue(item{call: c}, c.Request)
	in.mu.Unlock()
	if err != nil {
		c.Reply(nil, err)
		return
	}
	c.OnCancel(func(*wire.Message) {
		if in.dequeue(c) {
			c.Reply(nil, exchange.ErrCancelled)
		}
	})
}

// Notify sends a notification. A server that isn't running has no use for one.
func (in *Instance) Notify(m *wire.Message) {
	in.mu.Lock()
	r := in.route
	if r == nil && (in.wanted || len(in.queue) > 0 || in.state == status.Starting || in.state == status.Running) {
		_ = in.enqueue(item{note: m}, m) // there is nobody to tell
	}
	in.mu.Unlock()
	if r != nil {
		r.peer.Notify(m)
	}
}

// enqueue is called with the lock held.
func (in *Instance) enqueue(it item, m *wire.Message) error {
	if len(in.queue) == 0 {
		in.queued = 0
	}
	switch wait := time.Until(in.retryAt); {
	case in.closed != nil:
		return in.closed
	case wait > shortWait:
		return fmt.Errorf("%w\n  it can be started again in %s", in.failure, wait.Round(time.Second))
	case in.queued > maxQueued:
		return fault.New(fault.ExitFailed, "server_busy", "more than %d MiB are waiting for %s to start", maxQueued>>20, in.server.Name).
			Fix("wait until it has started; its log may say why it is slow")
	}
	in.route, in.queue, in.queued = nil, append(in.queue, it), in.queued+len(m.Line())
	in.poke()
	return nil
}

// dispatch sends a call that has been counted as busy.
func (in *Instance) dispatch(r *route, c *exchange.Call) {
	if c.Request.Listens() {
		in.release()
		in.listen(r, c)
		return
	}
	next := c.Via(c.Request, func(response *wire.Message, err error) {
		if err == nil && !response.Failed() {
			in.remember(c.Request)
		}
		c.Reply(response, err)
		in.release()
	})
	r.peer.Call(next)
}

func (in *Instance) release() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.busy--
	in.used = time.Now()
}

func (in *Instance) setState(state status.State) {
	in.mu.Lock()
	in.state = state
	in.mu.Unlock()
	in.server.host.Changed()
}

func (in *Instance) status() status.Server {
	in.mu.Lock()
	defer in.mu.Unlock()
	s := status.Server{State: in.state, Restarts: in.restarts}
	switch in.state {
	case status.Starting, status.Running:
		s.Instances = 1
	case status.Restarting, status.Failed:
		s.Error = in.failure.Error()
	}
	return s
}
