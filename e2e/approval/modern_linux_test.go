package approval

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`

// retry returns the params that answer the one question in a result.
func retry(t *testing.T, line, answer string) string {
	t.Helper()
	var m struct {
		Result struct {
			RequestState  json.RawMessage
			InputRequests map[string]any
		}
	}
	testbed.Must(t, json.Unmarshal([]byte(line), &m))
	for key := range m.Result.InputRequests {
		return fmt.Sprintf(`"requestState":%s,"inputResponses":{%q:%s}`, m.Result.RequestState, key, answer)
	}
	t.Fatalf("no question in %s", line)
	return ""
}

func TestTheSDKsClientIsAskedOnceInEveryPairingOfEras(t *testing.T) {
	t.Parallel()
	for _, serverEra := range []string{"legacy", "modern"} {
		u := testbed.NewUser(t)
		sample(t, u, serverEra, "{rules: {ask: {approve: always}, echo: {approve: once}}}")
		e := u.ServeHTTP("serve", "--http", "0", "--no-auth")
		// Each session is asked for itself. Stateless clients with one token are one caller.
		for _, client := range []struct {
			version string
			once    int
		}{{"2025-11-25", 1}, {"2025-11-25", 1}, {"2026-07-28", 1}, {"2026-07-28", 0}} {
			asked := make(chan string, 16)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
				ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					first, _, _ := strings.Cut(r.Params.Message, "\n")
					if asked <- first; strings.HasPrefix(first, "Bulkhead") {
						return &mcp.ElicitResult{Action: "accept"}, nil
					}
					return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": first[len(first)-2:]}}, nil
				},
			}).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: e.URL}, &mcp.ClientSessionOptions{ProtocolVersion: client.version})
			testbed.Must(t, err)
			for _, c := range [][2]string{{"s__ask", "q1, q2"}, {"s__echo", "s echo q"}, {"s__echo", "s echo q"}} {
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c[0], Arguments: map[string]any{"text": "q"}})
				testbed.Must(t, err)
				holds(t, result.Content[0].(*mcp.TextContent).Text, c[1])
			}
			session.Close()
			var got []string
			for len(asked) > 0 {
				got = append(got, <-asked)
			}
			want := []string{"Bulkhead: approve a call to ask?", `The server "s" asks: q1`, `The server "s" asks: q2`, "Bulkhead: approve a call to echo?"}
			if !slices.Equal(got, want[:3+client.once]) {
				t.Fatalf("a client of %s, with a %s server, was asked %q", client.version, serverEra, got)
			}
		}
	}
}

func TestAnApprovalServesOnceAndForWhatWasShown(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	sample(t, u, "modern", `{rules: {"*": {approve: always}}}`)
	c := testbed.NewTalk(t, u.Command("run", "s"))
	send := func(tool, text string, more ...string) string {
		c.Send(call("x", tool, `{"text":"`+text+`"}`, append(more, modern)...))
		return answerTo(c, "x")
	}
	// An answer to a question that was never put counts for nothing.
	first := send("echo", "a", `"inputResponses":{"bulkhead-approval":`+accept+`}`)
	holds(t, first, "input_required", "Bulkhead: approve a call to echo")
	yes := retry(t, first, accept)
	holds(t, send("echo", "a", strings.Replace(yes, `.","inputResponses`, `A.","inputResponses`, 1)), "unknown, used or expired")
	holds(t, send("echo", "a", yes), "s echo a")
	holds(t, send("echo", "a", yes), "unknown, used or expired")
	holds(t, send("echo", "b", retry(t, send("echo", "a"), accept)), `"isError":true`, "not those that the person was asked about")
	holds(t, send("report", "a", retry(t, send("echo", "a"), accept)), "not those that the person was asked about")
	holds(t, send("echo", "a", retry(t, send("echo", "a"), decline)), "did not approve")
	wantApprovals(t, u, 1, "asked approved asked failed asked failed asked declined")

	// Nor can a later round, which is the server's, change an argument or be made twice.
	round := retry(t, send("ask", "a", retry(t, send("ask", "a"), accept)), `{"action":"accept","content":{"answer":"1"}}`)
	last := retry(t, send("ask", "a", round), accept)
	holds(t, send("ask", "a", round), "unknown, used or expired")
	holds(t, send("ask", "b", last), "not those that the person was asked about")
	if calls := u.Audit(audit.ToolCall); len(calls) != 3 {
		t.Fatalf("forwarded: %+v", calls)
	}
}

func TestAQuestionThatIsLeftExpires(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	sample(t, u, "modern", "{approval_timeout: 100ms, rules: {echo: {approve: always}}}")
	c := testbed.NewTalk(t, u.Command("run", "s"))
	c.Send(call("1", "echo", `{}`, modern))
	yes := retry(t, answerTo(c, "1"), accept)
	wantApprovals(t, u, 0, "asked expired")
	c.Send(call("2", "echo", `{}`, modern, yes))
	holds(t, answerTo(c, "2"), "unknown, used or expired")
}
