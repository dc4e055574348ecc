package bridge

import (
	"context"
	"strings"
	"sync"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// LegacyServer stands for a legacy server before modern clients.
type LegacyServer struct {
	ctx    context.Context
	server exchange.Peer
	id     Identity
	// shared says that the calls come from several clients, and takeTurns that the
	// server could also ask them for input, without saying for which call.
	shared, takeTurns bool
	listeners         Listeners

	// following orders the server's subscribe and unsubscribe requests.
	following sync.Mutex
	followers map[string]int

	mu     sync.Mutex
	level  int                // the least severe log level that the server was asked for
	parked map[string]*flight // by requestState
	held   []*exchange.Call   // the server's requests from outside any call
	turn   *flight
	queue  []*flight
}

// NewLegacyServer wraps the server that gave initialized as the result of
// initialize, until ctx ends.
func NewLegacyServer(ctx context.Context, server exchange.Peer, initialize *wire.Message, initialized wire.Value, shared bool) *LegacyServer {
	b := &LegacyServer{
		ctx: ctx, server: server, shared: shared, level: -1, followers: map[string]int{}, parked: map[string]*flight{},
		id: Identity{
			Info:         initialized.Get("serverInfo"),
			Capabilities: withoutTasks(initialized.Get("capabilities")),
			Instructions: initialized.Get("instructions"),
		},
	}
	if initialized.Get("capabilities", "tasks", "requests", "tools", "call").Present() {
		b.server = taskRunner{server, ctx}
	}
	for _, capability := range []string{"elicitation", "sampling", "roots"} {
		b.takeTurns = b.takeTurns || shared && initialize.Get("params", "capabilities", capability).Present()
	}
	return b
}

// Greeting is the result of server/discover.
func (b *LegacyServer) Greeting() wire.Value { return b.id.DiscoverResult() }

// Notify takes a client's notifications. Apart from cancelling, the modern era has none.
func (b *LegacyServer) Notify(*wire.Message) {}

// Call takes a client's requests.
func (b *LegacyServer) Call(c *exchange.Call) {
	if !Admit(c) {
		return
	}
	c = Modernized(c, b.id.Info)
	switch m := c.Request; {
	case m.Method == "server/discover":
		c.Answer(b.Greeting())
	case m.Listens():
		b.listeners.Serve(b.ctx, c, b.id.Capabilities, map[string]Follow{"resourceSubscriptions": b.follow})
	case strings.HasPrefix(m.Method, "tasks/"):
		c.Unknown()
	case declinesPage(m):
		c.Reply(nil, fault.New(fault.ExitFailed, "input_declined", "the server needs the person to visit a page first, and that was declined"))
	case m.MayAsk() && m.Get("params", "requestState").Present():
		b.resume(c)
	default:
		b.lowerLevel(m.Meta(wire.MetaLogLevel))
		b.begin(c)
	}
}

// lowerLevel has the server log all that any request wanted. Each call is then given its share.
func (b *LegacyServer) lowerLevel(level wire.Value) {
	severity := Severity(level)
	if severity < 0 || !b.id.Capabilities.Get("logging").Present() {
		return
	}
	b.mu.Lock()
	lower := b.level < 0 || severity < b.level
	if lower {
		b.level = severity
	}
	b.mu.Unlock()
	if lower {
		b.server.Call(exchange.New("logging/setLevel", wire.Object(wire.Field("level", level)), func(*wire.Message, error) {}))
	}
}

func (b *LegacyServer) follow(ctx context.Context, uri string, _ func(*wire.Message)) bool {
	if !b.id.Capabilities.Get("resources", "subscribe").True() {
		return false
	}
	params := wire.Object(wire.Field("uri", wire.String(uri)))
	b.following.Lock()
	defer b.following.Unlock()
	if b.followers[uri] == 0 {
		if _, err := exchange.Do(ctx, b.server, "resources/subscribe", params); err != nil {
			return false
		}
	}
	b.followers[uri]++
	context.AfterFunc(ctx, func() {
		b.following.Lock()
		defer b.following.Unlock()
		if b.followers[uri]--; b.followers[uri] == 0 {
			delete(b.followers, uri)
			// If this fails, the events are dropped here instead.
			_, _ = exchange.Do(b.ctx, b.server, "resources/unsubscribe", params)
		}
	})
	return true
}

// Outlet takes what the server sends outside any call.
func (b *LegacyServer) Outlet() exchange.Peer {
	return exchange.Funcs{OnNotify: b.listeners.Publish, OnCall: b.hold}
}

// withoutEra removes what only a modern server would understand.
func withoutEra(request *wire.Message) *wire.Message {
	return request.With(wire.Object(withoutEraKeys(request)...), "params", "_meta").With(nil, "params", "inputResponses").With(nil, "params", "task")
}
