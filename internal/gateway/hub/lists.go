package hub

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// kind is one of a server's lists.
type kind int

const (
	tools kind = iota
	prompts
	resources
	templates
	kinds
)

type kindInfo struct {
	method, key, capability string
	name                    string // the key that tells items apart
}

var catalog = [kinds]kindInfo{
	tools:     {"tools/list", "tools", "tools", "name"},
	prompts:   {"prompts/list", "prompts", "prompts", "name"},
	resources: {"resources/list", "resources", "resources", "uri"},
	templates: {"resources/templates/list", "resourceTemplates", "resources", "uriTemplate"},
}

// firstPage refuses a request with a cursor, since a hub gives out none.
func firstPage(c *exchange.Call) bool {
	if c.Request.Get("params", "cursor").Text() != "" {
		c.Refuse(wire.CodeInvalidParams, "the cursor is unknown")
		return false
	}
	return true
}

// list answers with all servers' items on one page.
func (h *Hub) list(c *exchange.Call, k kind) {
	if !firstPage(c) {
		return
	}
	h.await(knows(k))
	var fetches []*fetch
	h.mu.Lock()
	for _, m := range h.members {
		switch p := m.process; {
		case p != nil && p.ctx.Err() == nil && (p.used || m.lists[k].failed):
			fetches = append(fetches, m.refresh(k, false))
		case p != nil && p.ctx.Err() == nil:
			fetches = append(fetches, p.fetches[k])
		case !m.lists[k].known:
			m.instance.Start()
		}
	}
	h.mu.Unlock()
	awaitFetches(fetches, livePatience)

	h.mu.Lock()
	h.listed[k] = true
	members, lists := h.members, make([]list, len(h.members))
	for i, m := range members {
		lists[i] = m.lists[k]
	}
	h.mu.Unlock()
	if k == tools {
		for i, m := range members {
			lists[i] = m.offered(lists[i])
		}
	}
	c.Answer(wire.Object(wire.Field(catalog[k].key, wire.Array(merge(k, members, lists)...))))
}

// offered returns a member's tools as its client may see them. The filter may have been edited since they were read.
func (m *member) offered(all list) (l list) {
	filter, modern := &m.server.Manifest().Tools, m.h.hello.Modern()
	for i, tool := range all.items {
		if !filter.Offers(all.names[i]) {
			continue
		}
		if !modern {
			tool = bridge.LegacyTool(tool)
		}
		l.items, l.names = append(l.items, tool), append(l.names, all.names[i])
	}
	return l
}

// merge gives the members' items the names that the client knows them by.
func merge(k kind, members []*member, lists []list) []wire.Value {
	claims := map[string]int{}
	var shared map[string]bool
	if k == templates {
		shared = overlapping(lists)
	}
	if k == resources {
		for _, l := range lists {
			for _, uri := range slices.Compact(slices.Sorted(slices.Values(l.names))) {
				claims[uri]++
			}
		}
	}
	var merged []wire.Value
	seen := map[string]bool{}
	for i, m := range members {
		for j, item := range lists[i].items {
			own := lists[i].names[j]
			name := own
			if k < resources {
				name = qualify(m.prefix, own)
			} else if claims[own] > 1 || shared[stem(own)] || isAlias(own) {
				name = alias(m.prefix, own)
			}
			if seen[name] {
				continue
			}
			if seen[name] = true; name != own {
				item = item.With(wire.String(name), catalog[k].name)
			}
			merged = append(merged, item)
		}
	}
	return merged
}

// announce tells the client that a list has changed.
func (h *Hub) announce(k kind) {
	h.tell(wire.NewNotification("notifications/"+catalog[k].capability+"/list_changed", nil))
}
