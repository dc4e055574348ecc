// Package guard is the one check that every tool call passes on its way to a server.
package guard

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const longestName = 256 // of a tool, on the log

// Guard checks the calls to one server.
type Guard struct {
	Server string
	Audit  audit.Recorder
	// Notify tells the person that a record was lost.
	Notify func(string)
	// Installs is the folder of the packages that servers run from.
	Installs string
}

// Covers reports whether a message is a tool call, however a server might read its method.
func Covers(m *wire.Message) bool { return strings.EqualFold(m.Method, "tools/call") }

// Pass returns the call to forward, or nil if it has refused it. A tool call is
// then on the log. Its arguments and result never are. Blocked lists what the
// server's sandbox has refused since Pass was called.
func (g Guard) Pass(c *exchange.Call, blocked func() []string) *exchange.Call {
	tool := c.Request.Get("params", "name").Text()
	if tool == "" || c.Request.Method != "tools/call" {
		f := fault.New(fault.ExitFailed, "malformed_call", `a tool call needs the method "tools/call" and a tool's name`)
		g.Block(c.Request, f)
		c.Refuse(wire.CodeInvalidParams, "bulkhead: "+f.Reason)
		return nil
	}
	record := audit.Record{Server: g.Server, Event: audit.ToolCall, Tool: text.Cut(tool, longestName), Call: rand.Text()[:12]}
	if err := g.Audit.Record(record); err != nil {
		f := fault.New(fault.ExitFailed, "audit_failed", "the call was not made, because it could not be recorded: %s", fault.From(err).Reason)
		f.Remedy = fault.From(err).Remedy
		g.Notify(g.Server + ": " + f.Error())
		c.Reply(nil, f)
		return nil
	}
	return c.Via(c.Request, func(response *wire.Message, err error) {
		record.Event = audit.ToolResult
		if failed := describe(&record, response, err); !failed {
			// This record can refuse nothing, so the client need not wait for it.
			c.Reply(response, nil)
			g.recordOrSay(record)
			return
		}
		g.recordOrSay(record)
		if err == nil && g.wroteToInstall(response) {
			response = withNote(response, readOnlyNote)
		}
		switch targets := blocked(); {
		case len(targets) == 0:
		case err != nil:
			err = fmt.Errorf("%w\n\n%s", err, Note(targets))
		default:
			response = withNote(response, Note(targets))
		}
		c.Reply(response, err)
	})
}

// Block records a tool call that goes no further.
func (g Guard) Block(request *wire.Message, f *fault.Error) {
	g.recordOrSay(audit.Record{
		Server: g.Server, Event: audit.ToolBlocked, Tool: text.Cut(request.Get("params", "name").Text(), longestName),
		Code: f.Code, Reason: f.Reason, Remedy: f.Remedy,
	})
}

// recordOrSay is for what has happened already, and so can't be refused.
func (g Guard) recordOrSay(r audit.Record) {
	if err := g.Audit.Record(r); err != nil {
		g.Notify(err.Error())
	}
}

// describe fills in how a call ended, in no words of the server's.
func describe(r *audit.Record, response *wire.Message, err error) (failed bool) {
	switch {
	case err != nil:
		f := fault.From(err)
		r.Code, r.Remedy = f.Code, f.Remedy
		if f.Code != "failed" { // one without a code may quote a peer
			r.Reason, _, _ = strings.Cut(f.Reason, "\n") // a dead server's last lines follow
		}
	case response.Failed():
		r.Code, r.Reason = "rpc_error", fmt.Sprintf("the server answered with error %d", response.ErrorCode())
	case response.Get("result", "isError").True():
		r.Code = "tool_error"
	case response.Get("result", "resultType").Text() == "input_required":
		r.Code = "input_required"
		return false
	default:
		r.Code = "ok"
		return false
	}
	return true
}
