package hub

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// A server's task is known to the client as server__id. A client's task keeps its
// id, and only the server that it was made for may name it.

// tasksPatience is how long a server has to list its tasks.
const tasksPatience = 3 * time.Second

func (m *member) qualifyTask(message *wire.Message, path ...string) *wire.Message {
	if id := message.Get(path...).Text(); id != "" {
		return message.With(wire.String(m.prefix+separator+id), path...)
	}
	return message
}

// outward maps the related task of a message from the server. Body is "params" or "result".
func (m *member) outward(message *wire.Message, body string) *wire.Message {
	path := []string{body, "_meta", wire.MetaRelatedTask, "taskId"}
	if id := message.Get(path...).Text(); id == "" || m.ownsClientTask(id) {
		return message
	}
	return m.qualifyTask(message, path...)
}

// inward maps the related task of a message from the client.
func (m *member) inward(message *wire.Message, body string) *wire.Message {
	path := []string{body, "_meta", wire.MetaRelatedTask, "taskId"}
	if own, ok := strings.CutPrefix(message.Get(path...).Text(), m.prefix+separator); ok {
		return message.With(wire.String(own), path...)
	}
	return message
}

// taskResult maps the task that a result creates or describes.
func (m *member) taskResult(request, response *wire.Message) *wire.Message {
	switch {
	case request.Get("params", "task").Present() && !request.Modern():
		return m.qualifyTask(response, "result", "task", "taskId")
	case response.Get("result", "resultType").Text() == "task", strings.HasPrefix(request.Method, "tasks/") && request.Method != "tasks/result":
		return m.qualifyTask(response, "result", "taskId")
	}
	return response
}

func (h *Hub) callTask(c *exchange.Call) {
	m, own := h.split(c.Request.Get("params", "taskId").Text())
	if m == nil {
		c.Refuse(wire.CodeInvalidParams, "bulkhead: there is no such task")
		return
	}
	m.forward(c, c.Request.With(wire.String(own), "params", "taskId"))
}

func (h *Hub) listTasks(c *exchange.Call) {
	if !firstPage(c) {
		return
	}
	ctx, cancel := context.WithTimeout(h.ctx, tasksPatience)
	defer cancel()
	members := h.all()
	lists := make([][]wire.Value, len(members))
	var wg sync.WaitGroup
	for i, m := range members {
		h.mu.Lock()
		p, able := m.process, m.greeting.Get("capabilities", "tasks", "list").Present()
		h.mu.Unlock()
		if p == nil || !able {
			continue
		}
		wg.Go(func() {
			// A server that has ended, or doesn't answer, has no task to show.
			tasks, _ := exchange.List(ctx, p.peer, "tasks/list", "tasks", h.params())
			for _, task := range tasks {
				lists[i] = append(lists[i], task.With(wire.String(m.prefix+separator+task.Get("taskId").Text()), "taskId"))
			}
		})
	}
	wg.Wait()
	c.Answer(wire.Object(wire.Field("tasks", wire.Array(slices.Concat(lists...)...))))
}

func (h *Hub) followTask(ctx context.Context, id string, event func(*wire.Message)) bool {
	m, own := h.split(id)
	return m != nil && bridge.Subscribe(ctx, m.instance, bridge.Meta(h.hello), "taskIds", own, func(note *wire.Message) {
		if note.Get("params", "taskId").Text() == own {
			event(m.qualifyTask(note, "params", "taskId"))
		}
	}) == nil
}

func (m *member) ownsClientTask(id string) bool {
	m.h.mu.Lock()
	defer m.h.mu.Unlock()
	return m.clientTasks[id]
}

// ask puts a server's request to the client.
func (m *member) ask(client exchange.Peer, c *exchange.Call) {
	request := c.Request
	if strings.HasPrefix(request.Method, "tasks/") && request.Method != "tasks/list" && !m.ownsClientTask(request.Get("params", "taskId").Text()) {
		c.Refuse(wire.CodeInvalidParams, "there is no such task")
		return
	}
	client.Call(c.Via(m.outward(request, "params"), func(response *wire.Message, err error) {
		if err != nil || response.Failed() {
			c.Reply(response, err)
			return
		}
		if id := response.Get("result", "task", "taskId").Text(); id != "" {
			m.h.mu.Lock()
			m.clientTasks = remember(m.clientTasks, id, true)
			m.h.mu.Unlock()
		}
		if request.Method == "tasks/list" {
			tasks := slices.DeleteFunc(slices.Collect(response.Get("result", "tasks").Items()), func(task wire.Value) bool {
				return !m.ownsClientTask(task.Get("taskId").Text())
			})
			response = response.With(wire.Array(tasks...), "result", "tasks")
		}
		c.Reply(m.inward(response, "result"), nil)
	}))
}
