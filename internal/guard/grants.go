package guard

import (
	"strings"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Tracked is a connection to a server whose way out follows the calls in flight.
type Tracked interface{ Calls() *inflight.Set }

// openGrants opens what the call may reach while it runs. That closes with the
// response, which is nil after a failure, or else with the task that the call becomes.
func (c *Call) openGrants() (closeAt func(response *wire.Message)) {
	tracked, ok := c.screen.Conn.(Tracked)
	if !ok {
		return func(*wire.Message) {}
	}
	calls := tracked.Calls()
	end := calls.Begin(inflight.Call{ID: c.ID, Tool: c.Tool, Network: c.Manifest.Tools.NetworkFor(c.Tool)})
	return func(response *wire.Message) {
		if task := taskOf(c.Request, response); task != nil && task.Get("taskId").Text() != "" && !over(task) {
			calls.Linger(task.Get("taskId").Text(), c.Manifest.Limits.CallTimeout(), end)
		} else {
			end()
		}
	}
}

// taskOf returns the task that a call has become, if the client allowed for one.
func taskOf(request, response *wire.Message) wire.Value {
	switch {
	case response == nil:
	case request.Get("params", "task").Present() && !request.Modern():
		return response.Get("result", "task")
	case response.Get("result", "resultType").Text() == "task" && request.Meta(wire.MetaCapabilities).Get("extensions", "io.modelcontextprotocol/tasks").Present():
		return response.Get("result")
	}
	return nil
}

func over(task wire.Value) bool {
	status := task.Get("status").Text()
	return status == "completed" || status == "failed" || status == "cancelled"
}

// followTask returns a request about a task as the server should get it, and any other as it is.
// The call behind the task ends if the client cancels it, or learns that it is over.
func followTask(server any, c *exchange.Call) *exchange.Call {
	if !strings.HasPrefix(c.Request.Method, "tasks/") {
		return c
	}
	tracked, ok := server.(Tracked)
	if !ok {
		return c
	}
	calls, id := tracked.Calls(), c.Request.Get("params", "taskId").Text()
	if c.Request.Method == "tasks/cancel" {
		calls.Finish(id)
		return c
	}
	calls.Renew(id)
	return c.Via(c.Request, func(response *wire.Message, err error) {
		if err == nil && (c.Request.Method == "tasks/result" || over(response.Get("result")) || c.Request.Method == "tasks/get" && response.Failed()) {
			calls.Finish(id)
		}
		c.Reply(response, err)
	})
}

// NoteTask ends the call behind a task that a server's notification says is over.
func NoteTask(server any, m *wire.Message) {
	if m.Method != "notifications/tasks" && m.Method != "notifications/tasks/status" {
		return
	}
	if tracked, ok := server.(Tracked); ok && over(m.Get("params")) {
		tracked.Calls().Finish(m.Get("params", "taskId").Text())
	}
}
