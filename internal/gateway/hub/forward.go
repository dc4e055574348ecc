package hub

import (
	"strings"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// The bounds on each set of things that a hub remembers for routing.
const (
	maxRemembered     = 4096
	longestRemembered = 4096
)

// remember adds to a bounded map, at the cost of some other entry if it is full.
func remember[V any](set map[string]V, key string, value V) map[string]V {
	if set == nil {
		set = map[string]V{}
	}
	for other := range set {
		if len(set) < maxRemembered {
			break
		}
		delete(set, other)
	}
	if len(key) <= longestRemembered {
		set[key] = value
	}
	return set
}

// forward sends the member a client's request, already in the server's own names.
func (m *member) forward(c *exchange.Call, request *wire.Message) {
	m.h.mu.Lock()
	if m.process != nil && m.process.open {
		m.process.used = true
	}
	m.called = true
	if token := request.Meta("progressToken").ID(); token != "" && request.Get("params", "task").Present() {
		m.taskTokens = remember(m.taskTokens, string(token.Key()), true)
	}
	m.h.mu.Unlock()
	next := c.Via(m.inward(request, "params"), func(response *wire.Message, err error) {
		if err == nil && !response.Failed() {
			m.noteLinks(response)
			if response = m.taskResult(request, m.outward(response, "result")); !request.Modern() {
				response = bridge.LegacyOutput(response)
			}
		}
		c.Reply(response, err)
	})
	next.Back = &during{m, c.Back}
	m.instance.Call(next)
}

// during is the client as a member's server sees it during one call.
type during struct {
	m      *member
	client exchange.Peer
}

func (d *during) Call(c *exchange.Call) { d.m.ask(d.client, c) }

func (d *during) Notify(note *wire.Message) {
	if note.Method == "notifications/progress" || note.Method == "notifications/message" {
		d.client.Notify(d.m.outward(note, "params"))
	} else {
		d.m.event(note)
	}
}

// askOutsideCall holds a server's request until the client is ready for one.
func (m *member) askOutsideCall(c *exchange.Call) {
	h := m.h
	select {
	case <-h.ready:
		m.ask(h.opts.Client, c)
		return
	default:
	}
	if h.hello.Modern() || c.Request.Method == "ping" {
		exchange.Funcs{}.Call(c)
		return
	}
	go func() {
		select {
		case <-h.ready:
			m.ask(h.opts.Client, c)
		case <-h.ctx.Done():
			c.Reply(nil, h.ctx.Err())
		}
	}()
}

// event takes a server's notification that belongs to no call. One that names
// an id passes only if the id is that server's.
func (m *member) event(note *wire.Message) {
	h := m.h
	switch note.Method {
	case "notifications/tools/list_changed", "notifications/prompts/list_changed", "notifications/resources/list_changed":
		h.mu.Lock()
		defer h.mu.Unlock()
		for k := range kinds {
			if strings.Contains(note.Method, "/"+catalog[k].capability+"/") {
				m.refresh(k, true)
			}
		}
	case "notifications/resources/updated":
		m.updated(note)
	case "notifications/progress":
		h.mu.Lock()
		own := m.taskTokens[string(note.Get("params", "progressToken").ID().Key())]
		h.mu.Unlock()
		if own {
			h.tell(m.outward(note, "params"))
		}
	case "notifications/tasks/status", "notifications/tasks":
		h.tell(m.qualifyTask(m.outward(note, "params"), "params", "taskId"))
	case "notifications/cancelled":
	default:
		h.tell(m.outward(note, "params"))
	}
}
