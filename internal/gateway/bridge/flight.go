package bridge

import (
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// How long a client has to come back with its input. Where clients take turns, others wait meanwhile.
const (
	inputPatience       = 10 * time.Minute
	sharedInputPatience = 2 * time.Minute
)

var errNoInput = errors.New("the client did not come back with the input")

// flight is one request to a legacy server. A modern client sees it as a series
// of requests: whenever the server asks something, the current one is answered
// with input_required, and the flight is parked until the client retries.
//
// Its fields are guarded by the bridge's lock.
type flight struct {
	b     *LegacyServer
	first *wire.Message
	inner *exchange.Call
	sent  bool

	current   *exchange.Call // nil while parked, and once abandoned
	abandoned bool
	expiry    *time.Timer
	asks      []ask
	asked     int
	outcome   *exchange.Outcome // what the server answered while the flight was parked
}

// ask is a server's request that the client has yet to answer.
type ask struct {
	key  string
	call *exchange.Call
}

func (b *LegacyServer) begin(c *exchange.Call) {
	f := &flight{b: b, first: c.Request}
	f.inner = exchange.Of(withoutEra(c.Request), f.finish)
	if c.Back != nil {
		f.inner.Back = f
	}
	var held []*exchange.Call
	b.mu.Lock()
	f.current = c
	if c.Request.MayAsk() {
		held, b.held = b.held, nil
	}
	b.mu.Unlock()
	// What the server asked earlier, such as the roots, may bear on this call.
	for _, request := range held {
		f.collect(request)
	}
	f.attach(c)
}

// hold keeps a request from outside any call for the next call that can carry it.
func (b *LegacyServer) hold(c *exchange.Call) {
	b.mu.Lock()
	b.held = slices.DeleteFunc(b.held, (*exchange.Call).Cancelled)
	keep := !b.shared && needs(c.Request.Method) != "" && len(b.held) < maxInputs
	if keep {
		b.held = append(b.held, c)
	}
	b.mu.Unlock()
	switch {
	case keep:
	case needs(c.Request.Method) != "":
		c.Reply(nil, errors.New("no call is open on which the client could be asked"))
	default:
		exchange.Funcs{}.Call(c)
	}
}

// resume continues the flight that a retry names.
func (b *LegacyServer) resume(c *exchange.Call) {
	state := c.Request.Get("params", "requestState").Text()
	same := func(f *flight, key string) bool {
		return f.first.Get("params", key).Text() == c.Request.Get("params", key).Text()
	}
	b.mu.Lock()
	f := b.parked[state]
	if f == nil || f.first.Method != c.Request.Method || !same(f, "name") || !same(f, "uri") {
		b.mu.Unlock()
		c.Refuse(wire.CodeInvalidParams, "the requestState is unknown, used or expired")
		return
	}
	delete(b.parked, state)
	f.expiry.Stop()
	inputs := c.Request.Get("params", "inputResponses")
	var answered []ask
	f.asks = slices.DeleteFunc(f.asks, func(a ask) bool {
		given := inputs.Get(a.key).IsObject()
		if given {
			answered = append(answered, a)
		}
		return given
	})
	f.current = c
	b.mu.Unlock()
	for _, a := range answered {
		a.call.Answer(inputs.Get(a.key))
	}
	f.attach(c)
}

func (f *flight) attach(c *exchange.Call) {
	c.OnCancel(func(note *wire.Message) {
		f.b.mu.Lock()
		mine := f.current == c
		if mine {
			f.current = nil
		}
		f.b.mu.Unlock()
		if mine {
			f.abandon(exchange.ErrCancelled)
			f.inner.Cancel(note.Get("params", "reason").Text())
			c.Reply(nil, exchange.ErrCancelled)
		}
	})
	f.advance()
}

// advance answers the current request if there is something to say, or else sends the flight off.
func (f *flight) advance() {
	b := f.b
	b.mu.Lock()
	c, then := f.current, func() {}
	f.asks = slices.DeleteFunc(f.asks, func(a ask) bool { return a.call.Cancelled() })
	switch {
	case c == nil:
	case len(f.asks) > 0:
		result := f.park()
		then = func() { c.Answer(result) }
	case f.outcome != nil:
		f.current = nil
		then = func() { c.Reply(f.outcome.Response, f.outcome.Err) }
	case f.sent:
	case b.takeTurns && f.first.MayAsk() && b.turn != nil:
		f.sent, b.queue = true, append(b.queue, f)
	default:
		if f.sent = true; b.takeTurns && f.first.MayAsk() {
			b.turn = f
		}
		then = func() { b.server.Call(f.inner) }
	}
	b.mu.Unlock()
	then()
}

// park returns the input_required result. The caller holds the lock.
func (f *flight) park() wire.Value {
	state, patience := rand.Text(), inputPatience
	if f.b.shared {
		patience = sharedInputPatience
	}
	f.current, f.b.parked[state] = nil, f
	f.expiry = time.AfterFunc(patience, func() {
		f.b.mu.Lock()
		_, parked := f.b.parked[state]
		delete(f.b.parked, state)
		f.b.mu.Unlock()
		if parked {
			f.abandon(errNoInput)
		}
	})
	var requests []wire.Member
	for _, a := range f.asks {
		requests = append(requests, inputRequest(a.key, a.call.Request.Method, a.call.Request.Get("params")))
	}
	return inputRequired(requests).With(wire.String(state), "requestState")
}

func inputRequired(requests []wire.Member) wire.Value {
	return wire.Object(wire.Field("resultType", wire.String("input_required")), wire.Field("inputRequests", wire.Object(requests...)))
}

// inputRequest leaves out the ids that mean nothing to a modern client.
func inputRequest(key, method string, params wire.Value) wire.Member {
	params = params.Or(wire.Object()).With(nil, "elicitationId").With(nil, "_meta", "progressToken").With(nil, "_meta", wire.MetaRelatedTask)
	return wire.Field(key, wire.Object(wire.Field("method", wire.String(method)), wire.Field("params", params)))
}

// abandon fails what the server has asked, and will ask, on this flight.
func (f *flight) abandon(err error) {
	f.b.mu.Lock()
	asks := f.asks
	f.asks, f.abandoned = nil, true
	f.b.mu.Unlock()
	for _, a := range asks {
		a.call.Reply(nil, err)
	}
}

// finish takes the server's answer, and passes the turn on.
func (f *flight) finish(response *wire.Message, err error) {
	b := f.b
	var next *flight
	b.mu.Lock()
	f.outcome = &exchange.Outcome{Response: response, Err: err}
	if b.turn == f {
		if len(b.queue) > 0 {
			next, b.queue = b.queue[0], b.queue[1:]
		}
		b.turn = next
	}
	b.mu.Unlock()
	f.advance()
	if next != nil {
		b.server.Call(next.inner)
	}
}

// Call takes a request that the server makes during the flight.
func (f *flight) Call(c *exchange.Call) {
	if !f.first.MayAsk() || needs(c.Request.Method) == "" {
		f.b.hold(c)
		return
	}
	f.collect(c)
	f.advance()
}

func (f *flight) collect(c *exchange.Call) {
	able := f.first.Meta(wire.MetaCapabilities).Get(needs(c.Request.Method)).Present()
	f.b.mu.Lock()
	keep := able && !f.abandoned && len(f.asks) < maxInputs
	if keep {
		f.asked++
		f.asks = append(f.asks, ask{"input-" + strconv.Itoa(f.asked), c})
	}
	f.b.mu.Unlock()
	switch {
	case !able:
		c.Unknown()
	case !keep:
		c.Reply(nil, errNoInput)
	}
}

// Notify takes a notification that the server sends during the flight.
func (f *flight) Notify(m *wire.Message) {
	f.b.mu.Lock()
	c := f.current
	f.b.mu.Unlock()
	switch m.Method {
	case "notifications/progress":
		if c != nil && c.Request.Meta("progressToken") != nil {
			c.Back.Notify(m.With(c.Request.Meta("progressToken"), "params", "progressToken"))
		}
	case "notifications/message":
		if c != nil && WantsLog(c.Request, m) {
			c.Back.Notify(m)
		}
	default:
		f.b.listeners.Publish(m)
	}
}
