package approval

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestMain(m *testing.M) {
	m.Run()
	testbed.StopEngines()
}

const (
	accept  = `{"action":"accept","content":{"approve":true}}`
	decline = `{"action":"decline"}`
)

// configure writes one server, s, with these lines in its entry.
func configure(u *testbed.User, command string, lines ...string) {
	u.Config("version: 1\nservers:\n  s:\n    command: " + command + "\n    " + strings.Join(lines, "\n    ") + "\n")
}

func sample(t *testing.T, u *testbed.User, era, tools string, lines ...string) {
	configure(u, testbed.Sample(t), append(lines, "args: ["+era+"]", "env: {LABEL: s}", "tools: "+tools)...)
}

// open starts a legacy client that can show a form.
func open(t *testing.T, u *testbed.User, args ...string) *testbed.Talk {
	c := testbed.NewTalk(t, u.Command(args...))
	c.Send(strings.Replace(testbed.Initialize, `"capabilities":{}`, `"capabilities":{"elicitation":{}}`, 1))
	c.Expect(`"id":"init"`)
	c.Send(testbed.Initialized)
	return c
}

func request(id, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":%q,"params":{%s}}`, id, method, params)
}

func call(id, tool, arguments string, more ...string) string {
	return request(id, "tools/call", strings.Join(append(more, fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments)), ","))
}

func cancel(id string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%q}}`, id)
}

func answerTo(c *testbed.Talk, id string) string { return c.Expect(`"id":"` + id + `"`) }

// respond answers a request that the client was sent.
func respond(t *testing.T, c *testbed.Talk, asked, result string) {
	var m struct{ ID json.RawMessage }
	testbed.Must(t, json.Unmarshal([]byte(asked), &m))
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, result))
}

func question(c *testbed.Talk, texts ...string) string {
	return c.Expect(append(texts, `"method":"elicitation/create"`, `"Bulkhead: approve`)...)
}

func holds(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Fatalf("want %s in %.2000s", text, got)
		}
	}
}

// wantApprovals waits for the gateway's approval records to have these codes, and checks how many calls reached the server.
func wantApprovals(t *testing.T, u *testbed.User, forwarded int, want string) {
	t.Helper()
	var codes []string
	testbed.Eventually(t, "the approval records "+want, func() bool {
		codes = nil
		for _, e := range u.Audit(audit.Approval) {
			if e.Call != "" {
				codes = append(codes, e.Code)
			}
		}
		return len(codes) >= len(strings.Fields(want))
	})
	if calls := len(u.Audit(audit.ToolCall)); !slices.Equal(codes, strings.Fields(want)) || calls != forwarded {
		t.Fatalf("got %v and %d calls forwarded, want %s and %d", codes, calls, want, forwarded)
	}
}

// waiting returns the list of `bulkhead approve`, once a call is on it.
func waiting(t *testing.T, u *testbed.User) (list string) {
	testbed.Eventually(t, "a call that waits", func() bool {
		list = u.Run("approve", "--list").Want(t, 0).Stdout
		return strings.Contains(list, "a call to")
	})
	return list
}
