package endpoint

import (
	"context"
	"math"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Room is one gateway with its sessions. Nothing in it can be reached from another.
type Room struct {
	clients *clients
	stop    context.CancelFunc
	meter   Meter
	tools   header.Tools
	visits  atomic.Int64 // open requests
	left    atomic.Int64 // when the last one ended, in Unix nanoseconds
}

// Meter holds a room to its quota. Each error says which limit was met.
type Meter interface {
	// Request is told how many are open, the new one included.
	Request(open int) error
	// Session is told likewise. Evict ends an abandoned one, if there is any.
	Session(open int, evict func() bool) error
	// Call counts a tool call, or says how long until the next is allowed.
	Call(tool string) (wait time.Duration, err error)
}

// visit is what a room knows of a request beside its content.
type visit struct {
	work    *work
	expires time.Time
}

// NewRoom makes a room whose unused sessions end after idle.
func NewRoom(gateway transport.Gateway, idle time.Duration, meter Meter) *Room {
	ctx, stop := context.WithCancel(context.Background())
	return &Room{stop: stop, meter: meter, clients: &clients{ctx: ctx, gateway: gateway, meter: meter, idle: idle, sessions: map[string]*session{}}}
}

// Close ends the room's requests and sessions, and returns once the gateway has let go of them.
func (h *Room) Close() {
	h.stop()
	h.clients.wait()
}

// Unused reports whether the room has no session, and has had no request for so long.
func (h *Room) Unused(span time.Duration) bool {
	return h.visits.Load() == 0 && time.Since(time.Unix(0, h.left.Load())) >= span && h.clients.count() == 0
}

func (h *Room) serve(w http.ResponseWriter, r *http.Request, v visit) *refusal {
	open := h.visits.Add(1)
	defer func() {
		h.left.Store(time.Now().UnixNano())
		h.visits.Add(-1)
	}()
	switch inSession := r.Header.Get(header.Session) != ""; {
	case r.Method == http.MethodDelete && inSession:
		return h.endSession(w, r)
	case r.Method != http.MethodPost && (r.Method != http.MethodGet || !inSession):
		w.Header().Set("Allow", methods)
		return refuse(http.StatusMethodNotAllowed, "send messages with POST; GET and DELETE need a session")
	}
	if err := h.meter.Request(int(open)); err != nil {
		return refuse(http.StatusTooManyRequests, "%v", err)
	}
	if r.Method == http.MethodPost {
		return h.post(w, r, v)
	}
	r, release := v.whileValid(r)
	defer release()
	return h.listen(w, r)
}

// whileValid ends a request when its token does.
func (v visit) whileValid(r *http.Request) (_ *http.Request, release func()) {
	if v.expires.IsZero() {
		return r, func() {}
	}
	ctx, cancel := context.WithDeadline(r.Context(), v.expires)
	return r.WithContext(ctx), cancel
}

// countCalls refuses a whole POST if one of its calls is over the quota.
func (h *Room) countCalls(w http.ResponseWriter, p post) *refusal {
	for _, m := range p.messages {
		if !callsTool(m.Method) {
			continue
		}
		if wait, err := h.meter.Call(m.Get("params", "name").Text()); err != nil {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
			return refuseRequest(m.ID, http.StatusTooManyRequests, wire.CodeInternal, "%v", err)
		}
	}
	return nil
}
