package guard

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Call is a tool call on its way through the guard.
type Call struct {
	*exchange.Call
	Tool string
	// ID is the call's on the audit log.
	ID string
	// Manifest is the one that the call was last checked against.
	Manifest *manifest.Manifest

	// askedUnder is the manifest that decided whether a person was asked.
	askedUnder *manifest.Manifest
	screen     *Screen
	// catalog is the list that it was last checked against, if any.
	catalog *catalog
}

func (s *Screen) callTool(call *exchange.Call) {
	g, c := s.guard, &Call{Call: call, Tool: call.Request.Get("params", "name").Text(), screen: s}
	if c.Tool == "" || c.Request.Method != "tools/call" {
		c.reject(fault.New(fault.ExitFailed, "malformed_call", `a tool call needs the method "tools/call" and a tool's name`))
		return
	}
	c.vet(func() {
		if f := g.rates.admit(c); f != nil {
			c.refuse(f)
			return
		}
		g.ask(c, func() {
			// An approval never beats what has changed while the person was deciding.
			if c.Manifest == g.manifest.Load() && (c.catalog == nil || c.catalog == s.tools.current(c.Request)) {
				c.forward()
			} else {
				c.vet(c.forward)
			}
		})
	})
}

// vet calls then if the tool is offered and pinned, and its arguments fit.
func (c *Call) vet(then func()) {
	s := c.screen
	c.Manifest = s.guard.manifest.Load()
	tools := &c.Manifest.Tools
	if !tools.Offers(c.Tool) {
		c.refuse(fault.New(fault.ExitFailed, "tool_denied", "%s is not among the tools that this server may offer; use one that is listed", quote(c.Tool)).
			Fix("to offer it, edit tools.allow or tools.deny in the server's entry"))
		return
	}
	// A lax server may take an unlisted name for a listed one, and so escape what holds for that.
	listedOnly := s.pins != nil || tools.Restricts()
	if c.Manifest.Builtin != "" && !listedOnly {
		then()
		return
	}
	s.tools.find(c.Call, c.Tool, listedOnly, func(cat *catalog) {
		if c.Manifest != s.guard.manifest.Load() {
			c.vet(then)
			return
		}
		c.catalog = cat
		switch entry := cat.entries[c.Tool]; {
		case cat.err != nil && listedOnly:
			s.guard.Block(c.Request, fault.New(fault.ExitFailed, "list_failed", "the call could not be checked, because the server's tools could not be listed"))
			fail(c.Call, cat.err)
		case entry == nil && listedOnly:
			c.reject(fault.New(fault.ExitFailed, "unknown_tool", "unknown tool %s: the server does not list it", quote(c.Tool)))
		case entry != nil && entry.held:
			c.refuse(s.guard.withheld(pin.Tool, c.Tool))
		default:
			if f := s.guard.checkArguments(c, entry); f != nil {
				c.refuse(f)
				return
			}
			then()
		}
	})
}

// forward puts the call on the log, and sends it. Its arguments and result are never recorded.
func (c *Call) forward() {
	g, process := c.screen.guard, &c.screen.Process
	if f := c.stale(); f != nil {
		c.refuse(f)
		return
	}
	if c.ID == "" {
		c.ID = newID()
	}
	record := audit.Record{Server: g.Server, Event: audit.ToolCall, Tool: text.Cut(c.Tool, longestName), Call: c.ID, Traceparent: c.Request.Traceparent()}
	if err := g.Audit.Record(record); err != nil {
		f := fault.New(fault.ExitFailed, "audit_failed", "the call was not made, because it could not be recorded: %s", fault.From(err).Reason)
		f.Remedy = fault.From(err).Remedy
		g.say(f.Error())
		c.Reply(nil, f)
		return
	}
	blocked := func() []string { return nil }
	if sandbox, ok := process.Conn.(interface{ Watch() func() []string }); ok {
		blocked = sandbox.Watch()
	}
	end := c.openGrants()
	process.Peer.Call(c.Via(c.Request, func(response *wire.Message, err error) {
		end(response)
		record.Event = audit.ToolResult
		if failed := describe(&record, response, err); !failed {
			// This record can refuse nothing, so the client need not wait for it.
			c.Reply(response, nil)
			g.recordOrSay(record)
			return
		}
		g.recordOrSay(record)
		c.Reply(g.annotate(response, err, blocked()))
	}))
}

// newID names a call on the log. It opens nothing, so it needs none of the kernel's randomness.
func newID() string {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	var id [12]byte
	for i, bits := 0, rand.Uint64(); i < len(id); i, bits = i+1, bits>>5 {
		id[i] = digits[bits%32]
	}
	return string(id[:])
}

// refuse records why the call goes no further, and gives the model the reason as
// a tool's error. The remedy is for a person, and stays on the log.
func (c *Call) refuse(f *fault.Error) {
	if c.Request.Get("params", "task").Present() && !c.Request.Modern() {
		c.reject(f) // such a client takes nothing but a task for a result
		return
	}
	c.screen.guard.Block(c.Request, f)
	result := wire.Object(wire.Field("content", wire.Array(textBlock(forCaller(f)))), wire.Field("isError", wire.Value("true")))
	if c.Request.Modern() {
		result = result.With(wire.String("complete"), "resultType")
	}
	c.Answer(result)
}

// reject is refuse with an error of the protocol.
func (c *Call) reject(f *fault.Error) {
	c.screen.guard.Block(c.Request, f)
	c.Refuse(wire.CodeInvalidParams, forCaller(f))
}

func forCaller(f *fault.Error) string {
	if fuller, ok := errors.AsType[detail](f); ok {
		return "bulkhead: " + string(fuller)
	}
	return "bulkhead: " + f.Reason
}

// fail answers a call with the failure of a request that was made for it.
func fail(c *exchange.Call, err error) {
	if theirs, ok := errors.AsType[*exchange.Error](err); ok {
		c.Reply(theirs.Response, nil)
		return
	}
	c.Reply(nil, err)
}

func quote(name string) string { return fmt.Sprintf("%+q", text.Cut(name, longestName)) }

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
