package hub

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// firstLookPatience is how long a new process's lists may hold up its first call.
const firstLookPatience = 2 * time.Second

// member is one server in a hub. What can change is guarded by the hub's lock.
type member struct {
	h        *Hub
	server   *instance.Server
	prefix   string
	instance *instance.Instance

	key      string     // of its record
	greeting wire.Value // its capabilities and instructions
	lists    [kinds]list
	// expected is set while it is worth waiting for what isn't known yet.
	expected bool
	// called is set once a client has called it, which may be what starts a process.
	called  bool
	process *process

	// Sets of what it has been given: see remember.
	taskTokens, clientTasks map[string]bool
	// aliases maps its resources' URIs to the ones that the client subscribed to.
	aliases map[string]string
}

// list is a server's items, under their own names.
type list struct {
	items         []wire.Value
	names         []string // of the items
	known, failed bool
}

// newList leaves out the items that have no name.
func newList(k kind, items []wire.Value) list {
	l := list{known: true}
	for _, item := range items {
		if name := item.Get(catalog[k].name).Text(); name != "" {
			l.items, l.names = append(l.items, item), append(l.names, name)
		}
	}
	return l
}

// process is one run of a member's server.
type process struct {
	ctx  context.Context
	peer exchange.Peer
	key  string
	// open is set once calls can reach it, and used once one may have. From then on
	// its lists may say something about that client, and are not recorded for others.
	open, used bool
	unrecorded bool
	read       [kinds]bool
	fetches    [kinds]*fetch
}

// fetch is a list being read.
type fetch struct {
	began time.Time
	done  chan struct{}
	// again is set if the list may have changed since; announce, if the client should be told.
	again, announce bool
}

func (h *Hub) newMember(s *instance.Server) *member {
	m := &member{h: h, server: s, prefix: prefix(s.Name), aliases: map[string]string{}}
	m.instance = s.New(instance.Options{
		Client: exchange.Funcs{OnCall: m.askOutsideCall, OnNotify: m.event}, Shared: h.opts.Shared, Hello: h.hello,
		Opened: m.opened, Failed: m.failed,
	})
	if h.level != nil {
		m.instance.SetLevel(h.level)
	}
	return m
}

func (m *member) failed(error) {
	m.h.mu.Lock()
	defer m.h.mu.Unlock()
	m.expected = false
	m.h.signal()
}

// opened reads a new process's lists.
func (m *member) opened(ctx context.Context, peer exchange.Peer, greeting wire.Value) {
	h, theirs := m.h, greeting.Get("capabilities")
	if h.hello.Modern() {
		bridge.FollowChanges(ctx, peer, bridge.Meta(h.hello), theirs, m.event)
	}
	h.mu.Lock()
	p := &process{ctx: ctx, peer: peer, key: recordKey(m.server.Manifest(), h.hello)}
	m.process = p
	m.greeting = wire.Object(wire.Field("capabilities", theirs), wire.Field("instructions", greeting.Get("instructions")))
	var fetches []*fetch
	for k := range kinds {
		fetches = append(fetches, m.refresh(k, true))
	}
	h.learnt = time.Now()
	h.signal()
	h.mu.Unlock()
	awaitFetches(fetches, firstLookPatience)
	h.mu.Lock()
	defer h.mu.Unlock()
	p.open, p.used = true, m.called
}

func awaitFetches(fetches []*fetch, patience time.Duration) {
	for _, f := range fetches {
		if f != nil {
			select {
			case <-f.done:
			case <-time.After(time.Until(f.began.Add(patience))):
			}
		}
	}
}

// refresh reads a list from the running process, if there is one. The caller holds the lock.
func (m *member) refresh(k kind, announce bool) *fetch {
	p := m.process
	if p == nil || p.ctx.Err() != nil {
		return nil
	}
	f := p.fetches[k]
	if f == nil {
		f = &fetch{began: time.Now(), done: make(chan struct{})}
		p.fetches[k] = f
		go m.fetch(p, f, k, m.greeting.Get("capabilities", catalog[k].capability).Present())
	}
	f.again, f.announce = true, f.announce || announce
	return f
}

func (m *member) fetch(p *process, f *fetch, k kind, offered bool) {
	defer close(f.done)
	h := m.h
	for {
		h.mu.Lock()
		again, announce := f.again, f.announce
		f.again, f.announce = false, false
		if !again {
			p.fetches[k] = nil
		}
		h.mu.Unlock()
		if !again {
			return
		}
		var items []wire.Value
		var err error
		if offered {
			items, err = exchange.List(p.ctx, p.peer, catalog[k].method, catalog[k].key, h.params())
		}
		if theirs, ok := errors.AsType[*exchange.Error](err); ok && theirs.Response.ErrorCode() == wire.CodeMethodNotFound {
			err = nil
		}
		if err != nil {
			if p.ctx.Err() == nil {
				m.server.Say(catalog[k].method + " failed: " + err.Error())
			}
			m.settle(p, k)
		} else if m.store(p, k, items) && announce {
			h.announce(k)
		}
	}
}

// params are those of the hub's own requests.
func (h *Hub) params() wire.Value {
	if h.hello.Modern() {
		return wire.Object(wire.Field("_meta", bridge.Meta(h.hello)))
	}
	return wire.Object()
}

// settle stops anyone waiting for a list that can't be read. What was known of it stays.
func (m *member) settle(p *process, k kind) {
	m.h.mu.Lock()
	defer m.h.mu.Unlock()
	if m.process == p {
		m.lists[k].failed, p.read[k] = true, true
		m.keep(p)
		m.h.signal()
	}
}

// store reports whether the client may hold another version of the list.
func (m *member) store(p *process, k kind, items []wire.Value) (changed bool) {
	h := m.h
	l := newList(k, slices.DeleteFunc(items, func(item wire.Value) bool { return item.CheckCase(catalog[k].name) != nil }))
	h.mu.Lock()
	if m.process != p || p.key != m.key {
		h.mu.Unlock()
		return false
	}
	changed = !slices.EqualFunc(m.lists[k].items, l.items, func(a, b wire.Value) bool { return bytes.Equal(a, b) })
	m.lists[k] = l
	p.read[k] = true
	m.keep(p)
	changed = changed && h.listed[k] || p.used
	h.learnt = time.Now()
	h.signal()
	h.mu.Unlock()
	return changed
}

// keep records the lists once all have been read, unless a client has had a
// hand in them. The caller holds the lock.
func (m *member) keep(p *process) {
	// While something is held, each start must see it again, to report it and to learn of its approval.
	if screen, ok := p.peer.(*guard.Screen); ok && screen.Withheld() && !p.used {
		if !p.unrecorded {
			m.h.opts.Records.save(m.server, p.key, record{})
		}
		p.unrecorded = true
		return
	}
	if p.used || p.key != m.key || p.ctx.Err() != nil || slices.Contains(p.read[:], false) || m.lists[tools].failed {
		return
	}
	r := record{Greeting: m.greeting, Stamp: m.server.Guard().Stamp(), Lists: map[string][]wire.Value{}}
	for k := range kinds {
		r.Lists[catalog[k].key] = nil
		if !m.lists[k].failed { // else what is held may be from a process that was used
			r.Lists[catalog[k].key] = m.lists[k].items
		}
	}
	m.h.opts.Records.save(m.server, p.key, r)
}
