package endpoint

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// maxBacklog bounds what waits for a client that has no stream open.
const maxBacklog = 1 << 20

// session is a legacy client, whose messages come and go on many HTTP requests.
type session struct {
	id     string
	ctx    context.Context
	cancel context.CancelFunc
	inbox  chan delivery

	// These belong to clients, under its lock.
	holders  int
	released time.Time
	expiry   *time.Timer

	mu       sync.Mutex
	ended    bool
	ready    bool // initialize has succeeded
	open     map[wire.ID]openRequest
	listener *stream
	backlog  []*wire.Message
	waiting  int // bytes in backlog
}

type delivery struct {
	message *wire.Message
	err     error
}

type openRequest struct {
	id  wire.ID
	out *stream
	// left counts the requests of the same POST that are still open.
	left *int
}

func newSession(ctx context.Context, id string) *session {
	s := &session{id: id, inbox: make(chan delivery), open: map[wire.ID]openRequest{}}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s
}

func (*session) Kind() transport.Kind { return transport.Session }

func (s *session) Receive() (*wire.Message, error) {
	select {
	case d := <-s.inbox:
		return d.message, d.err
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
}

// deliver hands d to the gateway, unless the client or the session ends first.
func (s *session) deliver(ctx context.Context, d delivery) bool {
	select {
	case s.inbox <- d:
		return true
	case <-ctx.Done():
	case <-s.ctx.Done():
	}
	return false
}

func (s *session) Send(m *wire.Message, request wire.ID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	req, open := s.open[request.Key()]
	switch {
	case m.Kind == wire.Response && open:
		s.ready = s.ready || !m.Failed()
		return req.out.push(m, s.settle(req))
	case m.Kind == wire.Response:
		return errNoStream
	case open && req.out.events:
		return req.out.push(m, false)
	case s.listener != nil:
		return s.listener.push(m, false)
	}
	// A client need not listen with GET.
	for _, req := range s.open {
		if s.ready && req.out.push(m, false) == nil {
			return nil
		}
	}
	if s.waiting > maxBacklog {
		return errNoStream
	}
	s.backlog, s.waiting = append(s.backlog, m), s.waiting+len(m.Line())+messageCost
	return nil
}

// settle forgets a request, and reports whether its POST has no other.
func (s *session) settle(req openRequest) bool {
	delete(s.open, req.id.Key())
	*req.left--
	return *req.left == 0
}

// expect sends the responses to these requests to out.
func (s *session) expect(ids []wire.ID, out *stream) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := len(ids)
	for i, id := range ids {
		if _, taken := s.open[id.Key()]; taken {
			for _, added := range ids[:i] {
				delete(s.open, added.Key())
			}
			return fmt.Errorf("the id %s belongs to a request that is still open", id)
		}
		s.open[id.Key()] = openRequest{id, out, &left}
	}
	// The server may be waiting for an answer to one of these.
	s.flushBacklog(out, wire.Request)
	if s.ended {
		s.failOpen(nil)
	}
	return nil
}

// forget drops a POST's requests. Hanging up cancels nothing in this era.
func (s *session) forget(ids []wire.ID, out *stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if s.open[id.Key()].out == out {
			delete(s.open, id.Key())
		}
	}
}

// cancelled ends the wait for a response that will never come.
func (s *session) cancelled(id wire.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if req, open := s.open[id.Key()]; open && s.settle(req) {
		req.out.close()
	}
}

// listen makes out the GET stream. The one before it may be dead unnoticed, so it gives way.
func (s *session) listen(out *stream) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener != nil {
		s.listener.close()
	}
	s.listener = out
	s.flushBacklog(out, wire.Request, wire.Notification)
	if s.ended {
		out.close()
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.listener == out {
			s.listener = nil
		}
	}
}

func (s *session) flushBacklog(out *stream, kinds ...wire.Kind) {
	s.backlog = slices.DeleteFunc(s.backlog, func(m *wire.Message) bool {
		sent := slices.Contains(kinds, m.Kind) && out.push(m, false) == nil
		if sent {
			s.waiting -= len(m.Line()) + messageCost
		}
		return sent
	})
}

func (s *session) initialized() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ready
}

func (s *session) closeStreams(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.failOpen(cause)
	if s.listener != nil {
		s.listener.close()
	}
}

func (s *session) failOpen(cause error) {
	for _, req := range s.open {
		_ = req.out.push(unanswered(req.id, cause), s.settle(req))
	}
}
