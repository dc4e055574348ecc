package hub

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Update makes these the servers.
func (h *Hub) Update(servers []*instance.Server) {
	h.mu.Lock()
	h.servers = servers
	var changed [kinds]bool
	if h.hello != nil {
		changed = h.arrange()
	}
	h.mu.Unlock()
	for k := range kinds {
		if changed[k] {
			h.announce(k)
		}
	}
}

// arrange gives each server a member, and reports which lists that changes.
// The caller holds the lock.
func (h *Hub) arrange() (changed [kinds]bool) {
	if h.ctx.Err() != nil {
		return changed
	}
	touch := func(m *member) {
		for k := range kinds {
			changed[k] = changed[k] || len(m.lists[k].items) > 0
		}
	}
	members, named := make([]*member, len(h.servers)), make(map[string]*member, len(h.servers))
	for i, s := range h.servers {
		m := h.named[prefix(s.Name)]
		if m == nil || m.server != s {
			m = h.newMember(s)
		}
		members[i], named[m.prefix] = m, m
	}
	for i, found := range recollectAll(members) {
		if m := members[i]; found != nil {
			touch(m)
			m.recall(found)
			touch(m)
			// A client that has its list already will be told of a new server.
			m.expected = m.expected && (h.named[m.prefix] == m || !h.listed[tools])
		}
	}
	for _, m := range h.members {
		if named[m.prefix] != m {
			touch(m)
			h.leaving.Go(m.instance.Close)
		}
	}
	h.members, h.named = members, named
	h.signal()
	return changed
}

// recollection is a member's record, as far as it still holds.
type recollection struct {
	key         string
	greeting    wire.Value
	lists       [kinds]list
	fresh, slow bool
}

// recollectAll reads on every core, since a client's handshake waits for the records and pins of all servers.
func recollectAll(members []*member) []*recollection {
	found := make([]*recollection, len(members))
	var next atomic.Int64
	var readers sync.WaitGroup
	for range min(len(members), runtime.GOMAXPROCS(0)) {
		readers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(members)); i = next.Add(1) - 1 {
				found[i] = members[i].recollect()
			}
		})
	}
	readers.Wait()
	return found
}

// recollect changes nothing, and returns nil if the member has its record already.
func (m *member) recollect() *recollection {
	key := recordKey(m.server.Manifest(), m.h.hello)
	if key == m.key {
		return nil
	}
	r, fresh := m.h.opts.Records.load(m.server.Name, key)
	if r.Greeting != nil && r.Stamp != m.server.Guard().Stamp() {
		return &recollection{key: key}
	}
	found := &recollection{key: key, greeting: r.Greeting, fresh: fresh, slow: r.Slow}
	for k := range kinds {
		if items, known := r.Lists[catalog[k].key]; known {
			found.lists[k] = newList(k, items)
		}
	}
	return found
}

// recall takes up a record, and starts the server if that won't do. The caller holds the lock.
func (m *member) recall(r *recollection) {
	m.key, m.greeting, m.lists = r.key, r.greeting, r.lists
	if m.expected = m.greeting == nil && !r.slow; m.expected {
		m.h.began = time.Now()
	}
	if m.greeting != nil || m.expected && !m.h.learnt.IsZero() {
		m.h.learnt = time.Now()
	}
	if !r.fresh || slices.ContainsFunc(m.lists[:], func(l list) bool { return !l.known }) {
		m.instance.Start()
	}
}
