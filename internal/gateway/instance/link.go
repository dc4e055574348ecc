package instance

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// maxAsks bounds a server's open requests to its client.
const maxAsks = 1024

// leastStartPatience keeps a short time-out for calls from failing a slow start.
const leastStartPatience = 10 * time.Second

var errStopped = fault.New(fault.ExitFailed, "server_stopped", "the server was stopped")

// link is the connection to one process. It finds the owner of each message from there.
type link struct {
	server  *Server
	conn    transport.Server
	pins    *pin.Pins
	timeout time.Duration
	// shared says that calls come from several clients.
	shared bool
	// verbatim says that no other server's ids meet this one's at the client.
	verbatim bool

	// ctx ends with the connection, and has the reason as its cause.
	ctx  context.Context
	end  context.CancelCauseFunc
	done chan struct{} // closed once all open calls have failed too

	calls exchange.Outbox
	asks  *exchange.Inbox
	// changes counts the times that the server has said that its tools or prompts have changed.
	changes atomic.Int64
	// edited is closed at the first edit that the process has not taken up.
	edited atomic.Pointer[<-chan struct{}]

	mu       sync.Mutex
	outlet   exchange.Peer // takes what belongs to no call
	stopping bool
	// bridged says that a legacy server has modern clients, so its tasks are the bridge's.
	bridged bool
	// abandoned is until when the server may still be working on a cancelled call.
	abandoned time.Time
}

func newLink(s *Server, process *started, outlet exchange.Peer, shared, verbatim bool) *link {
	l := &link{
		server: s, conn: process.Server, pins: process.pins, timeout: process.manifest.Limits.CallTimeout(), shared: shared, verbatim: verbatim,
		done: make(chan struct{}), asks: exchange.NewInbox(maxAsks), outlet: outlet,
	}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	go l.read()
	return l
}

// Call sends a request to the server.
func (l *link) Call(c *exchange.Call) {
	patience := l.timeout
	switch c.Request.Method {
	case "subscriptions/listen":
		patience = 0
	case "tasks/result":
		l.mu.Lock()
		if !l.bridged { // else it stands for a tool call
			patience = 0
		}
		l.mu.Unlock()
	case "initialize", "server/discover":
		patience = max(patience, leastStartPatience)
	}
	if l.shared && echoes(c.Request) && !c.Cancelled() {
		caller := c
		c = c.Via(c.Request, func(response *wire.Message, err error) {
			if err != nil {
				l.mu.Lock()
				l.abandoned = time.Now().Add(l.timeout)
				l.mu.Unlock()
			}
			caller.Reply(response, err)
		})
	}
	l.calls.Start(c, patience, l.conn.Send)
}

// echoes reports whether a request can cause questions or log messages, which name no call.
func echoes(request *wire.Message) bool {
	if request.Modern() {
		return request.Meta(wire.MetaLogLevel).Present() && !request.Listens()
	}
	return mayAsk(request)
}

// mayAsk includes the wait for a legacy task, during which its questions come.
func mayAsk(request *wire.Message) bool { return request.MayAsk() || request.Method == "tasks/result" }

// Notify sends a notification to the server. There is nobody to tell if that fails.
func (l *link) Notify(m *wire.Message) { _ = l.conn.Send(m) }

func (l *link) bridgeTo(outlet exchange.Peer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outlet, l.bridged = outlet, true
}

// gone reports whether a new call must wait for the next process.
func (l *link) gone() bool {
	leaver, ok := l.conn.(Leaver)
	return l.ctx.Err() != nil || ok && leaver.Leaving()
}

// close stops the server, and returns once it is gone.
func (l *link) close() {
	l.mu.Lock()
	l.stopping = true
	l.mu.Unlock()
	l.conn.Close()
	<-l.done
}
