package instance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/status"
)

// The reasons, other than failures, for which a process is stopped.
var (
	errOutdated = errors.New("the manifest has changed")
	errUnused   = errors.New("the server is not in use")
)

// serve looks after one process, which was started under m, and says why it must end.
func (in *Instance) serve(l *link, m *manifest.Manifest) error {
	policy, stop := context.WithCancel(in.ctx)
	defer stop()
	outdated := in.follow(policy, l, m)
	r := in.newRoute(l, nil, greeting{peer: l})
	var err error
	if in.hello != nil {
		if r, err = in.replay(l); err != nil {
			return err
		}
	}
	var idle <-chan time.Time
	if m.IdleTimeout > 0 {
		idle = time.Tick(max(m.IdleTimeout/4, 10*time.Millisecond))
	}
	for {
		if r, err = in.flush(r); err != nil {
			return err
		}
		select {
		case <-in.wake:
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		case <-in.ctx.Done():
			return errStopped
		case <-outdated:
			in.drain(r)
			return errOutdated
		case <-idle:
			if in.retire(l, m.IdleTimeout) {
				return errUnused
			}
		}
	}
}

// replay greets a process on behalf of a client that isn't waiting for it.
func (in *Instance) replay(l *link) (*route, error) {
	g, err := in.greet(l, in.hello, nil)
	if err == nil && g.response.Failed() {
		err = &exchange.Error{Response: g.response}
	}
	if err != nil {
		return nil, in.refusal(err)
	}
	r := in.newRoute(l, in.hello, g)
	if !in.hello.Modern() {
		r.peer.Notify(initialized())
	}
	in.restore(r)
	if in.opts.Opened != nil {
		in.opts.Opened(l.ctx, r.peer, r.response.Get("result"))
	}
	return r, nil
}

// flush sends what waits, in order, and then opens the route to callers.
func (in *Instance) flush(r *route) (*route, error) {
	for !r.link.gone() {
		in.mu.Lock()
		if len(in.queue) == 0 {
			started := in.state != status.Running
			in.route, in.state, in.wanted = r, status.Running, false
			if started {
				in.used = time.Now()
			}
			in.mu.Unlock()
			if started {
				in.server.host.Changed()
			}
			break
		}
		it := in.queue[0]
		if it.call != nil && r.link.holdsBack(it.call) {
			in.mu.Unlock()
			break
		}
		if it.call != nil && r.response == nil && opens(it.call.Request) {
			in.state = status.Starting
			in.mu.Unlock()
			var err error
			if r, err = in.open(r, it.call); err != nil {
				return nil, err
			}
			continue
		}
		in.queue[0], in.queue = item{}, in.queue[1:]
		if it.call == nil {
			in.mu.Unlock()
			r.peer.Notify(it.note)
			continue
		}
		in.busy++
		in.mu.Unlock()
		in.dispatch(r, it.call)
	}
	if r.link.ctx.Err() != nil {
		return nil, context.Cause(r.link.ctx)
	}
	return r, nil
}

// open greets the server for the call at the head of the queue. The call stays
// there meanwhile, for the next process if this one is replaced.
func (in *Instance) open(r *route, c *exchange.Call) (*route, error) {
	hello, opener := c.Request, c
	if hello.Method != "initialize" && (hello.Method != "server/discover" || !bridge.Current(hello)) {
		hello, opener = bridge.Discover(hello), nil
	}
	g, err := in.greet(r.link, hello, opener)
	theirs, refused := errors.AsType[*exchange.Error](err)
	switch {
	case err == nil:
		in.hello, r = hello, in.newRoute(r.link, hello, g)
		g = r.greeting
	case refused && hello.Method == "initialize":
		g.response = theirs.Response // the client may try again
	default:
		return nil, in.refusal(err)
	}
	if opener != nil && in.dequeue(c) {
		c.Reply(g.response, nil)
	}
	return r, nil
}

// dequeue reports whether c was still waiting. Whoever dequeues a call replies to it.
func (in *Instance) dequeue(c *exchange.Call) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	i := slices.Index(in.queue, item{call: c})
	if i >= 0 {
		in.queue = slices.Delete(in.queue, i, i+1)
	}
	return i >= 0
}

// retire closes the route if the server has been unused for long enough.
func (in *Instance) retire(l *link, limit time.Duration) bool {
	if holder, ok := l.conn.(Holder); ok && holder.Holding() {
		return false
	}
	open, _ := l.calls.Newest(func(*exchange.Call) bool { return true })
	in.mu.Lock()
	defer in.mu.Unlock()
	if open != nil || in.busy+len(in.queue) > 0 || in.standing.watches() || time.Since(in.used) < limit {
		return false
	}
	in.route, in.state = nil, status.Idle
	return true
}
