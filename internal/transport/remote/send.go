package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// acceptTimeout is how long a server may take to accept what needs no answer.
const acceptTimeout = 10 * time.Second

// outgoing is a message on its way.
type outgoing struct {
	*wire.Message
	// sent is closed, by release, once the next message may follow.
	sent    chan struct{}
	release func()
}

func newOutgoing(m *wire.Message) *outgoing {
	sent := make(chan struct{})
	return &outgoing{m, sent, sync.OnceFunc(func() { close(sent) })}
}

// sendInOrder starts each POST once the one before it is out. Requests then wait
// for their responses side by side.
func (c *conn) sendInOrder() {
	for {
		var out *outgoing
		select {
		case out = <-c.outbox:
		case <-c.ctx.Done():
			return
		}
		switch {
		case out.Message == nil:
			out.release()
		case out.Kind != wire.Request:
			c.tell(out.Message)
		default:
			ctx, cancel := context.WithCancel(c.ctx)
			c.mu.Lock()
			c.calls[out.ID.Key()] = cancel
			c.mu.Unlock()
			c.running.Go(func() {
				defer cancel()
				defer out.release()
				c.call(ctx, out)
			})
			<-out.sent
		}
	}
}

// forget stops tracking a request, and returns what hangs up on it.
func (c *conn) forget(id wire.ID) context.CancelFunc {
	c.mu.Lock()
	defer c.mu.Unlock()
	hangUp, open := c.calls[id.Key()]
	if delete(c.calls, id.Key()); !open {
		return func() {}
	}
	return hangUp
}

// tell sends a notification or a response.
func (c *conn) tell(m *wire.Message) {
	if m.Method == "notifications/cancelled" {
		defer c.forget(m.Get("params", "requestId").ID())()
	}
	ctx, cancel := context.WithTimeout(c.ctx, acceptTimeout)
	defer cancel()
	var err error
	switch s, old := c.state(); {
	case old != nil:
		err = c.postOld(ctx, old, m)
	case s != nil:
		if err = c.post(ctx, s, m); m.Method == "notifications/initialized" {
			c.running.Go(func() { c.listen(s) })
		}
	default:
		// The modern era has neither. Hanging up is what cancels.
	}
	if err != nil && c.ctx.Err() == nil && !errors.Is(err, errSessionGone) {
		c.host.Notify(c.manifest.Name + ": a message did not reach the server: " + err.Error())
	}
}

// call sends a request, and sees to it that it is answered.
func (c *conn) call(ctx context.Context, out *outgoing) {
	response, err := c.route(ctx, out)
	c.forget(out.ID)
	if ctx.Err() != nil {
		return
	}
	c.mu.Lock()
	c.answered = c.answered || response != nil && !response.Failed()
	established := c.answered
	c.mu.Unlock()
	refusal, refused := errors.AsType[*statusError](err)
	switch {
	case err == nil && response == nil: // it comes on the stream of HTTP+SSE
		return
	case err == nil:
	case refused && refusal.body != nil:
		response = refusal.body.WithID(out.ID)
	case refused || established:
		response = exchange.Failure(out.ID, fmt.Errorf("%s: %w", c.manifest.Name, err))
	default:
		// The other era would fare no better, and this way the error keeps its code.
		c.end(err)
		return
	}
	c.deliver(incoming{message: response, request: out.ID})
}

func (c *conn) route(ctx context.Context, out *outgoing) (*wire.Message, error) {
	s, old := c.state()
	if old == nil && c.transport == manifest.SSE {
		var err error
		if old, err = c.openOld(); err != nil {
			return nil, err
		}
	}
	if old == nil && out.Method == "initialize" {
		return c.initialize(ctx, out)
	}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { out.release() }})
	switch {
	case old != nil:
		return nil, c.postOld(ctx, old, out.Message)
	case s != nil:
		return c.askInSession(ctx, s, out.Message)
	}
	return c.askModern(ctx, out.Message)
}
