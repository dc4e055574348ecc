// Package wire reads JSON-RPC messages strictly and keeps their bytes.
//
// A message is scanned once. The scan checks all of it, and notes where the
// members of the envelope, of its params, result or error, and of their _meta
// lie, so that reading or replacing one needs no second pass and no re-encoding.
package wire

import (
	"cmp"
	"strconv"
	"strings"
)

// The limits on one message.
const (
	MaxSize   = 64 << 20 // bytes; a batch counts as one
	MaxDepth  = 512      // objects and arrays inside one another
	MaxFields = 4096     // members of the envelope, its body and that body's _meta
	MaxBatch  = 1024     // messages in a batch
	MaxID     = 1024     // bytes in an id
)

// Kind is a message's role.
type Kind uint8

// The kinds of message.
const (
	Request Kind = iota + 1
	Notification
	Response
)

// Message is one valid JSON-RPC message. It is never changed once made, so
// goroutines may share it.
type Message struct {
	Kind Kind
	// ID is empty for a notification, and for an error that names no request.
	ID     ID
	Method string

	line   []byte
	fields []field
	// traceparent came beside the message, in its transport's header.
	traceparent string
}

// field locates one member's value in the line.
type field struct {
	parent     int // index of the enclosing member, or -1
	name       string
	start, end int
}

// Bytes is the message as it came, on one line.
func (m *Message) Bytes() []byte { return m.line[: len(m.line)-1 : len(m.line)-1] }

// Line is Bytes with a line feed.
func (m *Message) Line() []byte { return m.line }

// Within returns the message with the trace context that its transport carried.
func (m *Message) Within(traceparent string) *Message {
	c := *m
	c.traceparent = traceparent
	return &c
}

// Traceparent is the sender's W3C trace context, from _meta or else the transport.
func (m *Message) Traceparent() string { return cmp.Or(m.Meta("traceparent").Text(), m.traceparent) }

// Get returns the value at a path of keys, such as "params", "name", or nil.
func (m *Message) Get(path ...string) Value {
	at, rest := m.find(path)
	if at < 0 {
		return nil
	}
	f := m.fields[at]
	if len(rest) > 0 && m.indexed(at) {
		return nil
	}
	return Value(m.line[f.start:f.end:f.end]).Get(rest...)
}

// find follows path as far as the index goes.
func (m *Message) find(path []string) (at int, rest []string) {
	at = -1
next:
	for len(path) > 0 {
		for i := at + 1; i < len(m.fields); i++ {
			if m.fields[i].parent == at && m.fields[i].name == path[0] {
				at, path = i, path[1:]
				continue next
			}
		}
		break
	}
	return at, path
}

// indexed reports whether the members of a field's value are fields too.
func (m *Message) indexed(at int) bool {
	f := m.fields[at]
	if f.parent < 0 {
		return f.name == "params" || f.name == "result" || f.name == "error"
	}
	return f.name == "_meta" && m.fields[f.parent].parent < 0
}

// ID is a request's id or a progress token, as JSON text: `7` or `"a"`.
type ID string

// IntID makes a numeric id.
func IntID(n int64) ID { return ID(strconv.FormatInt(n, 10)) }

// StringID makes a string id.
func StringID(s string) ID { return ID(String(s)) }

// Key is the same for two spellings of one id, as a peer may re-encode an id
// that it echoes. Index maps by it.
func (id ID) Key() ID {
	switch {
	case id == "":
	case id[0] == '"':
		if strings.Contains(string(id), `\`) {
			return StringID(Value(id).Text())
		}
	case strings.ContainsAny(string(id), ".eE"):
		if f, err := strconv.ParseFloat(string(id), 64); err == nil {
			id = ID(strconv.FormatFloat(f, 'f', -1, 64))
		}
	}
	if id == "-0" {
		return "0"
	}
	return id
}
