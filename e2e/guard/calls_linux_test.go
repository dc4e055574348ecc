package guard

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAHiddenToolCantBeCalledByAnyRoute(t *testing.T) {
	// Without pins, the filter stands alone.
	eachRoute(t, "{deny: [se*d], pin: off}", func(w *world, r route) {
		t, c := w.t, w.connect(r)
		for _, name := range []string{"send", `\u0073end`, "SEND", "send ", `s\u200bend`, "ｓend", "sen_d_", "s__send"} {
			want(t, c.call(name, `{}`), "bulkhead: ", "!"+ran)
		}
		for _, more := range []string{`"task":{}`, `"requestState":"x"`, `"inputResponses":{}`} {
			want(t, c.ask("tools/call", `{"name":"$send",`+more+`}`), "is not among the tools")
		}
		want(t, c.ask("Tools/Call", `{"name":"$send"}`), "!"+ran)
		want(t, c.ask("tools/call", `{"name":"$read","Name":"$send"}`), "!"+ran)
		c.Send("[" + c.request("tools/call", `{"name":"$send"}`) + "]")
		want(t, c.Expect(fmt.Sprintf(`"id":"r%d"`, c.count)), "!"+ran)
		want(t, c.list("tools"), "reads", "!send")
		want(t, w.codes(), "tool_denied:send")
		if calls := w.Audit(audit.ToolCall); len(calls) > 0 {
			t.Errorf("forwarded: %v", calls)
		}
		want(t, c.call("read", `{}`), ran)

		// An edit holds at once, and the process stays.
		w.configure("{allow: [send], pin: off}")
		testbed.Eventually(t, "the edit holds", func() bool { return strings.Contains(c.list("tools"), "sends") })
		c.Expect("notifications/tools/list_changed")
		want(t, c.call("send", `{}`), ran)
		want(t, c.call("read", `{}`), "is not among the tools")
		if starts := w.Audit(audit.Connect); len(starts) != 1 {
			t.Errorf("%d starts", len(starts))
		}
	})
}

func TestAHiddenToolOverHTTPAndFromATerminal(t *testing.T) {
	w := newWorld(t, "{allow: [read, send], deny: [send, s__read]}")
	want(t, w.Run("tools", "s").Want(t, 0, `"s__read" matches none`).Stdout, "read", "!send", "!announce")
	w.Run("call", "send", "{}", "s").Want(t, 1, "is not among the tools")
	w.Run("explain", "s").Want(t, 0, "only tools   read send", "never tools  send", "held until you approve")
	url := w.ServeHTTP("run", "s", "--http", "127.0.0.1:0", "--no-auth").URL
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).
			Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, &mcp.ClientSessionOptions{ProtocolVersion: version})
		testbed.Must(t, err)
		for name, refused := range map[string]bool{"read": false, "send": true, "announce": true} {
			if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name}); err != nil || result.IsError != refused {
				t.Errorf("%s, %s: %v, %v", version, name, result, err)
			}
		}
		session.Close()
	}
}

func TestArgumentsMustFitBothSchemas(t *testing.T) {
	w := newWorld(t, `{rules: {"*.create": {arguments: {properties: {owner: {const: acme}}}}}}`)
	w.Tools = []json.RawMessage{
		[]byte(`{"name":"issue.create","inputSchema":{"$schema":"http://json-schema.org/draft-07/schema#","required":["n"],"properties":{"n":{"type":"integer"}}}}`),
		[]byte(`{"name":"far.create","inputSchema":{"$ref":"https://example.com/schema"}}`),
	}
	w.present()
	c := w.connect(route{command: "run"})
	want(t, c.call("issue.create", `{"n":"CANARY"}`), `"isError":true`, "n must be an integer, not a string")
	want(t, c.ask("tools/call", `{"name":"issue.create"}`), "n is required")
	want(t, c.call("issue.create", `[]`), "must be an object")
	want(t, c.call("issue.create", `{"n":1,"owner":"CANARY"}`), `owner must be \"acme\"`)
	want(t, c.call("issue.create", `{"n":1,"owner":"acme","OWNER":"CANARY"}`), "OWNER could be taken for")
	want(t, c.call("issue.create", `{"n":1,"owner":"acme"}`), ran)
	want(t, c.call("far.create", `{"owner":"other"}`), "owner must be")
	want(t, c.call("far.create", `{}`), ran)
	if n := strings.Count(c.Stderr(), `the schema of "far.create" can't be compiled`); n != 1 {
		t.Errorf("reported %d times", n)
	}
	want(t, w.Run("audit").Stdout, "n must be an integer", "tools.rules.*.create.arguments", "!CANARY", "!OWNER")
}

func TestRateLimits(t *testing.T) {
	w := newWorld(t, `{rate: 4/h, rules: {send: {rate: 2/h}, pause: {rate: 1/h}}}`)
	w.Modern, w.Tools = true, append(w.Tools, tool("pause", ""))
	w.present()
	c := w.connect(route{"serve", true, true})
	want(t, c.call("send", `{}`), ran)
	want(t, c.call("send", `{}`), ran)
	want(t, c.call("send", `{}`), `"isError":true`, "2 calls an hour; try again in")
	// A call that pauses for input counts once, and its state is good for one more round.
	want(t, c.call("pause", `{}`), "input_required")
	for _, outcome := range []string{ran, "1 call an hour"} {
		want(t, c.ask("tools/call", `{"name":"$pause","arguments":{},"requestState":"paused"}`), outcome)
	}
	want(t, c.call("read", `{}`), ran)
	want(t, c.call("read", `{}`), "this server is at its rate limit of 4 calls an hour")
	want(t, w.codes(), "rate_limited:send")
}

func TestTheCodeToolsAreFilteredAndNeverPinned(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config("servers: {code: {builtin: code, tools: {deny: execute_*}}}")
	want(t, u.Run("tools", "code").Want(t, 0).Stdout, "read_data", "!execute_code(")
	u.Run("call", "execute_code", `{"language":"shell","code":"true"}`, "code").Want(t, 1, "is not among the tools")
	u.Run("call", "list_data", `{}`, "code").Want(t, 0)
	want(t, u.Run("explain", "code", "--json").Stdout, `!"pins"`)
}
