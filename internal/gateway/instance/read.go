package instance

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/consent"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/wire"
)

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
	var c *exchange.Call
	var only bool
	if m.Kind == wire.Request || !l.shared {
		c, only = l.calls.Newest(func(c *exchange.Call) bool { return fromClient(c) && mayAsk(c.Request) })
	}
	if c == nil {
		c, only = l.calls.Newest(fromClient)
	}
	if l.shared && (!only || l.ambiguous()) {
		return nil
	}
	return c
}

func fromClient(c *exchange.Call) bool { return c.Back != nil }

func (l *link) back(owner *exchange.Call) exchange.Peer {
	if owner != nil && owner.Back != nil {
		return owner.Back
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.outlet
}
