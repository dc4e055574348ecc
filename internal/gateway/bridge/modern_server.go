package bridge

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// The bounds on one request's rounds of input.
const (
	maxRounds = 64
	maxInputs = 64
	// retryPause is the wait when a server wants a retry and no input.
	retryPause = 100 * time.Millisecond
)

// ModernServer stands for a modern server before one legacy client.
type ModernServer struct {
	ctx            context.Context
	server, client exchange.Peer
	meta           wire.Value
	// Greeting is the result of the client's initialize.
	Greeting wire.Value

	listen        sync.Once
	mu            sync.Mutex
	stamped       wire.Value // meta with the log level
	subscriptions map[string]context.CancelFunc
}

// NewModernServer joins the client that sent initialize to the server that gave
// discovered, until ctx ends.
func NewModernServer(ctx context.Context, server, client exchange.Peer, initialize *wire.Message, discovered wire.Value) *ModernServer {
	id := Identity{
		Info:         discovered.Get("_meta", wire.MetaServerInfo).Or(Self()),
		Capabilities: withoutTasks(discovered.Get("capabilities")),
		Instructions: discovered.Get("instructions"),
	}
	b := &ModernServer{
		ctx: ctx, server: server, client: client, meta: Meta(initialize),
		Greeting: id.InitializeResult(initialize), subscriptions: map[string]context.CancelFunc{},
	}
	// A legacy client gets log messages without asking.
	if b.stamped = b.meta; id.Capabilities.Get("logging").Present() {
		b.stamped = b.meta.With(wire.String("info"), wire.MetaLogLevel)
	}
	return b
}

// Notify takes the client's notifications. None has a modern counterpart.
func (b *ModernServer) Notify(m *wire.Message) {
	if m.Method == "notifications/initialized" {
		b.listen.Do(func() { FollowChanges(b.ctx, b.server, b.meta, b.Greeting.Get("capabilities"), b.client.Notify) })
	}
}

// Call takes the client's requests.
func (b *ModernServer) Call(c *exchange.Call) {
	switch c.Request.Method {
	case "initialize":
		c.Refuse(wire.CodeInvalidRequest, "the session is initialized already")
	case "ping":
		c.Answer(wire.Object())
	case "logging/setLevel":
		b.setLevel(c)
	case "resources/subscribe", "resources/unsubscribe":
		b.subscribe(c)
	default:
		b.round(c, b.stamp(c.Request), 0)
	}
}

func (b *ModernServer) setLevel(c *exchange.Call) {
	level := c.Request.Get("params", "level")
	if Severity(level) < 0 {
		c.Refuse(wire.CodeInvalidParams, "there is no such log level")
		return
	}
	b.mu.Lock()
	b.stamped = b.meta.With(level, wire.MetaLogLevel)
	b.mu.Unlock()
	c.Answer(wire.Object())
}

func (b *ModernServer) subscribe(c *exchange.Call) {
	uri := c.Request.Get("params", "uri")
	ctx, cancel := context.WithCancel(b.ctx)
	b.mu.Lock()
	previous := b.subscriptions[uri.Text()]
	b.subscriptions[uri.Text()] = cancel
	if c.Request.Method == "resources/unsubscribe" {
		delete(b.subscriptions, uri.Text())
	}
	b.mu.Unlock()
	if previous != nil {
		previous()
	}
	if c.Request.Method == "resources/unsubscribe" {
		cancel()
		c.Answer(wire.Object())
		return
	}
	c.OnCancel(func(*wire.Message) { cancel() })
	go func() {
		if err := Subscribe(ctx, b.server, b.meta, "resourceSubscriptions", uri.Text(), b.client.Notify); err != nil {
			c.Reply(nil, err)
			return
		}
		c.Answer(wire.Object())
	}()
}

// stamp gives a request the _meta that replaces the handshake.
func (b *ModernServer) stamp(request *wire.Message) *wire.Message {
	b.mu.Lock()
	meta := b.stamped
	b.mu.Unlock()
	if theirs := withoutEraKeys(request); theirs != nil {
		for key, value := range meta.Members() {
			theirs = append(theirs, wire.Field(key, value))
		}
		meta = wire.Object(theirs...)
	}
	return request.With(meta, "params", "_meta")
}

// round sends a request, and again with the client's input for as long as the server asks.
func (b *ModernServer) round(c *exchange.Call, request *wire.Message, n int) {
	next := c.Via(request, func(response *wire.Message, err error) {
		if err != nil {
			c.Reply(nil, err)
			return
		}
		switch kind := response.Get("result", "resultType").Text(); {
		case kind == "" || kind == "complete":
			c.Reply(response, nil)
		case kind != "input_required":
			c.Reply(nil, fmt.Errorf("the server gave a result of the type %.64q, which this client can't take", kind))
		case n == maxRounds:
			c.Reply(nil, fmt.Errorf("the server asked for input more than %d times in one request", maxRounds))
		default:
			go func() {
				inputs, err := b.gather(c, response.Get("result", "inputRequests"))
				if err != nil {
					c.Reply(nil, err)
					return
				}
				b.round(c, request.With(inputs, "params", "inputResponses").With(response.Get("result", "requestState"), "params", "requestState"), n+1)
			}()
		}
	})
	next.Verbatim = c.Verbatim && n == 0 // a retry needs an id of its own
	b.server.Call(next)
}

// gather puts a server's input requests to the client, one after another.
func (b *ModernServer) gather(c *exchange.Call, requests wire.Value) (wire.Value, error) {
	ctx, cancel := context.WithCancelCause(b.ctx)
	defer cancel(nil)
	c.OnCancel(func(*wire.Message) { cancel(exchange.ErrCancelled) })
	client := c.Back
	if client == nil {
		client = b.client
	}
	var inputs []wire.Member
	for key, request := range requests.Members() {
		method, params := request.Get("method").Text(), request.Get("params")
		if len(inputs) == maxInputs {
			return nil, fmt.Errorf("the server asked for more than %d inputs at once", maxInputs)
		}
		if needs(method) == "" || params.Present() && !params.IsObject() {
			return nil, fmt.Errorf("the server asked for input that the protocol does not allow (%.64q)", method)
		}
		if params.Get("mode").Text() == "url" && params.Get("elicitationId") == nil {
			params = params.With(wire.String(rand.Text()), "elicitationId")
		}
		result, err := exchange.Do(ctx, client, method, params.Or(nil))
		if err != nil {
			return nil, fmt.Errorf("the server asked the client for %s: %w", method, err)
		}
		inputs = append(inputs, wire.Field(key, result))
	}
	if inputs == nil {
		time.Sleep(retryPause)
		return nil, nil
	}
	return wire.Object(inputs...), nil
}

// needs names the client capability for a kind of input request, if method is one.
func needs(method string) string {
	switch method {
	case "elicitation/create":
		return "elicitation"
	case "sampling/createMessage":
		return "sampling"
	case "roots/list":
		return "roots"
	}
	return ""
}
