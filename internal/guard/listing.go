package guard

import (
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// listing is a process's tools, or its prompts.
type listing struct {
	screen *Screen
	kind   pin.Kind
	key    string

	mu       sync.Mutex
	catalogs map[string]*catalog // by audience
	// reads counts the catalogs that were begun.
	reads   int
	waiting []*waiter
}

// list forwards a client's request for a page, and leaves out of the answer what it must not see.
func (l *listing) list(c *exchange.Call) {
	s := l.screen
	if s.pins == nil && l.kind == pin.Prompt {
		s.Peer.Call(c)
		return
	}
	if s.pins == nil || s.pins.Seen(l.kind) {
		l.relay(c)
		return
	}
	l.wait(c, func() func() {
		if err := s.see(c.Request, l); err != nil {
			return func() { fail(c, err) }
		}
		return func() { l.relay(c) }
	})
}

func (l *listing) relay(c *exchange.Call) {
	cat := l.begin()
	l.screen.Peer.Call(c.Via(c.Request, func(response *wire.Message, err error) {
		if err != nil || response.Failed() {
			c.Reply(response, err)
			return
		}
		list, next := response.Get("result", l.key), response.Get("result", "nextCursor")
		items := slices.Collect(list.Items())
		whole := !c.Request.Get("params", "cursor").Present() && !next.Present()
		kept := l.judge(cat, c.Request, items, whole)
		if !whole {
			cat = nil // the next call reads all pages
		}
		l.keep(c.Request, cat)
		if len(kept) < len(items) || list.Present() && !list.IsArray() {
			response = response.With(wire.Array(kept...), "result", l.key)
		}
		c.Reply(response, nil)
	}))
}

// judge enters items in a catalog, and returns those that a client may see.
func (l *listing) judge(cat *catalog, request *wire.Message, items []wire.Value, whole bool) (kept []wire.Value) {
	s, tools := l.screen, &cat.manifest.Tools
	page := pin.Page{Kind: l.kind, Client: s.client(request), Whole: whole}
	cat.entries = make(map[string]*entry, len(items))
	entries := make([]*entry, len(items))
	for i, item := range items {
		name, sound := item.Get("name").Text(), wellNamed(item)
		switch {
		case !sound && s.pins == nil && !tools.Restricts():
			entries[i] = &entry{}
		case !sound:
			s.guard.sayOnce("left out a " + string(l.kind) + " that has no name, or whose keys differ only by case")
		case l.kind == pin.Prompt || tools.Offers(name):
			if cat.entries[name] == nil {
				cat.entries[name] = &entry{}
			}
			entries[i] = cat.entries[name]
			entries[i].definitions = append(entries[i].definitions, item)
			if s.pins != nil {
				page.Items = append(page.Items, pin.NewItem(l.kind, page.Client, item))
			}
		}
	}
	if whole && l.kind == pin.Tool && len(items) > 0 && tools.Restricts() {
		s.guard.reportUnmatched(tools, items)
	}
	if s.pins != nil {
		for _, change := range s.hold(page) {
			cat.entries[change.Name].held = true
		}
	}
	for i, item := range items {
		if entries[i] != nil && !entries[i].held {
			kept = append(kept, item)
		}
	}
	return kept
}

// reportUnmatched says which of the names that were meant to restrict a tool restrict none.
func (g *Guard) reportUnmatched(tools *manifest.Tools, listed []wire.Value) {
	var names []string
	for _, item := range listed {
		names = append(names, item.Get("name").Text())
	}
	for _, pattern := range tools.Unmatched(names) {
		g.sayOnce(quote(pattern) + " matches none of its tools; tools.deny and tools.rules take the server's own names, without a prefix")
	}
}
