package network

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// dialer is an MCP server. Its tool "open" connects and keeps the connection, "get" fetches a URL,
// and "poll" does so until it fails.
const dialer = `
const id = String(Math.random());
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const m = JSON.parse(line), reply = result => console.log(JSON.stringify({jsonrpc: "2.0", id: m.id, result}));
  const say = (text, isError) => reply({content: [{type: "text", text: text + " in " + id + ";"}], isError});
  if (m.method == "initialize") reply({protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "d", version: "1"}});
  if (m.method == "tools/list") reply({tools: ["open", "get", "poll"].map(name => ({name, inputSchema: {type: "object"}}))});
  if (m.method != "tools/call") return;
  const url = new URL(m.params.arguments.url);
  if (m.params.name == "get") return fetch(url).then(r => r.text()).then(say, e => say("failed", true));
  if (m.params.name == "poll") return (function again() { fetch(url).then(r => r.ok ? setTimeout(again, 20) : Promise.reject()).catch(() => say("cut", true)) })();
  let fail = () => say("failed", true);
  net.connect(url.port, url.hostname).on("data", d => { fail = () => {}; say(d) }).on("error", () => {}).on("close", () => fail());
});`

func TestARunningServerFollowsGrantsAndEdits(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		var open atomic.Int32
		hold := func(conn net.Conn) {
			open.Add(1)
			defer open.Add(-1)
			fmt.Fprint(conn, "greeted")
			_, _ = io.Copy(io.Discard, conn)
		}
		n.TCP("db.example.test:5432", hold)
		n.TCP("127.0.0.1:6379", hold)
		n.HTTPS("api.example.test:443", &site{name: "api"})
		u := n.User(t)
		script, _ := json.Marshal(dialer)
		configure := func(network string) {
			u.Config(fmt.Sprintf("version: 1\nservers:\n  s:\n    command: node\n    args: [-e, %s]\n%s", script, network))
		}
		configure("")
		talk := testbed.NewTalk(t, u.Command("run", "s"))
		talk.Open()
		calls := 0
		call := func(tool, url string) string {
			calls++
			id := fmt.Sprintf(`"c%d"`, calls)
			talk.Send(testbed.Order(id, tool, map[string]any{"url": url}))
			return talk.Expect(`"id":` + id)
		}
		await := func(tool, url, want string) (result string) {
			testbed.Eventually(t, url+" gives "+want, func() bool { result = call(tool, url); return strings.Contains(result, want) })
			return result
		}

		first := call("open", "tcp://db.example.test:5432")
		_, process, _ := strings.Cut(first, "failed in ")
		if process, _, _ = strings.Cut(process, ";"); process == "" || !strings.Contains(first, "db.example.test") {
			t.Fatalf("with no network: %s", first)
		}
		u.Run("grant", "s", "--allow", "db.example.test:5432", "--allow", "localhost:6379", "--yes").Want(t, 0)
		await("open", "tcp://db.example.test:5432", "greeted in "+process)
		await("open", "tcp://localhost:6379", "greeted in "+process)

		configure("    network: {allow: ['*.com']}\n")
		testbed.Eventually(t, "the broken edit is reported", func() bool { return strings.Contains(talk.Stderr(), "*.com") })
		if await("open", "tcp://localhost:6379", "greeted in "+process); open.Load() != 3 {
			t.Fatalf("%d connections are open after a broken edit", open.Load())
		}

		configure("    network: {allow: [db.example.test]}\n")
		testbed.Eventually(t, "the loopback connections are cut", func() bool { return open.Load() == 1 })
		await("open", "tcp://localhost:6379", "failed in "+process)

		configure("    network: {allow: ['GET https://api.example.test/a']}\n")
		if result := await("get", "https://api.example.test/a", "hello from api"); strings.Contains(result, process) {
			t.Error("a new host is intercepted without a restart")
		}
		await("get", "https://api.example.test/b", "no URL rule")
	})
}

// The call would outlast the wait for a restart, and then end in an error of the gateway's.
func TestARemovedSecretIsGoneBeforeOpenCallsEnd(t *testing.T) { removeSecret(t, false) }

func TestARemovedSecretIsGoneFromASandboxThatIsAlreadyOutdated(t *testing.T) { removeSecret(t, true) }

func removeSecret(t *testing.T, outdateFirst bool) {
	n := isolate(t)
	if n == nil {
		return
	}
	var used atomic.Bool
	n.HTTPS("api.example.test:443", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		used.Store(r.Header.Get("X-Key") == "the-canary")
	}))
	u := n.User(t)
	u.Env = append(u.Env, "KEY=the-canary")
	script, _ := json.Marshal(dialer)
	entry := fmt.Sprintf("version: 1\nservers:\n  s:\n    command: node\n    args: [-e, %s]\n", script)
	const secret = "    secrets: {KEY: {hosts: [api.example.test], header: X-Key}}\n"
	u.Config(entry + secret)
	talk := testbed.NewTalk(t, u.Command("run", "s"))
	talk.Open()
	talk.Send(testbed.Order(`"poll"`, "poll", map[string]any{"url": "https://api.example.test/"}))
	testbed.Eventually(t, "the secret is in use", used.Load)
	if outdateFirst {
		u.Config(entry + secret + "    network: {allow: ['GET https://other.example.test/']}\n")
		testbed.Eventually(t, "the first edit is seen", func() bool { return strings.Contains(talk.Stderr(), "restarting") })
	}
	u.Config(entry)
	if result := talk.Expect(`"id":"poll"`); !strings.Contains(result, "cut in") {
		t.Errorf("the old sandbox kept its secret: %s", result)
	}
}
