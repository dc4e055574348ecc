package endpoint

import (
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/wire"
)

// ErrDrain lets running requests finish first, if it is in the cause that ends Serve's context.
var ErrDrain = errors.New("stopping once the running requests have finished")

// work counts the requests that a drain waits for.
type work struct {
	mu      sync.Mutex
	running int
	drained chan struct{} // set once the drain has begun
}

func errDraining(id wire.ID) *refusal {
	return refuseRequest(id, http.StatusServiceUnavailable, wire.CodeInternal, "this gateway is stopping\n  try again in a moment")
}

// begin counts a POST. During a drain it takes only what running requests may
// need: answers, cancellations and the further rounds of a call.
func (w *work) begin(p post) (end func(), no *refusal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range p.messages {
		if w.drained != nil && m.Kind == wire.Request && m.Get("params", "requestState") == nil {
			return nil, errDraining(m.ID)
		}
	}
	if m := p.single(); m != nil && m.Listens() {
		return func() {}, nil
	}
	w.running++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.running--; w.running == 0 {
			select {
			case w.drained <- struct{}{}:
			default:
			}
		}
	}, nil
}

func (w *work) draining() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.drained != nil
}

func (w *work) drain(patience time.Duration, notify func(string)) {
	w.mu.Lock()
	w.drained = make(chan struct{}, 1)
	running := w.running
	w.mu.Unlock()
	if running == 0 {
		return
	}
	notify("taking no more requests; those that are running get " + patience.String() + " to finish")
	select {
	case <-w.drained:
	case <-time.After(patience):
	}
}
