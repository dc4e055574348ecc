// Package exchange is the form in which requests travel through the gateway.
//
// A request becomes a Call, which each layer hands to the next on the goroutine
// that read it, and the answer comes back the same way. So relaying a message
// wakes no other goroutine. In return, no layer may block in Call or Notify, or
// hold a lock while it calls another.
package exchange

import (
	"context"
	"errors"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Peer is a client or a server, or a layer that stands for one.
type Peer interface {
	Call(*Call)
	Notify(*wire.Message)
}

// Reply takes a call's outcome: a response, whose id is of no account, or else
// the reason why the gateway has none.
type Reply func(*wire.Message, error)

// Call is a request with the way back.
type Call struct {
	Request *wire.Message
	// Reply is called exactly once, even if the call is cancelled.
	Reply Reply
	// Back takes what the other side sends on behalf of this call. It is nil for
	// the gateway's own requests.
	Back Peer
	// Verbatim says that no other caller's ids meet this one's, so the id and
	// progress token can be kept.
	Verbatim bool
	// Caller is nil for a request that no client made.
	Caller *Caller

	*cancellation
}

// New makes a call of the gateway's own. Params may be nil.
func New(method string, params wire.Value, reply Reply) *Call {
	return Of(wire.NewRequest("0", method, params), reply)
}

// Of makes a call of a request, tied to no other.
func Of(request *wire.Message, reply Reply) *Call {
	both := &struct {
		call  Call
		state cancellation
	}{}
	both.state.hooks = both.state.room[:0]
	both.call = Call{Request: request, Reply: reply, cancellation: &both.state}
	return &both.call
}

// Via returns the call as the next layer should see it. Cancelling either cancels both.
func (c *Call) Via(request *wire.Message, reply Reply) *Call {
	next := *c
	next.Request, next.Reply = request, reply
	return &next
}

// Answer replies with a result.
func (c *Call) Answer(result wire.Value) { c.Reply(wire.NewResult(c.Request.ID, result), nil) }

// Refuse replies with an error of the protocol.
func (c *Call) Refuse(code int, message string) {
	c.Reply(wire.NewError(c.Request.ID, code, message, nil), nil)
}

// Unknown replies that there is no such method.
func (c *Call) Unknown() { c.Refuse(wire.CodeMethodNotFound, "Method not found") }

// Outcome is what a Reply is given.
type Outcome struct {
	Response *wire.Message
	Err      error
}

// Await returns a Reply, and the channel on which its outcome arrives.
func Await() (Reply, <-chan Outcome) {
	done := make(chan Outcome, 1)
	return func(m *wire.Message, err error) { done <- Outcome{m, err} }, done
}

// Result returns the result, or else the failure: an *Error if it is the peer's.
func (o Outcome) Result() (wire.Value, error) {
	switch {
	case o.Err != nil:
		return nil, o.Err
	case o.Response.Failed():
		return nil, &Error{o.Response}
	}
	return o.Response.Get("result"), nil
}

// Error is a peer's error response.
type Error struct{ Response *wire.Message }

func (e *Error) Error() string { return e.Response.Get("error", "message").Text() }

// Do makes a request of the gateway's own and waits for its result.
func Do(ctx context.Context, p Peer, method string, params wire.Value) (wire.Value, error) {
	reply, done := Await()
	c := New(method, params, reply)
	p.Call(c)
	select {
	case outcome := <-done:
		return outcome.Result()
	case <-ctx.Done():
		c.Cancel("no longer needed")
		return nil, context.Cause(ctx)
	}
}

// codeTimeout is the code that the official SDKs give a request that timed out.
const codeTimeout = -32001

// Failure words an error as the response to a request.
func Failure(id wire.ID, err error) *wire.Message {
	if theirs, ok := errors.AsType[*Error](err); ok && err == error(theirs) { //nolint:errorlint // a wrapped one has words of ours
		return theirs.Response.WithID(id)
	}
	f, code := fault.From(err), wire.CodeInternal
	if f.Code == "timeout" {
		code = codeTimeout
	}
	data := wire.Object(wire.Field("code", wire.String(f.Code)))
	if f.Remedy != "" {
		data = data.With(wire.String(f.Remedy), "remedy")
	}
	return wire.NewError(id, code, "bulkhead: "+err.Error(), data)
}

// Funcs makes a Peer of two functions. Without OnCall it knows no method but
// ping, and without OnNotify it ignores notifications.
type Funcs struct {
	OnCall   func(*Call)
	OnNotify func(*wire.Message)
}

// Call implements Peer.
func (f Funcs) Call(c *Call) {
	switch {
	case f.OnCall != nil:
		f.OnCall(c)
	case c.Request.Method == "ping":
		c.Answer(wire.Object())
	default:
		c.Unknown()
	}
}

// Notify implements Peer.
func (f Funcs) Notify(m *wire.Message) {
	if f.OnNotify != nil {
		f.OnNotify(m)
	}
}
