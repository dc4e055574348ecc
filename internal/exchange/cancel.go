package exchange

import (
	"sync"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// ErrCancelled is the outcome of a call that its caller gave up.
var ErrCancelled = fault.New(fault.ExitFailed, "cancelled", "the request was cancelled")

type cancellation struct {
	mu    sync.Mutex
	note  *wire.Message
	hooks []func(*wire.Message)
	room  [2]func(*wire.Message) // for those of a relayed call, which has no more
}

// Cancel gives the call up, for a reason of the gateway's own.
func (c *cancellation) Cancel(reason string) { c.cancel(cancelNote(reason)) }

func cancelNote(reason string) *wire.Message {
	return wire.NewNotification("notifications/cancelled", wire.Object(wire.Field("requestId", wire.Int(0)), wire.Field("reason", wire.String(reason))))
}

func (c *cancellation) cancel(note *wire.Message) {
	c.mu.Lock()
	hooks := c.hooks
	c.note, c.hooks = note, nil
	c.mu.Unlock()
	for _, hook := range hooks {
		hook(note)
	}
}

// Cancelled reports whether the caller has given up.
func (c *cancellation) Cancelled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.note != nil
}

// OnCancel runs hook with the caller's notification when the call is cancelled,
// which may be at once, or after the reply.
func (c *cancellation) OnCancel(hook func(note *wire.Message)) {
	c.mu.Lock()
	note := c.note
	if note == nil {
		c.hooks = append(c.hooks, hook)
	}
	c.mu.Unlock()
	if note != nil {
		hook(note)
	}
}
