package wire

import (
	"bytes"
	"slices"
)

// replaced is the parent of a field whose object is no longer in the line.
const replaced = -2

// NewRequest makes a request. Params may be nil.
func NewRequest(id ID, method string, params Value) *Message {
	return build(Field("id", Value(id)), Field("method", String(method)), Field("params", params))
}

// NewNotification makes a notification. Params may be nil.
func NewNotification(method string, params Value) *Message {
	return build(Field("method", String(method)), Field("params", params))
}

// NewResult makes a successful response.
func NewResult(id ID, result Value) *Message {
	return build(Field("id", Value(id)), Field("result", result))
}

// NewError makes an error response. An empty id is sent as null; data may be nil.
func NewError(id ID, code int, message string, data Value) *Message {
	if id == "" {
		id = "null"
	}
	return build(Field("id", Value(id)), Field("error", Object(Field("code", Int(code)), Field("message", String(message)), Field("data", data))))
}

func build(members ...Member) *Message {
	return assemble(Object(append([]Member{{"jsonrpc", Value(`"2.0"`)}}, members...)...))
}

// assemble indexes JSON that was put together from valid parts. The parts were
// held to the limits as they came in, and the whole is not held to them again.
func assemble(v Value) *Message {
	m := &Message{line: append(v, '\n')}
	m.reindex(Value(m.Bytes()), -1, 0)
	m.Method, m.ID = m.Get("method").Text(), m.Get("id").ID()
	m.classify()
	return m
}

func (m *Message) reindex(object Value, parent, offset int) {
	object.each(func(key string, at span) bool {
		i := len(m.fields)
		m.fields = append(m.fields, field{parent, key, offset + at.start, offset + at.end})
		if v := object[at.start:at.end]; m.indexed(i) && v.IsObject() {
			m.reindex(v, i, offset+at.start)
		}
		return true
	})
}

func (m *Message) classify() {
	switch {
	case m.Method == "":
		m.Kind = Response
	case m.ID == "":
		m.Kind = Notification
	default:
		m.Kind = Request
	}
}

// WithID returns the message under another id.
func (m *Message) WithID(id ID) *Message {
	if id == m.ID {
		return m
	}
	return m.With(Value(id), "id")
}

// With is Value.With for a message. Setting a member of the body or of its
// _meta costs one copy of the message and no scan of it.
func (m *Message) With(value Value, path ...string) *Message {
	at, rest := m.find(path)
	if value == nil && m.Get(path...) == nil {
		return m
	}
	if at < 0 || value == nil {
		return assemble(Value(m.Bytes()).With(value, path...)).Within(m.traceparent)
	}
	f := m.fields[at]
	old := Value(m.line[f.start:f.end])
	if len(rest) > 0 && m.indexed(at) && old.IsObject() && len(bytes.TrimSpace(old[1:])) > 1 {
		added := Value(nil).With(value, rest...)
		c := m.splice(f.end-1, f.end-1, slices.Concat(Value(","), added[1:len(added)-1]))
		c.reindex(added, at, f.end-1)
		return c
	}
	value = old.With(value, rest...)
	c := m.splice(f.start, f.end, value)
	if c.indexed(at) {
		for i := range c.fields {
			if c.fields[i].parent == at {
				c.fields[i].parent = replaced
			}
		}
		if value.IsObject() {
			c.reindex(value, at, f.start)
		}
	}
	if f.parent < 0 {
		c.Method, c.ID = c.Get("method").Text(), c.Get("id").ID()
	}
	return c
}

// splice replaces a range of the line, and moves the fields that lie after it.
func (m *Message) splice(from, to int, text Value) *Message {
	c := *m
	c.line = slices.Concat(m.line[:from], text, m.line[to:])
	c.fields = slices.Clone(m.fields)
	shift := len(c.line) - len(m.line)
	for i := range c.fields {
		f := &c.fields[i]
		if f.start >= to {
			f.start += shift
		}
		if f.end >= to && f.end > from {
			f.end += shift
		}
	}
	return &c
}
