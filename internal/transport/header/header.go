// Package header makes and checks the HTTP headers that mirror a message's
// method, name and arguments.
package header

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// The headers of Streamable HTTP, and its media types.
const (
	Session = "Mcp-Session-Id"
	Version = "Mcp-Protocol-Version"
	Method  = "Mcp-Method"
	Name    = "Mcp-Name"

	JSON        = "application/json"
	EventStream = "text/event-stream"

	paramPrefix = "Mcp-Param-"
)

// MediaType returns a Content-Type or an Accept entry without its parameters.
func MediaType(value string) string {
	mediaType, _, _ := strings.Cut(value, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// nameOf returns what Mcp-Name mirrors, or nil if the method has no such thing.
func nameOf(m *wire.Message) wire.Value {
	switch m.Method {
	case "tools/call", "prompts/get":
		return m.Get("params", "name")
	case "resources/read":
		return m.Get("params", "uri")
	case "tasks/get", "tasks/update", "tasks/cancel":
		return m.Get("params", "taskId")
	}
	return nil
}

// Set adds the headers of a modern message. Params are those of the tool that it calls.
func Set(h http.Header, m *wire.Message, params []Param) {
	h.Set(Method, m.Method)
	if name, ok := mirrored(nameOf(m)); ok {
		h.Set(Name, encode(name))
	}
	for _, p := range params {
		if value, ok := mirrored(p.value(m)); ok {
			h.Set(paramPrefix+p.name, encode(value))
		}
	}
}

// Check compares the standard headers of a modern request with its body.
func Check(h http.Header, m *wire.Message) error {
	for _, c := range [][2]string{{Version, m.Meta(wire.MetaVersion).Text()}, {Method, m.Method}} {
		got, err := only(h, c[0])
		if err != nil {
			return err
		}
		if got != c[1] {
			return mismatch(c[0], got, c[1])
		}
	}
	if name := nameOf(m); name != nil {
		return compare(h, Name, name)
	}
	return nil
}

// CheckParams compares the Mcp-Param headers of a call with its arguments.
func CheckParams(h http.Header, m *wire.Message, params []Param) error {
	for _, p := range params {
		if err := compare(h, paramPrefix+p.name, p.value(m)); err != nil {
			return err
		}
	}
	return nil
}

func compare(h http.Header, key string, body wire.Value) error {
	want, expected := mirrored(body)
	if !expected {
		if len(h.Values(key)) > 0 {
			return fmt.Errorf("the %s header mirrors nothing in the body", key)
		}
		return nil
	}
	raw, err := only(h, key)
	if err != nil {
		return err
	}
	got, ok := decode(raw)
	if !ok {
		return fmt.Errorf("the %s header is neither plain ASCII nor valid =?base64?…?=", key)
	}
	if isNumber(body) {
		got = integer(got)
	}
	if got != want {
		return mismatch(key, got, want)
	}
	return nil
}

func only(h http.Header, key string) (string, error) {
	switch values := h.Values(key); len(values) {
	case 0:
		return "", fmt.Errorf("the %s header is missing", key)
	case 1:
		return values[0], nil
	}
	return "", fmt.Errorf("the %s header is repeated", key)
}

func mismatch(key, got, want string) error {
	return fmt.Errorf("the %s header says %q, and the body %q", key, text.Cut(got, 100), text.Cut(want, 100))
}

// mirrored returns the header form of a string, a number or a boolean.
func mirrored(v wire.Value) (string, bool) {
	switch {
	case !v.Present() || v.IsObject() || v.IsArray():
		return "", false
	case v[0] == '"':
		return v.Text(), true
	case isNumber(v):
		return integer(string(v)), true
	}
	return string(v), true
}

func isNumber(v wire.Value) bool { return v[0] == '-' || v[0] >= '0' && v[0] <= '9' }

// integer gives one spelling to 42, 42.0 and 4.2e1.
func integer(s string) string {
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || strings.Trim(s, "0123456789+-.eE") != "" || f <= -1<<53 || f >= 1<<53 || f != float64(int64(f)) {
		return s
	}
	return strconv.FormatInt(int64(f), 10)
}

func plain(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' && r != '\t' || r > '~' })
}

func unwrap(s string) (string, bool) {
	inner, opened := strings.CutPrefix(s, "=?base64?")
	inner, closed := strings.CutSuffix(inner, "?=")
	return inner, opened && closed
}

func encode(s string) string {
	if _, wrapped := unwrap(s); plain(s) && !wrapped && s == strings.TrimSpace(s) {
		return s
	}
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(s)) + "?="
}

func decode(s string) (string, bool) {
	inner, wrapped := unwrap(s)
	if !wrapped {
		return s, plain(s)
	}
	data, err := base64.StdEncoding.Strict().DecodeString(inner)
	return string(data), err == nil
}
