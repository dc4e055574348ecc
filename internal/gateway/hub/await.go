package hub

import (
	"slices"
	"time"
)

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

// late reports whether a member is expected, and not yet known. The caller holds the lock.
func (m *member) late(known func(*member) bool) bool { return m.expected && !known(m) }

// complete reports whether no member is late. The caller holds the lock.
func (h *Hub) complete(known func(*member) bool) bool {
	return !slices.ContainsFunc(h.members, func(m *member) bool { return m.late(known) })
}

// await waits, within bounds, until known holds for every member.
func (h *Hub) await(known func(*member) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.ctx.Err() == nil && !h.complete(known) {
		wait := time.Until(h.began.Add(firstPatience))
		if !h.learnt.IsZero() {
			wait = min(time.Until(h.learnt.Add(nextPatience)), time.Until(h.began.Add(fullPatience)))
		}
		if wait <= 0 {
			for _, m := range h.members {
				if m.late(known) {
					m.expected = false
					h.opts.Records.save(m.server, m.key, record{Slow: true})
					m.server.Say("it is slow to start, so it will be listed when it is ready")
				}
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
	now := h.complete(known)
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
