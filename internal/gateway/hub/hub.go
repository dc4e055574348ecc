// Package hub makes many servers look like one, to the clients of one era and
// one set of capabilities. It answers lists from what it knows, and starts a
// server only to learn its lists or to call it.
package hub

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Options say whom a hub serves.
type Options struct {
	// Client takes what belongs to no call.
	Client exchange.Peer
	// Shared says that the calls come from several modern clients.
	Shared  bool
	Records *Records
	// Guard records the calls that name no server.
	Guard guard.Log
}

// Hub is a Peer made of many servers.
type Hub struct {
	opts      Options
	ctx       context.Context
	stop      context.CancelFunc
	listeners bridge.Listeners
	leaving   sync.WaitGroup
	// ready is closed once a legacy client has finished its handshake.
	ready     chan struct{}
	readyOnce sync.Once

	mu      sync.Mutex
	hello   *wire.Message // set by the first request
	servers []*instance.Server
	members []*member
	named   map[string]*member // the members by prefix
	level   *wire.Message
	listed  [kinds]bool
	links   map[string]*member // the URIs in tools' results
	// changed is closed, and replaced, when something has been learnt.
	changed       chan struct{}
	began, learnt time.Time
}

// New starts nothing.
func New(opts Options, servers []*instance.Server) *Hub {
	h := &Hub{opts: opts, servers: servers, ready: make(chan struct{}), changed: make(chan struct{}), links: map[string]*member{}}
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h
}

// Start does nothing: a hub can't greet a server before it has met its client.
func (h *Hub) Start() {}

// Stateless is false, since lists may depend on a client's capabilities.
func (h *Hub) Stateless() bool { return false }

// meet takes the client's era and capabilities from its first request, and
// reports whether it is modern.
func (h *Hub) meet(m *wire.Message) (modern bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hello != nil {
		return h.hello.Modern()
	}
	switch {
	case m.Modern():
		h.hello = bridge.Discover(m)
	case m.Method == "initialize":
		h.hello = m
	default:
		h.hello = bridge.Initialize(m)
	}
	h.arrange()
	return h.hello.Modern()
}

// beReady notes that a legacy client is past its handshake.
func (h *Hub) beReady() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hello != nil && !h.hello.Modern() {
		h.readyOnce.Do(func() { close(h.ready) })
	}
}

func (h *Hub) all() []*member {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.members
}

// Close returns once the servers are gone.
func (h *Hub) Close() {
	h.mu.Lock()
	h.stop()
	for _, m := range h.members {
		h.leaving.Go(m.instance.Close)
	}
	h.members, h.named = nil, nil
	h.mu.Unlock()
	h.leaving.Wait()
}

// Call takes the client's requests.
func (h *Hub) Call(c *exchange.Call) {
	m := c.Request
	if m.Method == "ping" && !m.Modern() {
		c.Answer(wire.Object())
		return
	}
	modern := h.meet(m)
	if m.Method != "initialize" {
		h.beReady()
	}
	if modern {
		if !bridge.Admit(c) {
			return
		}
		c = bridge.Modernized(c, bridge.Self())
	}
	if k := slices.IndexFunc(catalog[:], func(k kindInfo) bool { return k.method == m.Method }); k >= 0 {
		go h.list(c, kind(k))
		return
	}
	switch method := m.Method; {
	case method == "initialize":
		go func() { c.Answer(h.identity(false).InitializeResult(m)) }()
	case method == "server/discover" && modern:
		go func() { c.Answer(h.identity(true).DiscoverResult()) }()
	case m.Listens() && modern:
		h.listen(c)
	case method == "logging/setLevel":
		h.setLevel(c)
	case guard.Covers(m):
		h.callNamed(c, tools, "params", "name")
	case method == "prompts/get":
		h.callNamed(c, prompts, "params", "name")
	case method == "completion/complete" && m.Get("params", "ref", "type").Text() == "ref/prompt":
		h.callNamed(c, prompts, "params", "ref", "name")
	case method == "completion/complete":
		h.callResource(c, "params", "ref", "uri")
	case method == "resources/read", method == "resources/subscribe", method == "resources/unsubscribe":
		h.callResource(c, "params", "uri")
	case method == "tasks/list" && !modern:
		go h.listTasks(c)
	case strings.HasPrefix(method, "tasks/"):
		h.callTask(c)
	default:
		c.Unknown()
	}
}

// Notify takes the client's notifications.
func (h *Hub) Notify(m *wire.Message) {
	switch m.Method {
	case "notifications/initialized":
		h.beReady()
	case "notifications/roots/list_changed":
		for _, member := range h.all() {
			member.instance.Notify(m)
		}
	case "notifications/tasks/status":
		for _, member := range h.all() {
			if member.ownsClientTask(m.Get("params", "taskId").Text()) {
				member.instance.Notify(m)
			}
		}
	}
}

func (h *Hub) listen(c *exchange.Call) {
	if !c.Request.Meta(wire.MetaCapabilities).Get("extensions", bridge.TasksExtension).Present() {
		for range c.Request.Get("params", "notifications", "taskIds").Items() {
			c.Reply(wire.NewError(c.Request.ID, wire.CodeMissingCapability, "Missing required client capability",
				wire.Value(nil).With(wire.Object(), "requiredCapabilities", "extensions", bridge.TasksExtension)), nil)
			return
		}
	}
	h.listeners.Serve(h.ctx, c, capabilities, map[string]bridge.Follow{"resourceSubscriptions": h.followResource, "taskIds": h.followTask})
}

func (h *Hub) setLevel(c *exchange.Call) {
	if bridge.Severity(c.Request.Get("params", "level")) < 0 {
		c.Refuse(wire.CodeInvalidParams, "there is no such log level")
		return
	}
	h.mu.Lock()
	h.level = c.Request
	h.mu.Unlock()
	for _, m := range h.all() {
		m.instance.SetLevel(c.Request)
	}
	c.Answer(wire.Object())
}

// tell sends the client a notification that belongs to no call.
func (h *Hub) tell(m *wire.Message) {
	select {
	case <-h.ready:
		h.opts.Client.Notify(m)
	default:
		h.listeners.Publish(m)
	}
}
