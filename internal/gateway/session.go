package gateway

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/consent"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// maxOpen bounds one client's open requests.
const maxOpen = 1 << 16

// linger is how long a client's first request is awaited, to tell it why it won't be served.
const linger = 2 * time.Second

// ErrClientGone is why a client that can no longer be written to is not served.
var ErrClientGone = fault.New(fault.ExitFailed, "client_gone", "the client has gone")

// session is the conversation with one client.
type session struct {
	client transport.Client
	caller *exchange.Caller
	// block records a tool call that goes no further.
	block func(*wire.Message, *fault.Error)
	calls *exchange.Inbox
	asks  exchange.Outbox

	// ended takes the reason why the client can't be served any more.
	ended chan error
	// told is closed once the client has been sent an answer that it will show.
	told     chan struct{}
	tellOnce sync.Once

	sending sync.RWMutex
	over    bool
}

func newSession(c transport.Client, block func(*wire.Message, *fault.Error)) *session {
	s := &session{client: c, caller: callerOf(c), block: block, calls: exchange.NewInbox(maxOpen), ended: make(chan error, 1), told: make(chan struct{})}
	if c.Kind() == transport.Stateless {
		s.asks.Close(errors.New("a modern client takes no requests"))
	}
	return s
}

// Refuse answers a client's first request with err, since clients hide stderr.
// It waits only briefly for that request.
func Refuse(ctx context.Context, c transport.Client, err error) {
	s := newSession(c, func(*wire.Message, *fault.Error) {})
	s.end(err)
	_ = s.run(ctx, exchange.Funcs{OnCall: func(c *exchange.Call) { c.Reply(nil, err) }}, func() {})
}

func (s *session) end(err error) {
	select {
	case s.ended <- err:
	default:
	}
}

// run serves the client from servers, and then calls leave to stop them.
func (s *session) run(ctx context.Context, servers exchange.Peer, leave func()) (err error) {
	reading, stop := context.WithCancelCause(context.Background())
	go func() { stop(s.read(servers)) }()
	select {
	case <-ctx.Done():
	case err = <-s.ended:
		s.farewell(ctx, reading.Done())
	case <-reading.Done():
		if err = context.Cause(reading); errors.Is(err, io.EOF) {
			err = s.finish(ctx)
		}
	}
	s.asks.Close(ErrClientGone)
	for _, c := range s.calls.Open() {
		c.Cancel("the client has gone")
	}
	leave()
	s.sending.Lock()
	defer s.sending.Unlock()
	s.over = true
	return err
}

// finish answers a client that has no more to say.
func (s *session) finish(ctx context.Context) error {
	s.asks.Close(ErrClientGone)
	for _, c := range s.calls.Open() {
		if c.Request.Listens() && s.client.Kind() != transport.Stateless {
			c.Cancel("the client has gone")
		}
	}
	select {
	case <-s.calls.Empty():
	case <-ctx.Done():
	}
	select {
	case err := <-s.ended:
		return err
	default:
		return nil
	}
}

// farewell sees that a client whose server has ended learns why.
func (s *session) farewell(ctx context.Context, silent <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, linger)
	defer cancel()
	select {
	case <-s.told:
	case <-silent:
	case <-ctx.Done():
	}
	select {
	case <-s.calls.Empty():
	case <-ctx.Done():
	}
}

func (s *session) read(servers exchange.Peer) error {
	for {
		m, err := s.client.Receive()
		if err == nil {
			s.route(m, servers)
			continue
		}
		bad, ok := errors.AsType[*wire.Invalid](err)
		if !ok {
			return err
		}
		if meant := wire.NewNotification(bad.Method, nil); guard.Covers(meant) {
			s.block(meant, fault.New(fault.ExitFailed, "malformed_call", "refused a message: %s", bad.Reason))
		}
		if bad.Kind != wire.Response || !s.asks.Finish(bad.ID, nil, errors.New("the client's answer was refused: "+bad.Reason)) {
			_ = s.send(bad.Answer(), bad.Answer().ID)
		}
	}
}

func (s *session) route(m *wire.Message, servers exchange.Peer) {
	stateless := s.client.Kind() == transport.Stateless
	switch {
	case m.Kind == wire.Response:
		s.asks.Finish(m.ID, m, nil)
	case m.Kind == wire.Request:
		c := s.calls.Accept(m, func(response *wire.Message) {
			_ = s.send(response, m.ID)
			// A client whose probe fails tries initialize next, and shows that answer.
			if m.Method != "server/discover" || !response.Failed() {
				s.tellOnce.Do(func() { close(s.told) })
			}
		})
		if c == nil {
			return
		}
		if stateless && !m.Modern() {
			c.Refuse(wire.CodeInvalidParams, "a request outside a session needs "+wire.MetaVersion+" in its _meta")
			return
		}
		if m.Method == "initialize" {
			s.caller.Elicits.Store(consent.ShowsForms(m.Get("params", "capabilities")))
		}
		c.Back, c.Verbatim, c.Caller = s.peer(m.ID), !stateless, s.caller
		servers.Call(c)
	case guard.Covers(m):
		s.block(m, fault.New(fault.ExitFailed, "malformed_call", "a tool call without an id was dropped"))
	case m.Method == "notifications/cancelled" && s.calls.Cancel(m):
	case m.Method == "notifications/progress" && s.asks.Progress(m):
	case !stateless:
		servers.Notify(m)
	}
}

func (s *session) send(m *wire.Message, request wire.ID) error {
	s.sending.RLock()
	defer s.sending.RUnlock()
	if s.over {
		return ErrClientGone
	}
	err := s.client.Send(m, request)
	if err != nil && s.client.Kind() == transport.Stdio {
		s.end(ErrClientGone)
	}
	return err
}

// peer is the client as a server sees it during one request, or outside any.
func (s *session) peer(request wire.ID) exchange.Peer { return during{s, request} }

type during struct {
	s       *session
	request wire.ID
}

func (d during) send(m *wire.Message) error {
	if d.request != "" && d.s.calls.Find(d.request) != nil {
		return d.s.send(m, d.request)
	}
	if d.s.client.Kind() == transport.Stateless {
		return ErrClientGone
	}
	return d.s.send(m, "")
}

func (d during) Notify(m *wire.Message) { _ = d.send(m) }

func (d during) Call(c *exchange.Call) { d.s.asks.Start(c, 0, d.send) }
