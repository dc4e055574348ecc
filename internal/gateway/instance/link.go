package instance

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/consent"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/guard"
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

func (l *link) read() {
	defer close(l.done)
	for {
		m, request, err := l.conn.Receive()
		if err == nil {
			guard.NoteTask(l.conn, m)
			l.route(consent.Label(l.server.Name, m), request)
			continue
		}
		if bad, ok := errors.AsType[*wire.Invalid](err); ok {
			l.refuse(bad)
			continue
		}
		l.mu.Lock()
		if l.stopping {
			err = errStopped
		}
		l.mu.Unlock()
		l.end(err)
		err = context.Cause(l.ctx)
		for _, c := range l.asks.Open() {
			c.Cancel("the server has gone")
		}
		l.calls.Close(err)
		return
	}
}

// refuse tells whoever waits on a message that can't be passed on.
func (l *link) refuse(bad *wire.Invalid) {
	switch {
	case bad.Kind == wire.Request:
		l.Notify(bad.Answer())
	case bad.Kind == wire.Response, bad.Kind == 0 && strings.Contains(bad.Start, `"jsonrpc"`):
		l.calls.Finish(bad.ID, nil, fault.New(fault.ExitFailed, "invalid_response", "the answer of %s was refused: %s", l.server.Name, bad.Reason))
	}
}

func (l *link) route(m *wire.Message, request wire.ID) {
	if m.Method == "notifications/tools/list_changed" || m.Method == "notifications/prompts/list_changed" {
		l.changes.Add(1)
	}
	switch {
	case m.Kind == wire.Response:
		l.calls.Finish(m.ID, m, nil)
	case m.Kind == wire.Request:
		l.ask(m, request)
	case m.Method == "notifications/progress" && l.calls.Progress(m):
	case m.Method == "notifications/cancelled" && (l.asks.Cancel(m) || l.endSubscription(m)):
	case m.Meta(wire.MetaSubscription) != nil:
		if c := l.calls.Find(m.Meta(wire.MetaSubscription).ID()); c != nil && c.Request.Listens() {
			c.Back.Notify(m.With(wire.Value(c.Request.ID), "params", "_meta", wire.MetaSubscription))
		}
	case m.Method == "notifications/message":
		owner := l.owner(m, request)
		if owner != nil && l.shared && owner.Request.Modern() && !bridge.WantsLog(owner.Request, m) {
			return
		}
		l.back(owner).Notify(m)
	case m.Method == "notifications/progress", m.Method == "notifications/cancelled":
		l.back(nil).Notify(m)
	default:
		l.back(l.calls.Find(request)).Notify(m)
	}
}

// endSubscription takes a modern server's way of closing one.
func (l *link) endSubscription(note *wire.Message) bool {
	id := note.Get("params", "requestId").ID()
	if c := l.calls.Find(id); c == nil || !c.Request.Listens() {
		return false
	}
	result := wire.Object(wire.Field("resultType", wire.String("complete"))).With(wire.Value(id), "_meta", wire.MetaSubscription)
	return l.calls.Finish(id, wire.NewResult(id, result), nil)
}

func (l *link) ask(m *wire.Message, request wire.ID) {
	owner := l.owner(m, request)
	if m.Method != "ping" && l.calls.Find(request) == nil && l.ambiguous() {
		l.end(fault.New(fault.ExitFailed, "ambiguous_request", "%s was restarted: it asked for input, and may have meant a call that another client had cancelled", l.server.Name).
			Fix("make the call again"))
		return
	}
	c := l.asks.Accept(m, func(answer *wire.Message) {
		if m.Method != "ping" {
			l.calls.Extend(owner) // the wait was the person's
		}
		l.Notify(answer)
	})
	if c != nil {
		c.Back, c.Verbatim = l, l.verbatim
		l.back(owner).Call(c)
	}
}

// ambiguous reports whether a message that names no call could be for one that is no longer open.
func (l *link) ambiguous() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Before(l.abandoned)
}

// owner finds the call that a server's request or log message belongs to. On
// stdio they name none. For one client, the likeliest call will do; among
// several clients, only the sole candidate.
func (l *link) owner(m *wire.Message, request wire.ID) *exchange.Call {
	if c := l.calls.Find(request); c != nil {
		return c
	}
	open := slices.DeleteFunc(l.calls.Open(), func(c *exchange.Call) bool { return c.Back == nil })
	asking := slices.DeleteFunc(slices.Clone(open), func(c *exchange.Call) bool { return !mayAsk(c.Request) })
	if len(asking) > 0 && (m.Kind == wire.Request || !l.shared) {
		open = asking
	}
	if len(open) == 0 || l.shared && (len(open) > 1 || l.ambiguous()) {
		return nil
	}
	return open[len(open)-1]
}

func (l *link) back(owner *exchange.Call) exchange.Peer {
	if owner != nil && owner.Back != nil {
		return owner.Back
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.outlet
}
