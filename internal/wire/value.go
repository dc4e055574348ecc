package wire

import (
	"iter"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is valid JSON text with no white space around it, or nil where there is
// none. Its methods give zero for a value of another type, and never change it.
type Value []byte

// ParseValue checks JSON text from a file or a person, and puts it on one line.
func ParseValue(data []byte) (Value, error) {
	v := jsontext.Value(slices.Clone(trim(data)))
	if err := v.Compact(jsontext.AllowDuplicateNames(false)); err != nil {
		return nil, syntax(err)
	}
	return Value(v), nil
}

// String encodes s.
func String(s string) Value {
	// The only error is invalid UTF-8, which has then been replaced.
	v, _ := jsontext.AppendQuote(nil, s)
	return v
}

// Int encodes n.
func Int(n int) Value { return strconv.AppendInt(nil, int64(n), 10) }

// Member is a key with its value.
type Member struct {
	Key   string
	Value Value
}

// Field makes a Member.
func Field(key string, v Value) Member { return Member{key, v} }

// Object encodes the members whose value is not nil.
func Object(members ...Member) Value {
	v := Value("{")
	for _, m := range members {
		if m.Value == nil {
			continue
		}
		if len(v) > 1 {
			v = append(v, ',')
		}
		v = append(append(append(v, String(m.Key)...), ':'), m.Value...)
	}
	return append(v, '}')
}

// Array encodes items.
func Array(items ...Value) Value {
	v := Value("[")
	for i, item := range items {
		if i > 0 {
			v = append(v, ',')
		}
		v = append(v, item...)
	}
	return append(v, ']')
}

// Present reports whether there is a value other than null.
func (v Value) Present() bool { return len(v) > 0 && v[0] != 'n' }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return len(v) > 0 && v[0] == '[' }

// True reports whether v is true.
func (v Value) True() bool { return string(v) == "true" }

// Text decodes a string.
func (v Value) Text() string {
	if len(v) == 0 || v[0] != '"' {
		return ""
	}
	s, _ := jsontext.AppendUnquote(nil, v)
	return string(s)
}

// Int decodes an integer.
func (v Value) Int() int {
	n, _ := strconv.Atoi(string(v))
	return n
}

// ID returns a string or number as an id.
func (v Value) ID() ID {
	if len(v) == 0 || len(v) > MaxID || v[0] != '"' && v[0] != '-' && (v[0] < '0' || v[0] > '9') {
		return ""
	}
	return ID(v)
}

// Get returns the value at a path of keys.
func (v Value) Get(path ...string) Value {
	for _, key := range path {
		at, ok := v.locate(key)
		if !ok {
			return nil
		}
		v = v[at.start:at.end:at.end]
	}
	return v
}

// Members yields an object's keys and values in order.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.IsObject() {
			v.each(func(key string, at span) bool { return yield(key, v[at.start:at.end:at.end]) })
		}
	}
}

// Items yields an array's values.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.IsArray() {
			v.each(func(_ string, at span) bool { return yield(v[at.start:at.end:at.end]) })
		}
	}
}

// With returns v with the value at path replaced or added, and all other bytes
// as they were. Missing objects on the way are made. A nil value removes the member.
func (v Value) With(value Value, path ...string) Value {
	if len(path) == 0 {
		return value
	}
	at, found := v.locate(path[0])
	switch {
	case found && value == nil && len(path) == 1:
		from, to := at.previous, at.end
		if from == 1 { // the first member takes the comma after it
			for to < len(v)-1 && v[to-1] != ',' {
				to++
			}
		}
		return slices.Concat(v[:from], v[to:])
	case found:
		return slices.Concat(v[:at.start], v[at.start:at.end].With(value, path[1:]...), v[at.end:])
	case value == nil:
		return v
	}
	added := Object(Field(path[0], Value(nil).With(value, path[1:]...)))
	if at.end == 0 {
		return added
	}
	return slices.Concat(v[:len(v)-1], Value(","), added[1:])
}

// Or returns v, or other if v is missing or null.
func (v Value) Or(other Value) Value {
	if v.Present() {
		return v
	}
	return other
}

// Canonical returns v with its keys sorted and no white space, for comparing.
func (v Value) Canonical() string {
	c := jsontext.Value(slices.Clone(v))
	if c.Canonicalize(lenient...) != nil {
		return string(v)
	}
	return string(c)
}

// Append returns the array v with one more item.
func (v Value) Append(item Value) Value {
	return Array(append(slices.Collect(v.Items()), item)...)
}

// span is where a value lies, and where the one before it, or the opening bracket, ends.
type span struct{ previous, start, end int }

// locate finds a member; failing that, it returns the last one's span.
func (v Value) locate(key string) (at span, found bool) {
	if v.IsObject() {
		v.each(func(k string, s span) bool {
			at, found = s, k == key
			return !found
		})
	}
	return at, found
}

func (v Value) each(yield func(string, span) bool) {
	s := scan(v, lenient)
	defer s.release()
	if _, err := s.ReadToken(); err != nil {
		return
	}
	for s.PeekKind() != '}' && s.PeekKind() != ']' {
		key, at := "", span{previous: int(s.InputOffset())}
		if v.IsObject() {
			token, err := s.ReadToken()
			if err != nil {
				return
			}
			key = token.String()
		}
		at.start = s.next(v)
		if _, err := s.ReadValue(); err != nil {
			return
		}
		at.end = int(s.InputOffset())
		if !yield(key, at) {
			return
		}
	}
}

// MarshalJSON writes v as it is.
func (v Value) MarshalJSON() ([]byte, error) {
	if v == nil {
		return []byte("null"), nil
	}
	return v, nil
}
