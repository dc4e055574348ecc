package listen

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestServerEverythingOverBothTransports(t *testing.T) {
	server := filepath.Join(testbed.NPM(t, "core"), "@modelcontextprotocol/server-everything/dist/index.js")
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		modes := map[string]string{"streamableHttp": "/mcp", "sse": "/sse"}
		if n.Backend.OwnKernel {
			delete(modes, "sse") // the server loads slowly there, and both modes take the same way in
		}
		for mode, path := range modes {
			u := n.User(t)
			talk := open(t, u, "run", "--url", "http://localhost:3001"+path, "--", "node", server, mode)
			call(t, talk, "echo", `{"message":"grüße"}`, "Echo: grüße")
			if conn, err := net.Dial("tcp", "localhost:3001"); err == nil {
				conn.Close()
				t.Error("the host's port is open")
			}
			if status, _ := talk.End(); status != 0 {
				t.Errorf("%s: status %d", mode, status)
			}
			if records := u.Audit(audit.Connect, audit.ToolCall, audit.Disconnect); len(records) != 3 || len(u.Audit(audit.EgressBlocked)) > 0 {
				t.Errorf("%s: records: %+v", mode, u.Audit())
			}
		}
	})
}

func TestTheGuardHolds(t *testing.T) {
	n := isolated(t)
	if n == nil {
		return
	}
	n.HTTP("api.example.test:8000", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	u := n.User(t)
	u.Env = append(u.Env, "TOKEN=canary-0123456789")
	keys := []string{"headers: {X-Team: blue}", "secrets: {TOKEN: {expose: true}}", "pass_env: SAYS",
		"tools: {approval_timeout: 50ms, rules: {granted: {network: 'api.example.test:8000'}, crash: {approve: always}}}"}
	configure(t, u, keys...)
	talk := open(t, u, "run", "s")
	const api = `{"host":"api.example.test","port":8000}`
	call(t, talk, "granted", api, "reached")
	call(t, talk, "reach", api, "cut")
	call(t, talk, "crash", "{}", "approv")
	call(t, talk, "headers", "{}", "blue")
	talk.End()
	if said := talk.Stderr(); !strings.Contains(said, "up ") || strings.Contains(said, "canary") {
		t.Errorf("its stdout should be in the log, masked: %s", said)
	}
	if r := u.Run("call", "headers", "{}", "s").Want(t, 0, "x-team"); strings.Contains(r.Stdout, "authorization") {
		t.Errorf("the server's own secret was sent as a header: %s", r.Stdout)
	}
	u.Env = append(u.Env, "SAYS=something else")
	u.Run("call", "headers", "{}", "s").Want(t, 1, "approve")
}

func TestARuleForLocalhostDoesNotLeadTheGatewayToTheHost(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		var asked [2]atomic.Bool
		for i := range asked {
			l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 3000+i))
			testbed.Must(t, err)
			defer l.Close()
			go http.Serve(l, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked[i].Store(true) })) //nolint:errcheck // ends with l
		}
		u := n.User(t)
		talk := open(t, u, "run", "--allow", "localhost:2999-3001", "--url", "http://localhost:3000/mcp", "--", "node", web(t, u), "3000")
		call(t, talk, "reach", `{"host":"127.0.0.1","port":3001}`, "reached")
		if asked[0].Load() || !asked[1].Load() {
			t.Errorf("the host was asked on 3000: %t, on 3001: %t", asked[0].Load(), asked[1].Load())
		}
	})
}

func TestFailuresNameTheirCause(t *testing.T) {
	n := isolated(t)
	if n == nil {
		return
	}
	u := n.User(t)
	script, url := web(t, u), "--url=http://localhost:3000/mcp"
	u.Run("tools", url, "--", "sh", "-c", "echo bye").Want(t, 1, "exit status 0 before it listened on port 3000", "bye")
	u.Run("tools", url, "--timeout=200ms", "--", "sleep", "60").Want(t, 124, "nothing listens on port 3000")
	u.Run("tools", "--url=http://localhost:3000/away", "--", "node", script, "3000").Want(t, 1, "away from its own port")
	u.Run("tools", "--url=http://localhost/mcp", "--", "true").Want(t, 125, "port 80")
	u.Run("tools", url, "--isolation=process", "--", "true").Want(t, 125, "can't run a server that listens")
	u.Run("exec", "--publish=3000", "--isolation=process", "--", "true").Want(t, 125, "can't publish")
	u.Run("exec", "--publish=3000", "--isolation=wasm", "--", "true").Want(t, 125, "no sockets")
	u.Run("exec", url, "--", "true").Want(t, 2, "--publish")

	address := map[bool]string{true: "::1", false: "0.0.0.0"}[n.IPv6]
	talk := open(t, u, "run", url, "--", "node", script, "3000", address)
	call(t, talk, "crash", "{}", "error")
	if status, _ := talk.Wait(); status != 3 {
		t.Errorf("status %d, want the server's", status)
	}
}

func TestServeStartsItAgain(t *testing.T) {
	n := isolated(t)
	if n == nil {
		return
	}
	u := n.User(t)
	configure(t, u)
	talk := open(t, u, "serve")
	call(t, talk, "s__crash", "{}", "error")
	testbed.Eventually(t, "it has started again", func() bool { return strings.Count(talk.Stderr(), " up") == 2 })
	call(t, talk, "s__headers", "{}", "localhost:3000")
}

func TestExplain(t *testing.T) {
	u := testbed.NewUser(t)
	configure(t, u, "publish: 8080:4000")
	u.Run("explain", "s").Want(t, 0, "http://localhost:3000/mcp, inside its sandbox", "127.0.0.1:8080 leads to its port 4000", "passes no guard")
	u.Run("explain", "s", "--json").Want(t, 0, `"listens"`, `"8080:4000"`)
}
