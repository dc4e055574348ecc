package header

import (
	"net/http"
	"testing"

	"github.com/bulkhead/bulkhead/internal/wire"
)

func learn(properties string) (*Tools, error) {
	var tools Tools
	invalid := tools.Learn(wire.NewResult("1", wire.Value(`{"tools":[{"name":"t","inputSchema":{"properties":`+properties+`}}]}`)))
	return &tools, invalid["t"]
}

func call(value string) *wire.Message {
	return wire.NewRequest("1", "tools/call", wire.Value(`{"name":"t","arguments":{"a":{"b":`+value+`}}}`))
}

func nested(t *testing.T) []Param {
	tools, err := learn(`{"a":{"properties":{"b":{"type":["string","null"],"x-mcp-header":"B"}}}}`)
	params, known := tools.Params(call("1"))
	if err != nil || !known {
		t.Fatal(err, known)
	}
	return params
}

func TestEncoding(t *testing.T) {
	for value, want := range map[string]string{
		`"us-west1"`:           "us-west1",
		`"Hello, 世界"`:          "=?base64?SGVsbG8sIOS4lueVjA==?=",
		`" padded "`:           "=?base64?IHBhZGRlZCA=?=",
		`"line1\nline2"`:       "=?base64?bGluZTEKbGluZTI=?=",
		`"=?base64?literal?="`: "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?=",
		`-4.2e1`:               "-42",
		`false`:                "false",
		`null`:                 "",
	} {
		h := http.Header{}
		Set(h, call(value), nested(t))
		if got, err := h.Get("mcp-param-b"), CheckParams(h, call(value), nested(t)); got != want || err != nil {
			t.Errorf("%s: header %q, want %q; check: %v", value, got, want, err)
		}
	}
}

func TestCheckParams(t *testing.T) {
	for _, c := range []struct {
		value   string
		headers []string
		ok      bool
	}{
		{`42`, []string{"42.0"}, true},
		{`42`, []string{"0x2ap0"}, false},
		{`"42"`, []string{"42.0"}, false},
		{`9007199254740993`, []string{"9007199254740992"}, false},
		{`"a"`, nil, false},
		{`"a"`, []string{"a", "b"}, false},
		{`null`, []string{"a"}, false},
		{`"é"`, []string{"é"}, false},
		{`"Hello"`, []string{"=?base64?SGVsbG8?="}, false},
		{`"=?base64?SGVsbG8="`, []string{"=?base64?SGVsbG8="}, true},
	} {
		if err := CheckParams(http.Header{"Mcp-Param-B": c.headers}, call(c.value), nested(t)); (err == nil) != c.ok {
			t.Errorf("%s against %q: %v", c.value, c.headers, err)
		}
	}
}

func TestAnnotations(t *testing.T) {
	for properties, ok := range map[string]bool{
		`{"x-mcp-header":{"type":"object","default":{"x-mcp-header":1}}}`:                      true,
		`{"a":{"type":"string","x-mcp-header":""}}`:                                            false,
		`{"a":{"type":"string","x-mcp-header":"A\r\nB"}}`:                                      false,
		`{"a":{"type":"number","x-mcp-header":"A"}}`:                                           false,
		`{"a":{"items":{"type":"string","x-mcp-header":"A"}}}`:                                 false,
		`{"a":{"oneOf":[{"properties":{"b":{"type":"string","x-mcp-header":"A"}}}]}}`:          false,
		`{"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"integer","x-mcp-header":"a"}}`: false,
	} {
		if _, err := learn(properties); (err == nil) != ok {
			t.Errorf("%s: %v", properties, err)
		}
	}
}

func TestRefreshReadsThePageAfterAnEmptyCursor(t *testing.T) {
	var tools Tools
	tools.Refresh(call("1"), func(list *wire.Message) *wire.Message {
		if list.Get("params", "cursor") == nil {
			return wire.NewResult(list.ID, wire.Value(`{"tools":[{"name":"other"}],"nextCursor":""}`))
		}
		return wire.NewResult(list.ID, wire.Value(`{"tools":[{"name":"t"}]}`))
	})
	if _, known := tools.Params(call("1")); !known {
		t.Error("the second page was not read")
	}
}
