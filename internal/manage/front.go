package manage

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// maxArguments bounds those of every tool but the one that calls another.
const maxArguments = 64 << 10

// Front returns the servers with the tools added. All else passes to them untouched.
func (g *Manager) Front(servers exchange.Peer) exchange.Peer {
	return exchange.Funcs{OnNotify: servers.Notify, OnCall: func(c *exchange.Call) {
		switch c.Request.Method {
		case "tools/list":
			servers.Call(c.Via(c.Request, func(response *wire.Message, err error) { c.Reply(withTools(response, err), err) }))
			return
		case "tools/call":
			name := c.Request.Get("params", "name").Text()
			if i := slices.IndexFunc(tools(), func(t tool) bool { return t.name == name }); i >= 0 {
				g.begin(servers, c, tools()[i])
				return
			}
		}
		servers.Call(c)
	}}
}

func withTools(response *wire.Message, err error) *wire.Message {
	if err != nil || response.Failed() {
		return response
	}
	var all []wire.Value
	for _, t := range tools() {
		all = append(all, t.definition)
	}
	return response.With(wire.Array(slices.AppendSeq(all, response.Get("result", "tools").Items())...), "result", "tools")
}

// job is one call of one of the tools.
type job struct {
	*Manager
	ctx     context.Context
	servers exchange.Peer
	// call puts its outcome on the log.
	call   *exchange.Call
	record *audit.Record
}

func (g *Manager) begin(servers exchange.Peer, c *exchange.Call, t tool) {
	if c.Request.Modern() && !bridge.Admit(c) {
		return
	}
	record := &audit.Record{Event: audit.ToolCall, Tool: t.name, Call: rand.Text()[:12], Traceparent: c.Request.Traceparent()}
	if c.Caller != nil {
		record.Tenant = c.Caller.Tenant
	}
	if err := g.opts.Host.Audit.Record(*record); err != nil {
		g.opts.Host.Notify(err.Error())
		c.Reply(nil, refusal("audit_failed", "the call was not made, because it could not be recorded"))
		return
	}
	ctx, cancel := context.WithCancel(g.ctx)
	c.OnCancel(func(*wire.Message) { cancel() })
	j := &job{Manager: g, ctx: ctx, servers: servers, record: record}
	j.call = c.Via(c.Request, func(response *wire.Message, err error) {
		cancel()
		j.recordResult(response, err)
		c.Reply(response, err)
	})
	if t.name == callTool {
		j.forward()
		return
	}
	if c.Request.Modern() {
		j.call = bridge.Modernized(j.call, bridge.Self())
	}
	select {
	case g.working <- struct{}{}:
		go func() {
			defer func() { <-g.working }()
			t.run(j)
		}()
	default:
		j.finish(nil, refusal("too_many_calls", "%d of the gateway's own tools are at work already; try again when they are done", maxWorking))
	}
}

func (j *job) recordResult(response *wire.Message, err error) {
	r := *j.record
	switch r.Event = audit.ToolResult; {
	case r.Code != "":
	case err != nil:
		r.Code = fault.From(err).Code
	case response.Failed():
		r.Code = "rpc_error"
	case response.Get("result", "isError").True():
		r.Code = "tool_error"
	case response.Get("result", "resultType").Text() == "input_required":
		r.Code = "input_required"
	default:
		r.Code = "ok"
	}
	if err := j.opts.Host.Audit.Record(r); err != nil {
		j.opts.Host.Notify(err.Error())
	}
}

// forward makes the call that the arguments name, on the way that every call takes.
func (j *job) forward() {
	request := j.call.Request
	given := request.Get("params", "arguments")
	name, arguments := given.Get("name").Text(), given.Get("arguments").Or(wire.Object())
	sound := name != "" && arguments.IsObject()
	for key := range given.Members() {
		sound = sound && (key == "name" || key == "arguments")
	}
	if !sound {
		if request.Modern() {
			j.call = bridge.Modernized(j.call, bridge.Self())
		}
		j.finish(nil, refusal("invalid_arguments", `%s takes "name", a tool's name, and "arguments", an object`, callTool))
		return
	}
	j.record.Target = text.Cut(name, 256)
	j.servers.Call(j.call.Via(request.With(wire.String(name), "params", "name").With(arguments, "params", "arguments"), j.call.Reply))
}

// arguments reads the call's, and refuses any that into has no field for.
func (j *job) arguments(into any) error {
	raw := j.call.Request.Get("params", "arguments").Or(wire.Object())
	if len(raw) > maxArguments || !raw.IsObject() {
		return refusal("invalid_arguments", "the arguments must be an object of at most %d KiB", maxArguments>>10)
	}
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.DisallowUnknownFields()
	if err := dec.Decode(into); err != nil {
		return refusal("invalid_arguments", "the arguments don't fit the schema of %s: %s", j.record.Tool, text.Cut(strings.TrimPrefix(err.Error(), "json: "), 200))
	}
	return nil
}

// finish answers the model. A remedy is a person's, so it goes to stderr and the log alone.
func (j *job) finish(result any, err error) {
	var data []byte
	if err == nil {
		data, err = json.Marshal(result)
	}
	content := func(s string) wire.Member {
		return wire.Field("content", wire.Array(wire.Object(wire.Field("type", wire.String("text")), wire.Field("text", wire.String(s)))))
	}
	if err == nil {
		j.call.Answer(wire.Object(content(string(data)), wire.Field("structuredContent", data)))
		return
	}
	f := fault.From(err)
	j.record.Code, j.record.Reason, j.record.Remedy = f.Code, f.Reason, f.Remedy
	if f.Remedy != "" {
		j.opts.Host.Notify(j.record.Tool + ": " + f.Error())
	}
	j.call.Answer(wire.Object(content("bulkhead: "+forModel(f.Reason)), wire.Field("isError", wire.Value("true"))))
}

// forModel drops the lines of a message that name one of Bulkhead's commands.
func forModel(message string) string {
	lines := strings.Split(text.Block(message), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "bulkhead ") })
	return strings.Join(lines, "\n")
}
