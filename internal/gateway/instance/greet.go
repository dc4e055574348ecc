package instance

import (
	"errors"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// probePatience is how long a server may be silent on server/discover before
// initialize is tried too.
const probePatience = 5 * time.Second

// errProbeFatal is the end of a server that was sent server/discover. Some
// legacy servers exit at a first request that is not initialize.
var errProbeFatal = errors.New("the server ended at server/discover")

// greeting is the outcome of a handshake.
type greeting struct {
	// peer speaks the client's era.
	peer exchange.Peer
	// response answers the client's initialize or server/discover.
	response *wire.Message
	// modern is set if both ends are, so that the server keeps nothing per client.
	modern bool
}

// greet finds the server's era, trying the client's own first. Hello is the
// client's initialize or server/discover; opener is its call, if the client
// waits for the answer.
func (in *Instance) greet(l *link, hello *wire.Message, opener *exchange.Call) (greeting, error) {
	if hello.Modern() {
		return in.greetModern(l, hello, opener)
	}
	outcome := in.await(send(l, hello, opener))
	_, err := outcome.Result()
	if err == nil {
		return greeting{peer: l, response: outcome.Response}, nil
	}
	if outcome.Err != nil {
		return greeting{}, err
	}
	select {
	case probe := <-send(l, bridge.Discover(hello), nil):
		// A modern server may refuse initialize before it asks for a login.
		if probe.Err != nil && in.server.Manifest().Remote != nil {
			return greeting{}, probe.Err
		}
		if discovered, _ := probe.Result(); speaksModern(discovered.Get("supportedVersions")) {
			b := bridge.NewModernServer(l.ctx, l, in.opts.Client, hello, discovered)
			return greeting{peer: b, response: wire.NewResult(hello.ID, b.Greeting)}, nil
		}
	case <-time.After(probePatience):
	case <-in.ctx.Done():
	}
	return greeting{}, err
}

func (in *Instance) greetModern(l *link, hello *wire.Message, opener *exchange.Call) (greeting, error) {
	var probe <-chan exchange.Outcome
	if !in.skipProbe {
		probe = send(l, hello, opener)
		select {
		case outcome := <-probe:
			if isModern(outcome) {
				return greeting{peer: l, response: outcome.Response, modern: true}, nil
			}
			if l.ctx.Err() != nil {
				return greeting{}, errProbeFatal
			}
			probe = nil
		case <-time.After(probePatience):
		case <-in.ctx.Done():
			return greeting{}, errStopped
		}
	}
	initialize := bridge.Initialize(hello)
	result, err := in.await(send(l, initialize, nil)).Result()
	if err != nil {
		// A modern server that was slow to start answers the probe, then refuses initialize.
		if probe != nil {
			select {
			case outcome := <-probe:
				if isModern(outcome) {
					return greeting{peer: l, response: outcome.Response, modern: true}, nil
				}
			case <-time.After(time.Second):
			case <-in.ctx.Done():
			}
		}
		if l.ctx.Err() != nil && !in.skipProbe {
			return greeting{}, errProbeFatal
		}
		return greeting{}, err
	}
	b := bridge.NewLegacyServer(l.ctx, l, initialize, result, in.opts.Shared)
	l.bridgeTo(b.Outlet())
	l.Notify(initialized())
	return greeting{peer: b, response: (<-send(b, hello, nil)).Response}, nil
}

func initialized() *wire.Message { return wire.NewNotification("notifications/initialized", nil) }

// send makes a request; with an opener, under the id that the client gave it.
func send(p exchange.Peer, request *wire.Message, opener *exchange.Call) <-chan exchange.Outcome {
	reply, done := exchange.Await()
	c := exchange.Of(request, reply)
	if opener != nil {
		c.Back, c.Verbatim = opener.Back, opener.Verbatim
	}
	p.Call(c)
	return done
}

func (in *Instance) await(done <-chan exchange.Outcome) exchange.Outcome {
	select {
	case outcome := <-done:
		return outcome
	case <-in.ctx.Done():
		return exchange.Outcome{Err: errStopped}
	}
}

// isModern reads the answer to server/discover.
func isModern(o exchange.Outcome) bool {
	return o.Err == nil && (speaksModern(o.Response.Get("result", "supportedVersions")) ||
		o.Response.ErrorCode() == wire.CodeUnsupportedVersion && speaksModern(o.Response.Get("error", "data", "supported")))
}

func speaksModern(versions wire.Value) bool {
	for v := range versions.Items() {
		if v.Text() >= wire.LatestModern {
			return true
		}
	}
	return false
}

// refusal words a server's error response to the handshake.
func (in *Instance) refusal(err error) error {
	if _, theirs := errors.AsType[*exchange.Error](err); theirs {
		return fault.New(fault.ExitFailed, "handshake_refused", "%s refused the handshake: %.500s", in.server.Name, err)
	}
	return err
}
