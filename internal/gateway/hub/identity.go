package hub

import (
	"strings"

	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// capabilities are offered whatever the servers are, since an edit may add any.
var capabilities = wire.Value(`{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"subscribe":true,"listChanged":true},"completions":{},"logging":{}}`)

// identity joins the servers' instructions and extensions.
func (h *Hub) identity(modern bool) bridge.Identity {
	h.await(func(m *member) bool { return m.greeting != nil })
	id := bridge.Identity{Info: bridge.Self(), Capabilities: capabilities}
	var instructions []string
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range h.members {
		if text := m.greeting.Get("instructions").Text(); text != "" {
			instructions = append(instructions, "# "+m.server.Name+" (the tools and prompts named "+m.prefix+"__*)\n\n"+text)
		}
		theirs := m.greeting.Get("capabilities")
		for name, settings := range theirs.Get("extensions").Members() {
			id.Capabilities = id.Capabilities.With(settings, "extensions", name)
		}
		if !modern && theirs.Get("tasks").Present() {
			id.Capabilities = id.Capabilities.With(wire.Value(`{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`), "tasks")
		}
	}
	if instructions != nil {
		id.Instructions = wire.String(strings.Join(instructions, "\n\n"))
	}
	return id
}
