package exchange

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/wire"
)

// Inbox holds the requests that came over one connection and are not yet answered.
type Inbox struct {
	limit int

	mu      sync.Mutex
	open    map[wire.ID]*Call
	pending int // open calls, and those whose response is being sent
	empty   chan struct{}
}

// NewInbox makes an inbox for at most limit open requests.
func NewInbox(limit int) *Inbox { return &Inbox{limit: limit, open: map[wire.ID]*Call{}} }

// Accept makes a call of a request; send takes the response, unless the call is
// cancelled. It returns nil if it has refused the request.
func (in *Inbox) Accept(request *wire.Message, send func(*wire.Message)) *Call {
	c := Of(request, nil)
	key := request.ID.Key()
	c.Reply = func(response *wire.Message, err error) {
		in.mu.Lock()
		open := in.open[key] == c
		if open {
			delete(in.open, key)
		}
		in.mu.Unlock()
		if !open {
			return
		}
		defer in.done()
		switch {
		case c.Cancelled():
		case err != nil:
			send(Failure(request.ID, err))
		default:
			send(response.WithID(request.ID))
		}
	}
	c.hooks = append(c.hooks, func(*wire.Message) { c.Reply(nil, ErrCancelled) })
	refusal := ""
	in.mu.Lock()
	switch {
	case in.open[key] != nil:
		refusal = "a request with this id is still open"
	case len(in.open) >= in.limit:
		refusal = fmt.Sprintf("%d requests are open already; wait for an answer, or cancel one", in.limit)
	default:
		in.open[key] = c
		in.pending++
	}
	in.mu.Unlock()
	if refusal != "" {
		send(wire.NewError(request.ID, wire.CodeInvalidRequest, "bulkhead: "+refusal, nil))
		return nil
	}
	return c
}

func (in *Inbox) done() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.pending--; in.pending == 0 && in.empty != nil {
		close(in.empty)
		in.empty = nil
	}
}

// Empty returns a channel that is closed once every request has been answered.
func (in *Inbox) Empty() <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.pending == 0 {
		now := make(chan struct{})
		close(now)
		return now
	}
	if in.empty == nil {
		in.empty = make(chan struct{})
	}
	return in.empty
}

// Find returns the open call with this id, or nil.
func (in *Inbox) Find(id wire.ID) *Call {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.open[id.Key()]
}

// Cancel acts on a notifications/cancelled, and reports whether it named an open call.
func (in *Inbox) Cancel(note *wire.Message) bool {
	c := in.Find(note.Get("params", "requestId").ID())
	if c != nil {
		c.cancel(note)
	}
	return c != nil
}

// Open lists the open calls.
func (in *Inbox) Open() []*Call {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Collect(maps.Values(in.open))
}
