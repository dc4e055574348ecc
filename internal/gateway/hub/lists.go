package hub

import (
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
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

// How long a list waits for servers that have never been seen. Whoever misses
// it is announced as a change, and is not waited for at the next start.
const (
	// firstPatience applies while no server at all is known,
	firstPatience = 8 * time.Second
	// nextPatience from each answer to the next,
	nextPatience = 3 * time.Second
	// and fullPatience in all.
	fullPatience = 20 * time.Second
	// livePatience is how long it waits for running servers, whose last lists stand in.
	livePatience = 500 * time.Millisecond
)

// signal wakes those who await. The caller holds the lock.
func (h *Hub) signal() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// late lists the members that are expected and not yet known. The caller holds the lock.
func (h *Hub) late(known func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(h.members), func(m *member) bool { return !m.expected || known(m) })
}

// await waits, within bounds, until known holds for every member.
func (h *Hub) await(known func(*member) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.ctx.Err() == nil {
		late := h.late(known)
		if len(late) == 0 {
			return
		}
		wait := time.Until(h.began.Add(firstPatience))
		if !h.learnt.IsZero() {
			wait = min(time.Until(h.learnt.Add(nextPatience)), time.Until(h.began.Add(fullPatience)))
		}
		if wait <= 0 {
			for _, m := range late {
				m.expected = false
				h.opts.Records.save(m.server, m.key, record{Slow: true})
				m.server.Say("it is slow to start, so it will be listed when it is ready")
			}
			return
		}
		changed := h.changed
		h.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(wait):
		case <-h.ctx.Done():
		}
		h.mu.Lock()
	}
}

// knows is the condition that these lists of a member are as known as they can be.
func knows(ks ...kind) func(*member) bool {
	return func(m *member) bool {
		return !slices.ContainsFunc(ks, func(k kind) bool { return !m.lists[k].known && !m.lists[k].failed })
	}
}

// when runs then once these lists are known: at once if they are, which keeps requests in order.
func (h *Hub) when(known func(*member) bool, then func()) {
	h.mu.Lock()
	now := len(h.late(known)) == 0
	h.mu.Unlock()
	if now {
		then()
		return
	}
	go func() {
		h.await(known)
		then()
	}()
}

// list answers with all servers' items on one page.
func (h *Hub) list(c *exchange.Call, k kind) {
	if c.Request.Get("params", "cursor").Text() != "" {
		c.Refuse(wire.CodeInvalidParams, "the cursor is unknown")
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
	members, lists := h.members, make([][]wire.Value, len(h.members))
	for i, m := range members {
		lists[i] = m.lists[k].items
	}
	h.mu.Unlock()
	for i, m := range members {
		// The filter may have been edited since the list was read.
		if filter := &m.server.Manifest().Tools; k == tools && filter.Restricts() {
			lists[i] = slices.DeleteFunc(slices.Clone(lists[i]), func(tool wire.Value) bool { return !filter.Offers(tool.Get("name").Text()) })
		}
	}
	c.Answer(wire.Object(wire.Field(catalog[k].key, wire.Array(merge(k, members, lists)...))))
}

// merge gives the members' items the names that the client knows them by.
func merge(k kind, members []*member, lists [][]wire.Value) []wire.Value {
	key, claims := catalog[k].name, map[string]int{}
	var shared map[string]bool
	if k == templates {
		shared = overlapping(lists)
	}
	if k == resources {
		for _, items := range lists {
			theirs := map[string]bool{}
			for _, item := range items {
				theirs[item.Get(key).Text()] = true
			}
			for uri := range theirs {
				claims[uri]++
			}
		}
	}
	var merged []wire.Value
	seen := map[string]bool{}
	for i, m := range members {
		for _, item := range lists[i] {
			own := item.Get(key).Text()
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
				item = item.With(wire.String(name), key)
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
