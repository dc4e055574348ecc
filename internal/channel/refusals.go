package channel

import (
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// notingTime bounds what a slow gateway adds to a connect that fails.
const notingTime = 2 * time.Second

// Refusals lets a guest hold a refused connect until the gateway has noted it. Otherwise the server's
// answer could overtake the report, and the refusal would be in neither the call's result nor its records.
type Refusals struct {
	last    atomic.Int64
	waiting sync.Map
}

// Report sends a Refused frame, and waits for its Noted.
func (r *Refusals) Report(dst netip.AddrPort, send func(Frame) error) {
	id, noted := strconv.FormatInt(r.last.Add(1), 10), make(chan struct{})
	r.waiting.Store(id, noted)
	defer r.waiting.Delete(id)
	if send(New(Refused, dst.String(), id)) != nil {
		return
	}
	select {
	case <-noted:
	case <-time.After(notingTime):
	}
}

// Deliver takes a Noted frame.
func (r *Refusals) Deliver(noted Frame) {
	if waiter, ok := r.waiting.LoadAndDelete(noted.Field(0)); ok {
		close(waiter.(chan struct{}))
	}
}
