package hub

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// A name is a function of the server's name and the item's own, and of nothing
// else, so it stays the same whatever else is served. Clients store names in
// their users' permissions: changing this scheme breaks those.
const (
	separator     = "__"
	longestName   = 64
	longestPrefix = 40
	digestLength  = 8
)

// prefix stands for a server. It neither holds the separator nor ends in half of
// it, so the first separator in a name ends the prefix, and no server can spell
// another's names.
func prefix(server string) string {
	if plain(server) == server && len(server) <= longestPrefix && !strings.Contains(server+"_", separator) {
		return server
	}
	return shorten(strings.ReplaceAll(plain(server), "_", "-"), longestPrefix, "-", server)
}

// Prefix starts the name of each of a server's tools and prompts, and of no other server's.
func Prefix(server string) string { return prefix(server) + separator }

// qualify names a server's tool or prompt within ^[a-zA-Z0-9_-]{1,64}$.
func qualify(prefix, own string) string {
	name := prefix + separator + plain(own)
	if plain(own) == own && len(name) <= longestName {
		return name
	}
	return shorten(name, longestName, "_", own)
}

func plain(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, s)
}

// shorten ends s with a digest of the original, which keeps it unique.
func shorten(s string, limit int, joint, original string) string {
	sum := sha256.Sum256([]byte(original))
	return fmt.Sprintf("%s%s%x", s[:min(len(s), limit-len(joint)-digestLength)], joint, sum[:digestLength/2])
}

// mayBeShortened reports whether a name ends as shorten leaves it.
func mayBeShortened(name string) bool {
	cut := len(name) - digestLength
	return cut > 0 && name[cut-1] == '_' && strings.Trim(name[cut:], "0123456789abcdef") == ""
}

// split finds the member that a qualified name or task id belongs to.
func (h *Hub) split(name string) (m *member, rest string) {
	before, rest, _ := strings.Cut(name, separator)
	if rest == "" {
		return nil, ""
	}
	return h.member(before), rest
}

func (h *Hub) member(prefix string) *member {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.named[prefix]
}

// callNamed forwards a request for the tool or prompt that is named at path. The
// server has the last word on what exists, since the list held here may be old.
func (h *Hub) callNamed(c *exchange.Call, k kind, path ...string) {
	name := c.Request.Get(path...).Text()
	m, own := h.split(name)
	if m == nil {
		f := fault.New(fault.ExitFailed, "unknown_tool", "no server has the name %.200q", name).Fix("use a name that is listed, or add the server to the config and its profile")
		if k == tools {
			h.opts.Guard.Block(c.Request, f)
		}
		c.Refuse(wire.CodeInvalidParams, "bulkhead: "+f.Reason)
		return
	}
	if !mayBeShortened(own) {
		m.forward(c, c.Request.With(wire.String(own), path...))
		return
	}
	h.when(func(other *member) bool { return other != m || knows(k)(m) }, func() {
		h.mu.Lock()
		names := m.lists[k].names
		h.mu.Unlock()
		for _, original := range names {
			if qualify(m.prefix, original) == name {
				own = original
				break
			}
		}
		m.forward(c, c.Request.With(wire.String(own), path...))
	})
}
