package guard

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestARemoteServersCallsAreCheckedApprovedAndTiedToItsSecret(t *testing.T) {
	t.Parallel()
	type arguments struct {
		N int `json:"n"`
	}
	var calls atomic.Int32
	server := mcp.NewServer(&mcp.Implementation{Name: "far", Version: "1"}, nil)
	for _, name := range []string{"read", "send"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, arguments) (*mcp.CallToolResult, any, error) {
			calls.Add(1)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: ran}}}, nil, nil
		})
	}
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(site.Close)
	w := &world{User: testbed.NewUser(t), t: t}
	w.Env = append(w.Env, "TOKEN=tok-0123456789abcdef")
	w.Config("servers: {s: {url: '" + site.URL + "', secrets: {TOKEN: {from: env:TOKEN}}, tools: {approval_timeout: 100ms, rules: {read: {rate: 2/h}, send: {approve: always}}}}}")
	c := w.connect(route{command: "serve"})
	want(t, c.call("read", `{"n":"one"}`), "bulkhead: invalid arguments")
	want(t, c.call("send", `{"n":1}`), "nobody gave it")
	for _, outcome := range []string{ran, ran, "rate limit"} {
		want(t, c.call("read", `{"n":1}`), outcome)
	}
	made, uses := w.Audit(audit.ToolCall), w.Audit(audit.SecretUsed)
	if len(made) != 2 || calls.Load() != 2 {
		t.Fatalf("%d calls arrived, and these were recorded: %+v", calls.Load(), made)
	}
	for _, call := range made {
		if !slices.ContainsFunc(uses, func(use audit.Entry) bool { return use.Call == call.Call && use.Tool == "read" }) {
			t.Errorf("no use of the secret names call %s: %+v", call.Call, uses)
		}
	}
}
