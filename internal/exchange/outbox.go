package exchange

import (
	"crypto/rand"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Outbox holds the calls that were sent over one connection and await an answer.
// It gives each an id and a progress token that are unique there. The zero value is ready.
type Outbox struct {
	mu     sync.Mutex
	prefix string
	count  int
	open   map[wire.ID]*sent
	tokens map[wire.ID]*sent
	newest *sent
	closed error
	timer  *time.Timer
	wake   time.Time // when the timer fires; zero if it is not set
}

type sent struct {
	call      *Call
	id, token wire.ID
	patience  time.Duration
	deadline  time.Time
	send      func(*wire.Message) error
	// The open calls are linked in the order in which they were sent.
	older, newer *sent
}

// Start sends a call. With a patience above zero, the call is cancelled and
// fails when that long has passed without progress.
func (o *Outbox) Start(c *Call, patience time.Duration, send func(*wire.Message) error) {
	if c.Cancelled() {
		c.Reply(nil, ErrCancelled)
		return
	}
	s := &sent{call: c, id: c.Request.ID, token: c.Request.Meta("progressToken").ID(), patience: patience, send: send}
	renamed, err := o.add(s)
	if err != nil {
		c.Reply(nil, err)
		return
	}
	m := c.Request.WithID(s.id)
	if renamed && s.token != "" {
		m = m.With(wire.Value(s.token), "params", "_meta", "progressToken")
	}
	if err := send(m); err != nil && o.remove(s) {
		c.Reply(nil, err)
		return
	}
	c.OnCancel(func(note *wire.Message) { o.abort(s, note, ErrCancelled) })
}

func (o *Outbox) abort(s *sent, note *wire.Message, err error) {
	if !o.remove(s) {
		return
	}
	// The protocol forbids cancelling the handshake. A failed send ends the connection by itself.
	if s.call.Request.Method != "initialize" {
		_ = s.send(note.With(wire.Value(s.id), "params", "requestId"))
	}
	s.call.Reply(nil, err)
}

// extend starts a call's time-out afresh. The caller holds the lock.
func (o *Outbox) extend(s *sent) {
	if s.patience > 0 {
		s.deadline = time.Now().Add(s.patience)
		o.wakeBy(s.deadline)
	}
}

// wakeBy sees that sweep runs by then. One timer serves all calls and is seldom
// moved, since setting a timer wakes another thread. The caller holds the lock.
func (o *Outbox) wakeBy(deadline time.Time) {
	switch {
	case o.timer == nil:
		o.timer = time.AfterFunc(time.Until(deadline), o.sweep)
	case o.wake.IsZero() || deadline.Before(o.wake):
		o.timer.Reset(time.Until(deadline))
	default:
		return
	}
	o.wake = deadline
}

func (o *Outbox) sweep() {
	var late []*sent
	o.mu.Lock()
	o.wake = time.Time{}
	for _, s := range o.open {
		if s.patience > 0 && time.Until(s.deadline) > 0 {
			o.wakeBy(s.deadline)
		} else if s.patience > 0 {
			late = append(late, s)
		}
	}
	o.mu.Unlock()
	for _, s := range late {
		o.abort(s, cancelNote("timed out"), fault.New(fault.ExitTimeout, "timeout", "%s timed out after %s without progress", s.call.Request.Method, s.patience).
			Fix("to wait longer, raise --timeout or limits.timeout"))
	}
}

func (o *Outbox) add(s *sent) (renamed bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed != nil {
		return false, o.closed
	}
	if o.open == nil {
		o.open, o.tokens = map[wire.ID]*sent{}, map[wire.ID]*sent{}
		o.prefix = "bulkhead-" + rand.Text()[:8] + "-"
	}
	o.count++
	if s.older, o.newest = o.newest, s; s.older != nil {
		s.older.newer = s
	}
	if renamed = !s.call.Verbatim || o.open[s.id.Key()] != nil; renamed {
		s.id = wire.StringID(o.prefix + strconv.Itoa(o.count))
		if s.token != "" {
			s.token = s.id
		}
	}
	o.open[s.id.Key()] = s
	if s.token != "" {
		o.tokens[s.token.Key()] = s
	}
	o.extend(s)
	return renamed, nil
}

// remove reports whether s was still open. Whoever removes a call replies to it.
func (o *Outbox) remove(s *sent) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s == nil || o.open[s.id.Key()] != s {
		return false
	}
	delete(o.open, s.id.Key())
	if o.tokens[s.token.Key()] == s {
		delete(o.tokens, s.token.Key())
	}
	if s.older != nil {
		s.older.newer = s.newer
	}
	if s.newer != nil {
		s.newer.older = s.older
	} else {
		o.newest = s.older
	}
	s.older, s.newer = nil, nil
	return true
}

func (o *Outbox) find(id wire.ID) *sent {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.open[id.Key()]
}

// Find returns the open call that was sent under id, or nil.
func (o *Outbox) Find(id wire.ID) *Call {
	if s := o.find(id); s != nil {
		return s.call
	}
	return nil
}

// Finish replies to the call that was sent under id, and reports whether one was open.
func (o *Outbox) Finish(id wire.ID, response *wire.Message, err error) bool {
	s := o.find(id)
	if !o.remove(s) {
		return false
	}
	if err == nil && s.call.Request.Listens() && response.Get("result", "_meta", wire.MetaSubscription) != nil {
		response = response.With(wire.Value(s.call.Request.ID), "result", "_meta", wire.MetaSubscription)
	}
	s.call.Reply(response, err)
	return true
}

// Progress hands a progress notification to its call, and reports whether one was open.
func (o *Outbox) Progress(m *wire.Message) bool {
	o.mu.Lock()
	s := o.tokens[m.Get("params", "progressToken").ID().Key()]
	if s != nil {
		o.extend(s)
	}
	o.mu.Unlock()
	if s == nil {
		return false
	}
	if token := s.call.Request.Meta("progressToken"); token.ID() != s.token {
		m = m.With(token, "params", "progressToken")
	}
	if s.call.Back != nil {
		s.call.Back.Notify(m)
	}
	return true
}

// Extend starts a call's time-out afresh.
func (o *Outbox) Extend(c *Call) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for s := o.newest; s != nil; s = s.older {
		if s.call == c {
			o.extend(s)
			return
		}
	}
}

// Newest returns the last open call that fits, or nil, and whether it is the only
// one. Subscriptions don't count. Fits runs under the outbox's lock.
func (o *Outbox) Newest(fits func(*Call) bool) (c *Call, only bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for s := o.newest; s != nil; s = s.older {
		switch {
		case s.call.Request.Listens() || !fits(s.call):
		case c != nil:
			return c, false
		default:
			c = s.call
		}
	}
	return c, c != nil
}

// Close fails the open calls, oldest first, and all later ones, with err.
func (o *Outbox) Close(err error) {
	var open []*sent
	o.mu.Lock()
	if o.closed == nil {
		o.closed = err
	}
	if o.timer != nil {
		o.timer.Stop()
	}
	for s := o.newest; s != nil; s = s.older {
		open = append(open, s)
	}
	o.mu.Unlock()
	for _, s := range slices.Backward(open) {
		if o.remove(s) {
			s.call.Reply(nil, err)
		}
	}
}
