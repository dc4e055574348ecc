package bridge

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// taskRunner is a legacy server whose tools can all be called plainly. One that
// runs only as a task is made one here, and its caller gets the task's result.
type taskRunner struct {
	exchange.Peer
	ctx context.Context
}

func (t taskRunner) Call(c *exchange.Call) {
	if c.Request.Method != "tools/call" {
		t.Peer.Call(c)
		return
	}
	t.Peer.Call(c.Via(c.Request, func(response *wire.Message, err error) {
		if err != nil || !turnedAway(response) {
			c.Reply(response, err)
			return
		}
		go func() {
			if t.requiresTask(c) {
				t.run(c)
			} else {
				c.Reply(response, nil)
			}
		}()
	}))
}

// turnedAway reports the refusal that such a tool owes a plain call, which then
// has not run. The TypeScript SDK words it as a tool's error.
func turnedAway(response *wire.Message) bool {
	return response.ErrorCode() == wire.CodeMethodNotFound ||
		response.Get("result", "isError").True() && bytes.Contains(response.Get("result", "content"), []byte(strconv.Itoa(wire.CodeMethodNotFound)))
}

func (t taskRunner) requiresTask(c *exchange.Call) bool {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	c.OnCancel(func(*wire.Message) { cancel() })
	tools, _ := exchange.List(ctx, t.Peer, "tools/list", "tools", nil) // without a list, the refusal stands
	return slices.ContainsFunc(tools, func(tool wire.Value) bool {
		return tool.Get("name").Text() == c.Request.Get("params", "name").Text() && tool.Get("execution", "taskSupport").Text() == "required"
	})
}

func (t taskRunner) run(c *exchange.Call) {
	t.Peer.Call(c.Via(c.Request.With(wire.Object(), "params", "task"), func(created *wire.Message, err error) {
		if err != nil || created.Get("result", "task", "taskId").Text() == "" {
			c.Reply(created, err)
			return
		}
		task := wire.Object(wire.Field("taskId", created.Get("result", "task", "taskId")))
		// It is answered when the task ends, and meanwhile brings the task's questions.
		t.Peer.Call(c.Via(wire.NewRequest(c.Request.ID, "tasks/result", task), func(response *wire.Message, err error) {
			if err != nil {
				t.Peer.Call(exchange.New("tasks/cancel", task, func(*wire.Message, error) {}))
				c.Reply(nil, err)
				return
			}
			c.Reply(response.With(nil, "result", "_meta", wire.MetaRelatedTask), nil)
		}))
	}))
}
