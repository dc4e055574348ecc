// Package guard is the one check that every tool call passes on its way to a
// server, and every definition on its way to a client.
//
// A Guard holds what lasts as long as a server's entry. A Screen stands before
// one of its processes. A call goes through these steps, which are in call.go:
// filter, pin, schema, rate, a person's approval, per-call grants, audit.
package guard

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/consent"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	longestName = 256 // of a tool, on the log
	// mostReports bounds the things that are remembered as said.
	mostReports = 4096
)

// Log records what becomes of calls.
type Log struct {
	// Server is empty for calls that name none.
	Server string
	Audit  audit.Recorder
	// Notify tells the person something. It makes the text safe to show.
	Notify func(string)
}

// Block records a tool call that goes no further.
func (l Log) Block(request *wire.Message, f *fault.Error) {
	l.recordOrSay(audit.Record{
		Server: l.Server, Event: audit.ToolBlocked, Tool: text.Cut(request.Get("params", "name").Text(), longestName), Traceparent: request.Traceparent(),
		Code: f.Code, Reason: f.Reason, Remedy: f.Remedy,
	})
}

// recordOrSay is for what has happened already, and so can't be refused.
func (l Log) recordOrSay(r audit.Record) {
	if err := l.Audit.Record(r); err != nil {
		l.Notify(err.Error())
	}
}

// Options are what a Guard needs of its gateway.
type Options struct {
	Log
	// Installs is the folder of the packages that servers run from.
	Installs string
	// Pins also names the state folder.
	Pins pin.Store
	// Approved is called when a person has changed the pins while something was held.
	Approved func()
}

// Guard checks the calls to one server.
type Guard struct {
	Options
	manifest atomic.Pointer[manifest.Manifest]
	rates    rates
	edits    edits
	desk     *consent.Desk
	schemas  schemas

	mu           sync.Mutex
	stopWatching func()
	said         map[string]bool
}

// New reads nothing yet.
func New(opts Options, m *manifest.Manifest) *Guard {
	g := &Guard{Options: opts, said: map[string]bool{}, desk: consent.NewDesk(opts.Pins.State, opts.Audit, opts.Notify)}
	g.manifest.Store(m)
	return g
}

// Update puts an edited manifest in force, from the next call on.
func (g *Guard) Update(m *manifest.Manifest) {
	g.edits.made()
	g.manifest.Store(m)
}

// Covers reports whether a message is a tool call, however a server might read its method.
func Covers(m *wire.Message) bool { return strings.EqualFold(m.Method, "tools/call") }

// isNews reports whether this is the first time that something is to be said.
func (g *Guard) isNews(key string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.said[key] {
		return false
	}
	if len(g.said) >= mostReports {
		clear(g.said)
	}
	g.said[key] = true
	return true
}

func (g *Guard) say(message string) { g.Notify(g.Server + ": " + message) }

func (g *Guard) sayOnce(message string) {
	if g.isNews(message) {
		g.say(message)
	}
}
