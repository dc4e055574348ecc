package relay

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const done = `{"jsonrpc":"2.0","id":$ID,"result":{"content":[]}}`

// puppet runs the puppet behind `run`, with the handshake done.
func puppet(t *testing.T, flags ...string) (*testbed.User, *testbed.Talk) {
	t.Parallel()
	u := testbed.NewUser(t)
	c := testbed.NewTalk(t, u.Command(append(append([]string{"run"}, flags...), "--", testbed.Puppet(t))...))
	c.Open()
	got(c, testbed.Initialize)
	got(c, testbed.Initialized)
	return u, c
}

func emit(id string, lines ...string) string {
	return testbed.Order(id, "act", map[string]any{"emit": lines})
}

// got waits until the puppet has read exactly this line.
func got(c *testbed.Talk, line string) {
	quoted, _ := json.Marshal(line)
	c.Expect(`{"line":` + string(quoted) + `}`)
}

// nothingElse ends the conversation, in which nothing may be left unexplained.
func nothingElse(t *testing.T, c *testbed.Talk) {
	t.Helper()
	if status, rest := c.End(); status != 0 || len(rest) > 0 {
		t.Fatalf("status %d, and these lines too:\n%.2000s", status, strings.Join(rest, "\n"))
	}
}

func TestBytesPassExactly(t *testing.T) {
	_, c := puppet(t)
	for _, id := range []string{`0`, `-1`, `12345678901234567890123`, `1.50`, `"\u0041é"`, `""`} {
		fromServer := []string{
			`{"method":"notifications/progress","params":{"progressToken":` + id + `,"progress":1e0},"jsonrpc":"2.0"}`,
			`{"jsonrpc":"2.0","method":"x/new","params":{"Name":"\ud83d<>&"}}`,
			`{"jsonrpc":"2.0","id":` + id + `,"method":"sampling/createMessage","params":{"big":9007199254740993}}`,
			`{ "result" : {"b":1.0, "a":18446744073709551616}, "x-new":[], "id":` + id + `, "jsonrpc":"2.0" }`,
		}
		request := strings.Replace(emit(id, fromServer...), `{`, `{ "x-new" : 1E400 ,`, 1)
		c.Send(request)
		got(c, request)
		for _, want := range fromServer {
			if line := c.Expect(want); line != want {
				t.Fatalf("got %s, want %s", line, want)
			}
		}
		for _, line := range []string{`{"id":` + id + `,"result":{"n":1.10},"jsonrpc":"2.0"}`, `{"jsonrpc":"2.0","method":"x/new"}`} {
			c.Send(line)
			got(c, line)
		}
	}
	nothingElse(t, c)
}

func TestCancellationPassesBothWays(t *testing.T) {
	_, c := puppet(t)
	withdrawn := `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":5,"x":1}}`
	request := emit("1", `{"jsonrpc":"2.0","id":5,"method":"roots/list"}`, withdrawn)
	c.Send(request)
	got(c, request)
	c.Expect(`"id":5,"method":"roots/list"`)
	c.Expect(withdrawn)
	cancel := `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"reason":"bored","requestId":1}}`
	c.Send(cancel)
	got(c, cancel)
	nothingElse(t, c)
}

func TestWhatRealServersPrintEndsNothing(t *testing.T) {
	_, c := puppet(t)
	c.Send(testbed.Order("1", "act", map[string]any{"pad": 16 << 20, "emit": []string{
		"Server running \x1b[31mon stdio", "", "[INFO] ready", `{"level":"info","id":1}`, "42",
		`{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"image","data":"$PAD"}]}}` + "\r",
	}}) + "\r")
	c.Expect(`"got"`)
	if line := c.Expect(`"id":1,"result"`); len(line) < 16<<20 || !strings.HasSuffix(line, "}") {
		t.Fatalf("got %d bytes, ending in %q", len(line), line[len(line)-5:])
	}
	nothingElse(t, c)
	if stderr := c.Stderr(); !strings.Contains(stderr, `Server running \x1b[31mon stdio`) {
		t.Fatalf("the banner is not shown, inert, on stderr: %q", stderr)
	}
}

func TestBadMessagesGetAnErrorAndTheNextIsServed(t *testing.T) {
	u, c := puppet(t)
	deep := strings.Repeat("[", wire.MaxDepth) + strings.Repeat("]", wire.MaxDepth)
	for reason, params := range map[string]string{
		"duplicate key": `{"name":"a","arguments":{"path":"x","path":"y"}}`,
		"only by case":  `{"name":"a","Name":"b"}`,
		"512 deep":      `{"name":"a","arguments":{"a":` + deep + `}}`,
		"64 MiB":        `{"name":"a","arguments":{"a":"` + strings.Repeat("x", wire.MaxSize) + `"}}`,
		"tool's name":   `{"name":["a"]}`,
	} {
		c.Send(`{"jsonrpc":"2.0","method":"tools/call","params":` + params + `,"id":"bad"}`)
		c.Expect(`"id":"bad","error"`, reason)
	}
	c.Send("not json")
	c.Expect(`"id":null,"error":{"code":-32700`)
	if blocked := u.Audit(audit.ToolBlocked); len(blocked) != 5 {
		t.Fatalf("on record: %+v", blocked)
	}
	for reason, result := range map[string]string{"duplicate key": `{"a":1,"a":2}`, "512 deep": deep, "64 MiB": `"$PAD"`} {
		c.Send(testbed.Order("2", "act", map[string]any{"pad": wire.MaxSize * strings.Count(result, "$PAD"), "emit": []string{`{"result":` + result + `,"jsonrpc":"2.0","id":$ID}`}}))
		c.Expect(`"got"`)
		c.Expect(`"id":2,"error"`, reason)
	}
	c.Send(emit("3", done))
	c.Expect(`"got"`)
	c.Expect(`"id":3,"result"`)
	nothingElse(t, c)
}

func TestNoShapeGetsRoundTheGuard(t *testing.T) {
	u, c := puppet(t)
	first, second := emit("1", "["+done+`,{"jsonrpc":"2.0","id":99,"result":{}}]`), emit("2", done, done)
	hidden := `{"jsonrpc":"2.0","method":"x","params":{"a":` + "\r" + emit("3", done) + "\r}}"
	c.Send(
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"act"}}`,
		`{"jsonrpc":"2.0","id":77,"result":{}}`,
		`{"jsonrpc":"2.0","id":4,"method":"Tools/Call","params":{"name":"act"}}`,
		"["+first+","+second+"]", hidden,
	)
	got(c, first)
	got(c, second)
	got(c, strings.ReplaceAll(hidden, "\r", " "))
	c.Expect(`"id":1,"result"`)
	c.Expect(`"id":2,"result"`)
	c.Expect(`"id":4,"error"`)
	nothingElse(t, c)
	if calls, blocked := u.Audit(audit.ToolCall), u.Audit(audit.ToolBlocked); len(calls) != 2 || len(blocked) != 2 {
		t.Fatalf("calls: %+v\nblocked: %+v", calls, blocked)
	}
}

func TestAnIDThatIsOpenIsRefused(t *testing.T) {
	_, c := puppet(t)
	c.Send(emit("1"), emit("1.0", done))
	c.Expect(`"id":1.0,"error"`, "still open")
}

func TestPipedRequestsAreAllAnswered(t *testing.T) {
	t.Parallel()
	lines := []string{testbed.Initialize, testbed.Initialized}
	for i := range 500 {
		lines = append(lines, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"text":"%s"}}}`, i, strings.Repeat("x", 500)))
	}
	// This SDK drops its open calls at the end of its input.
	u := testbed.NewUser(t)
	r := u.RunWithInput(strings.Join(lines, "\n"), "run", "--", testbed.Sample(t), "legacy").Want(t, 0)
	if n := strings.Count(r.Stdout, "echo xxx"); n != 500 || len(u.Audit(audit.ToolResult)) != n {
		t.Fatalf("%d answers, %d on record", n, len(u.Audit(audit.ToolResult)))
	}
}

func TestModernClientReachesLegacyServersThatMindTheProbe(t *testing.T) {
	for _, quirk := range []string{"silent", "fragile"} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			request := `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
			testbed.NewUser(t).RunWithInput(request, "run", "--", testbed.Puppet(t), quirk).
				Want(t, 0, `"maximum":12345678901234567890123`, `"resultType":"complete"`, `"cacheScope":"private"`)
		})
	}
}

func TestClientMayFallBackAfterItsProbe(t *testing.T) {
	t.Parallel()
	c := testbed.NewTalk(t, testbed.NewUser(t).Command("run", "--", testbed.Puppet(t)))
	probe := `{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01","io.modelcontextprotocol/clientCapabilities":{}}}}`
	c.Send(probe)
	c.Expect(`"id":1,"error":{"code":-32022`, `"requested":"2099-01-01"`, `"2025-11-25"`)
	c.Open()
	got(c, testbed.Initialize)
}
