package instance

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// standing is what a client has set up in a server, and expects of its next process too.
type standing struct {
	level      *wire.Message
	subscribed map[string]*wire.Message // by URI
	listeners  map[*listener]bool
}

// listener is a subscriptions/listen, which is sent to one process after another.
type listener struct {
	call         *exchange.Call
	acknowledged atomic.Bool
}

// watches reports whether a client awaits what only a running server can report.
// List changes don't count: most modern clients listen for them all the time.
func (s *standing) watches() bool {
	for sub := range s.listeners {
		if !sub.acknowledged.Load() {
			return true
		}
		for _, names := range sub.call.Request.Get("params", "notifications").Members() {
			for range names.Items() {
				return true
			}
		}
	}
	return len(s.subscribed) > 0
}

// remember notes a request that the server has granted.
func (in *Instance) remember(request *wire.Message) {
	switch request.Method {
	case "logging/setLevel", "resources/subscribe", "resources/unsubscribe":
	default:
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	s := &in.standing
	switch uri := request.Get("params", "uri").Text(); request.Method {
	case "logging/setLevel":
		s.level = request
	case "resources/subscribe":
		if s.subscribed == nil {
			s.subscribed = map[string]*wire.Message{}
		}
		s.subscribed[uri] = request
	default:
		delete(s.subscribed, uri)
	}
}

// SetLevel takes a logging/setLevel without starting the server for it.
func (in *Instance) SetLevel(request *wire.Message) {
	in.remember(request)
	if in.Running() {
		send(in, request, nil)
	}
}

func (in *Instance) listen(r *route, c *exchange.Call) {
	sub := &listener{call: c}
	in.mu.Lock()
	if in.standing.listeners == nil {
		in.standing.listeners = map[*listener]bool{}
	}
	in.standing.listeners[sub] = true
	in.mu.Unlock()
	in.sendListener(r, sub)
	c.OnCancel(func(*wire.Message) { in.endListener(sub, nil, exchange.ErrCancelled) })
}

func (in *Instance) sendListener(r *route, sub *listener) {
	next := sub.call.Via(sub.call.Request, func(response *wire.Message, err error) {
		if err == nil || r.link.ctx.Err() == nil {
			in.endListener(sub, response, err)
		}
	})
	next.Back = exchange.Funcs{OnNotify: func(m *wire.Message) {
		if m.Method != bridge.Acknowledged || !sub.acknowledged.Swap(true) {
			sub.call.Back.Notify(m)
		}
	}}
	r.peer.Call(next)
}

func (in *Instance) endListener(sub *listener, response *wire.Message, err error) {
	in.mu.Lock()
	open := in.standing.listeners[sub]
	delete(in.standing.listeners, sub)
	in.mu.Unlock()
	if open {
		sub.call.Reply(response, err)
	}
}

func (in *Instance) listeners() []*listener {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Collect(maps.Keys(in.standing.listeners))
}

// restore sets a new process up as the last one was.
func (in *Instance) restore(r *route) {
	in.mu.Lock()
	requests := slices.Collect(maps.Values(in.standing.subscribed))
	if in.standing.level != nil && r.response.Get("result", "capabilities", "logging").Present() {
		requests = append(requests, in.standing.level)
	}
	in.mu.Unlock()
	for _, request := range requests {
		send(r.peer, request, nil)
	}
	for _, sub := range in.listeners() {
		in.sendListener(r, sub)
	}
}
