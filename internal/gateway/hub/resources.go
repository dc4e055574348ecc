package hub

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// URIs pass unchanged, since tools' results and descriptions refer to them. Only
// one that several servers could claim is given an alias that names the server.
const aliasScheme = "bulkhead://"

func alias(prefix, uri string) string { return aliasScheme + prefix + "/" + uri }

func isAlias(uri string) bool { return strings.HasPrefix(uri, aliasScheme) }

// owner finds the one server that a URI is sent to, and its URI there.
func (h *Hub) owner(uri string) (*member, string) {
	if rest, ok := strings.CutPrefix(uri, aliasScheme); ok {
		prefix, own, _ := strings.Cut(rest, "/")
		return h.member(prefix), own
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	linker := h.links[uri]
	has := func(m *member, k kind, match func(string) bool) bool {
		return slices.ContainsFunc(m.lists[k].names, match)
	}
	scheme, _, _ := strings.Cut(uri, ":")
	same := func(s string) bool { return s == uri }
	sameScheme := func(s string) bool { return strings.HasPrefix(s, scheme+":") }
	// From the strongest claim to the weakest. A guess must be the only one.
	for _, claim := range []struct {
		holds func(*member) bool
		guess bool
	}{
		{holds: func(m *member) bool { return has(m, resources, same) || has(m, templates, same) }},
		{holds: func(m *member) bool { return has(m, templates, func(t string) bool { return fits(uri, t) }) }},
		{holds: func(m *member) bool { return m == linker || m.showsWith(uri) }},
		{guess: true, holds: func(m *member) bool { return has(m, resources, sameScheme) || has(m, templates, sameScheme) }},
		{guess: true, holds: func(m *member) bool { return m.greeting.Get("capabilities", "resources").Present() }},
	} {
		switch claimants := slices.DeleteFunc(slices.Clone(h.members), func(m *member) bool { return !claim.holds(m) }); {
		case slices.Contains(claimants, linker):
			return linker, uri
		case len(claimants) == 1, len(claimants) > 1 && !claim.guess:
			return claimants[0], uri
		}
	}
	return nil, ""
}

// showsWith reports whether one of the member's tools names uri as its user interface.
func (m *member) showsWith(uri string) bool {
	return slices.ContainsFunc(m.lists[tools].items, func(tool wire.Value) bool {
		return tool.Get("_meta", "ui", "resourceUri").Text() == uri
	})
}

// callResource forwards a request for the resource that is named at path.
func (h *Hub) callResource(c *exchange.Call, path ...string) {
	h.when(knows(resources, templates), func() {
		uri := c.Request.Get(path...).Text()
		m, own := h.owner(uri)
		if m == nil || uri == "" {
			c.Reply(wire.NewError(c.Request.ID, wire.CodeResourceNotFound, fmt.Sprintf("bulkhead: no server has the resource %.200q", uri),
				wire.Object(wire.Field("uri", wire.String(uri)))), nil)
			return
		}
		h.mu.Lock()
		switch c.Request.Method {
		case "resources/subscribe":
			m.aliases[own] = uri
		case "resources/unsubscribe":
			delete(m.aliases, own)
		}
		h.mu.Unlock()
		request := c.Request
		if own != uri {
			request = request.With(wire.String(own), path...)
		}
		m.forward(c.Via(c.Request, func(response *wire.Message, err error) {
			if err == nil && own != uri {
				response = underAlias(response, own, uri)
			}
			// A server has one tenant, and can't know that its URIs mean other things to the rest.
			if err == nil && c.Caller != nil && c.Caller.Tenant != "" && response.Get("result", "cacheScope") != nil {
				response = response.With(wire.String("private"), "result", "cacheScope")
			}
			c.Reply(response, err)
		}), request)
	})
}

// underAlias gives the contents of a resource the URI that the client asked for.
func underAlias(response *wire.Message, own, uri string) *wire.Message {
	if !response.Get("result", "contents").IsArray() {
		return response
	}
	var contents []wire.Value
	for item := range response.Get("result", "contents").Items() {
		if item.Get("uri").Text() == own {
			item = item.With(wire.String(uri), "uri")
		}
		contents = append(contents, item)
	}
	return response.With(wire.Array(contents...), "result", "contents")
}

// noteLinks remembers who gave out a URI, for resources that no list holds.
func (m *member) noteLinks(response *wire.Message) {
	content := response.Get("result", "content")
	if !bytes.Contains(content, []byte(`uri"`)) {
		return
	}
	for block := range content.Items() {
		if uri := block.Get("uri").Or(block.Get("resource", "uri")).Text(); uri != "" {
			m.h.mu.Lock()
			m.h.links = remember(m.h.links, uri, m)
			m.h.mu.Unlock()
		}
	}
}

// updated passes on a change to a resource that a legacy client has subscribed
// to at this server, or to a part of one.
func (m *member) updated(note *wire.Message) {
	own, uri := note.Get("params", "uri").Text(), ""
	m.h.mu.Lock()
	for subscribed, as := range m.aliases {
		if rest, ok := bridge.PartOf(subscribed, own); ok && (uri == "" || rest == "") {
			uri = as + rest
		}
	}
	m.h.mu.Unlock()
	if uri != "" {
		m.h.tell(note.With(wire.String(uri), "params", "uri"))
	}
}

func (h *Hub) followResource(ctx context.Context, uri string, event func(*wire.Message)) bool {
	h.await(knows(resources, templates))
	m, own := h.owner(uri)
	return m != nil && bridge.Subscribe(ctx, m.instance, bridge.Meta(h.hello), "resourceSubscriptions", own, func(note *wire.Message) {
		if rest, ok := bridge.PartOf(own, note.Get("params", "uri").Text()); ok && note.Method == "notifications/resources/updated" {
			event(note.With(wire.String(uri+rest), "params", "uri"))
		}
	}) == nil
}
