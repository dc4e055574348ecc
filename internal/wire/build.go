package wire

import "slices"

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

// With is Value.With for a message. Replacing an id, a name or a token costs
// one copy and no scan.
func (m *Message) With(value Value, path ...string) *Message {
	at, rest := m.find(path)
	if value == nil && m.Get(path...) == nil {
		return m
	}
	if at < 0 || len(rest) > 0 || value == nil || m.indexed(at) {
		return assemble(Value(m.Bytes()).With(value, path...))
	}
	old := m.fields[at]
	c := *m
	c.line = slices.Concat(m.line[:old.start], value, m.line[old.end:])
	c.fields = slices.Clone(m.fields)
	shift := len(c.line) - len(m.line)
	for i := range c.fields {
		f := &c.fields[i]
		if f.start >= old.end {
			f.start += shift
		}
		if f.end >= old.end {
			f.end += shift
		}
	}
	if old.parent < 0 {
		c.Method, c.ID = c.Get("method").Text(), c.Get("id").ID()
	}
	return &c
}
