// Package otlp sends OpenTelemetry's messages to a collector.
//
// It stands in for the official SDK, whose protobuf and gRPC packages would be
// initialised at every start, with telemetry on or off. The tests decode what it
// sends with those packages.
package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
)

// Message is a protobuf message. It has both of OTLP's encodings.
type Message []Field

// Field holds a string, a bool, an Enum, an int64, a Fixed, a float64, an ID, a
// Message, or a slice of Message, Fixed or float64.
type Field struct {
	number int
	name   string
	value  any
}

// F makes a field from its number, and its name in JSON.
func F(number int, name string, value any) Field { return Field{number, name, value} }

// The types that Go has no word for.
type (
	// Enum is a number in JSON, where an int64 is a string.
	Enum int
	// Fixed takes eight bytes.
	Fixed uint64
	// ID is a trace's or span's. It is hex in JSON.
	ID []byte
)

// Protobuf's wire types.
const varint, eightBytes, delimited = 0, 1, 2

func (m Message) proto(b []byte) []byte {
	for _, f := range m {
		tag := func(wireType int) { b = binary.AppendUvarint(b, uint64(f.number<<3|wireType)) }
		chunk := func(data []byte) {
			tag(delimited)
			b = append(binary.AppendUvarint(b, uint64(len(data))), data...)
		}
		switch v := f.value.(type) {
		case string:
			chunk([]byte(strings.ToValidUTF8(v, "\ufffd")))
		case ID:
			chunk(v)
		case Message:
			chunk(v.proto(nil))
		case []Message:
			for _, item := range v {
				chunk(item.proto(nil))
			}
		case []Fixed, []float64:
			packed, _ := binary.Append(nil, binary.LittleEndian, v) // both have a fixed size
			chunk(packed)
		case Fixed, float64:
			tag(eightBytes)
			b, _ = binary.Append(b, binary.LittleEndian, v)
		case bool:
			tag(varint)
			b, _ = binary.Append(b, binary.LittleEndian, v)
		case Enum:
			tag(varint)
			b = binary.AppendUvarint(b, uint64(v))
		case int64:
			tag(varint)
			b = binary.AppendUvarint(b, uint64(v))
		}
	}
	return b
}

// plain returns a value for encoding/json.
func plain(value any) any {
	switch v := value.(type) {
	case Message:
		object := map[string]any{}
		for _, f := range v {
			object[f.name] = plain(f.value)
		}
		return object
	case []Message:
		return plainList(v)
	case []Fixed:
		return plainList(v)
	case ID:
		return hex.EncodeToString(v)
	case Fixed:
		return strconv.FormatUint(uint64(v), 10)
	case int64:
		return strconv.FormatInt(v, 10)
	}
	return value
}

func plainList[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = plain(item)
	}
	return list
}

// Attribute is a key with a string, an int64 or a bool.
type Attribute struct {
	Key   string
	Value any
}

// Attributes leaves out those whose value is an empty string.
func Attributes(all ...Attribute) (pairs []Message) {
	for _, a := range all {
		if a.Value != "" {
			pairs = append(pairs, Message{F(1, "key", a.Key), F(2, "value", Any(a.Value))})
		}
	}
	return pairs
}

// Any wraps a string, an int64 or a bool as an AnyValue.
func Any(value any) Message {
	switch value.(type) {
	case bool:
		return Message{F(2, "boolValue", value)}
	case int64:
		return Message{F(3, "intValue", value)}
	}
	return Message{F(1, "stringValue", value)}
}
