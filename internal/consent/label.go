package consent

import (
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Label puts a server's name before each question in one of its messages, so
// that none can pass for Bulkhead's or another server's. Any other message is
// returned as it is.
//
// Some clients ignore the case of keys, so every spelling is labelled.
func Label(server string, m *wire.Message) *wire.Message {
	l := labeller(server)
	switch {
	case m.Kind == wire.Request && strings.EqualFold(m.Method, elicitation):
		return m.With(l.question(m.Get("params")), "params")
	case m.Kind == wire.Response && m.Failed():
		if failure := m.Get("error"); mentionsPages(failure) {
			return m.With(under(failure, "data", func(data wire.Value) wire.Value { return under(data, "elicitations", l.pages) }), "error")
		}
	case m.Kind == wire.Response:
		if requests := m.Get("result", "inputRequests"); requests != nil {
			return m.With(l.requests(requests), "result", "inputRequests")
		}
	case m.Method == "notifications/tasks", m.Method == "notifications/tasks/status":
		if params := m.Get("params"); has(params, "inputRequests") {
			return m.With(under(params, "inputRequests", l.requests), "params")
		}
	}
	return m
}

func mentionsPages(failure wire.Value) bool {
	for key, data := range failure.Members() {
		if strings.EqualFold(key, "data") && has(data, "elicitations") {
			return true
		}
	}
	return false
}

type labeller string

func (l labeller) question(params wire.Value) wire.Value {
	label := `The server "` + string(l) + `" asks: `
	params = under(params.Or(wire.Object()), "message", func(message wire.Value) wire.Value {
		// On a terminal, control characters could wipe the label out.
		return wire.String(label + text.Block(strings.ReplaceAll(message.Text(), "\r\n", "\n")))
	})
	if params.IsObject() && params.Get("message") == nil {
		return params.With(wire.String(label), "message")
	}
	return params
}

func (l labeller) requests(requests wire.Value) wire.Value {
	return rebuilt(requests, func(_ string, request wire.Value) wire.Value {
		for key, method := range request.Members() {
			if strings.EqualFold(key, "method") && strings.EqualFold(method.Text(), elicitation) {
				return under(request, "params", l.question)
			}
		}
		return request
	})
}

func (l labeller) pages(pages wire.Value) wire.Value {
	if !pages.IsArray() {
		return pages
	}
	var labelled []wire.Value
	for page := range pages.Items() {
		labelled = append(labelled, l.question(page))
	}
	return wire.Array(labelled...)
}

func has(object wire.Value, name string) bool {
	for key := range object.Members() {
		if strings.EqualFold(key, name) {
			return true
		}
	}
	return false
}

// under changes each member that could be taken for name.
func under(object wire.Value, name string, change func(wire.Value) wire.Value) wire.Value {
	return rebuilt(object, func(key string, value wire.Value) wire.Value {
		if strings.EqualFold(key, name) {
			return change(value)
		}
		return value
	})
}

func rebuilt(object wire.Value, change func(string, wire.Value) wire.Value) wire.Value {
	if !object.IsObject() {
		return object
	}
	var members []wire.Member
	for key, value := range object.Members() {
		members = append(members, wire.Field(key, change(key, value)))
	}
	return wire.Object(members...)
}
