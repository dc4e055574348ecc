package egress

import (
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// CodeCallEnded is the code of a connection or request that was cut with the call that allowed it.
const CodeCallEnded = "call_ended"

// enact puts rules in force for the calls in flight. Nil stands for the present ones.
func (g *Gate) enact(next *rules) {
	g.enacting.Lock()
	defer g.enacting.Unlock()
	if next == nil {
		next = g.rules.Load()
	}
	// This comes before the calls are read, so that follow misses none that begins or ends after.
	g.perCall.Store(next.PerCall())
	g.rules.Store(&rules{next.During(g.config.Calls.List()), next.current})
}

// follow opens a call's rules before the server hears of the call, and closes
// them before the client hears of its end.
func (g *Gate) follow(ended *inflight.Call) {
	if !g.perCall.Load() {
		return
	}
	g.enact(nil)
	if ended == nil {
		return
	}
	for _, l := range g.lapsed() {
		// Clients keep connections alive, so this is the usual end of one, and no news for the person.
		if !l.upstream {
			g.journal.Cut(rule.Block(l.verdict.Target, CodeCallEnded, "cut at the end of the call: %s", l.verdict.Reason), ended)
		}
		l.cut()
	}
}
