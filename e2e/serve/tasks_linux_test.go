package serve

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// modernRequest comes from a client with these capabilities.
func modernRequest(id, method, capabilities, params string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"` + method + `","params":{` + params +
		`,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":` + capabilities + `}}}`
}

// answering is the params of a call that the puppet answers with this body.
func answering(tool, body string) string {
	line, _ := json.Marshal(`{"jsonrpc":"2.0","id":$ID,` + body + `}`)
	return `"name":"` + tool + `","arguments":{"emit":[` + string(line) + `]}`
}

func TestModernClientCallsAToolThatRequiresATask(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	configure(u, everything(t, "e"))
	c := connect(t, "modern", stdio(u.Command("run", "e")))
	result, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "simulate-research-query", Arguments: map[string]any{"topic": "hulls", "ambiguous": true}})
	testbed.Must(t, err)
	if text := result.Content[0].(*mcp.TextContent).Text; result.IsError || !strings.Contains(text, "Research Report: hulls") {
		t.Fatal(text)
	}
	if heard := strings.Join(c.events(), "\n"); !strings.Contains(heard, "asked ") {
		t.Fatalf("the task's question was not put: %q", heard)
	}
}

func TestTaskOfTheBridgeEndsWithItsCall(t *testing.T) {
	t.Parallel()
	c := testbed.NewTalk(t, testbed.NewUser(t).Command("run", "--timeout", "2s", "--", testbed.Puppet(t), "tasks"))
	// Only the list can make a refusal the cause of a second call.
	c.Send(modernRequest("1", "tools/call", "{}", answering("act", `"error":{"code":-32601,"message":"its own"}`)))
	c.Expect(`"id":1,"error"`, "its own")
	c.Send(modernRequest("2", "tools/call", "{}", `"name":"endless"`))
	c.Expect(`"id":2,"error"`, "timed out")
	testbed.Eventually(t, "the task is cancelled", func() bool { return strings.Contains(c.Stderr(), "cancelled endless") })
}

func TestModernTasksReachTheirOwner(t *testing.T) {
	t.Parallel()
	const able = `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`
	u := testbed.NewUser(t)
	configure(u, entry("a", testbed.Puppet(t), "modern"), entry("b", testbed.Puppet(t), "modern"))
	c := testbed.NewTalk(t, u.Command("serve"))
	made := answering("b__act", `"result":{"resultType":"task","taskId":"1"}`)
	c.Send(modernRequest("1", "tools/call", able, made), modernRequest("2", "tools/call", able, `"task":{},`+made))
	c.Expect(`"id":1,"result"`, `"taskId":"b__1"`)
	c.Expect(`"id":2,"result"`, `"taskId":"b__1"`)
	for _, owner := range []string{"a", "b"} {
		for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
			c.Send(modernRequest("3", method, able, `"taskId":"`+owner+`__1"`))
			c.Expect(`"id":3,"result"`, `"taskId":"`+owner+`__1"`, `"statusMessage":"`+owner+`"`)
		}
	}
	c.Send(modernRequest("4", "tasks/get", able, `"taskId":"1"`))
	c.Expect(`"id":4,"error"`, "no such task")

	c.Send(modernRequest("5", "subscriptions/listen", able, `"notifications":{"taskIds":["b__1","c__1"]}`))
	c.Expect("subscriptions/acknowledged", `"taskIds":["b__1"]`)
	c.Send(modernRequest("6", "tasks/get", able, `"taskId":"b__1"`))
	c.Expect(`"method":"notifications/tasks"`, `"taskId":"b__1"`, `subscriptionId":5`)
	if _, rest := c.End(); strings.Contains(strings.Join(rest, "\n"), "unasked") {
		t.Fatal(rest)
	}
}

func TestPagesToVisitReachAModernClientAsInput(t *testing.T) {
	t.Parallel()
	const able = `{"elicitation":{"url":{}}}`
	c := testbed.NewTalk(t, testbed.NewUser(t).Command("run", "--", testbed.Puppet(t)))
	refused := answering("act", `"error":{"code":-32042,"message":"log in","data":{"elicitations":[{"mode":"url","elicitationId":"e","url":"https://a.test/"}]}}`)
	c.Send(modernRequest("1", "tools/call", able, refused))
	c.Expect(`"id":1,"result":{"resultType":"input_required","inputRequests":{"page-1":{"method":"elicitation/create","params":{"mode":"url","url":"https://a.test/","message":"The server \"puppet\" asks: "}}}`)
	retry := answering("act", `"result":{"content":[]}`) + `,"inputResponses":{"page-1":{"action":`
	c.Send(modernRequest("2", "tools/call", able, retry+`"accept"}}`), modernRequest("3", "tools/call", able, retry+`"decline"}}`))
	c.Expect(`"id":2,"result":{"content":[]`)
	c.Expect(`"id":3,"error"`, "input_declined")
	c.Send(modernRequest("4", "tools/call", able, answering("act", `"error":{"code":-32042,"message":"no pages"}`)), modernRequest("5", "tools/call", "{}", refused))
	c.Expect(`"id":4,"error":{"code":-32603`, "no pages")
	c.Expect(`"id":5,"error":{"code":-32021`, "log in", `"requiredCapabilities":{"elicitation":{"url":{}}}`)
}
