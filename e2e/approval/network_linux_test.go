package approval

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// errand is a client of testdata/errand.js.
type errand struct {
	*testbed.Talk
	t *testing.T
}

func configureErrand(t *testing.T, u *testbed.User, lines ...string) {
	testbed.Tool(t, "node")
	source, err := os.ReadFile("testdata/errand.js")
	testbed.Must(t, err)
	if testbed.GivenCluster() != nil { // a pod sees no file of ours
		configure(u, "node", append(lines, fmt.Sprintf("args: [-e, %q]", source))...)
		return
	}
	script := testbed.WriteFile(t, filepath.Join(u.Dir, "server", "errand.js"), string(source))
	configure(u, "node", append(lines, "args: ["+script+"]", "filesystem: {read: ["+filepath.Dir(script)+"]}")...)
}

func startErrand(t *testing.T, u *testbed.User, lines ...string) errand {
	configureErrand(t, u, lines...)
	return errand{open(t, u, "run", "s"), t}
}

func (e errand) begin(id, tool, steps string) {
	e.Send(call(id, tool, fmt.Sprintf(`{"steps":%q}`, steps)))
}

func (e errand) during(tool, steps, want string) {
	e.t.Helper()
	e.begin("x", tool, steps)
	holds(e.t, answerTo(e.Talk, "x"), "["+want)
}

func (e errand) outside(steps, want string) {
	e.t.Helper()
	e.Send(request("x", "prompts/get", fmt.Sprintf(`"name":"outside","arguments":{"steps":%q}`, steps)))
	holds(e.t, answerTo(e.Talk, "x"), "["+want)
}

// hold leaves a call in flight, named as its id.
func (e errand) hold(id, tool, first string) {
	e.begin(id, tool, first+"hold "+id)
	e.Expect("holding " + id)
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func ok(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }

func echoOnLoopback(t *testing.T) (port int) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	t.Cleanup(func() { ln.Close() })
	go func() {
		for conn, err := ln.Accept(); err == nil; conn, err = ln.Accept() {
			go func() {
				defer conn.Close()
				echo(conn)
			}()
		}
	}()
	return ln.Addr().(*net.TCPAddr).Port
}

func wantRecord(t *testing.T, u *testbed.User, event audit.Event, code, target string, calls ...string) {
	t.Helper()
	records := u.Audit(event)
	if !slices.ContainsFunc(records, func(e audit.Entry) bool {
		return e.Code == code && e.Target == target && e.Call+strings.Join(e.Calls, " ") == strings.Join(calls, " ")
	}) {
		t.Fatalf("no %s of %s with code %q during %v in %+v", event, target, code, calls, records)
	}
}

func lastCall(u *testbed.User) string {
	calls := u.Audit(audit.ToolCall)
	return calls[len(calls)-1].Call
}

func TestAToolsRulesAreOpenOnlyDuringItsCalls(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		n.HTTPS("api.example.test:443", http.HandlerFunc(ok))
		n.TCP("db.example.test:7000", echo)
		local := echoOnLoopback(t)
		u := n.User(t)
		u.Env = append(u.Env, "TOKEN=a-token-for-the-test")
		e := startErrand(t, u, "secrets: {TOKEN: {from: env:TOKEN, hosts: [api.example.test]}}", `network: {allow: ["GET https://api.example.test/**"]}`,
			fmt.Sprintf(`tools: {rules: {write: {network: ["POST https://api.example.test/issues", "db.example.test:7000", "localhost:%d"]}}}`, local))
		const get, post = "fetch GET https://api.example.test/issues", "fetch POST https://api.example.test/issues"
		const refused = "403 bulkhead: blocked POST https://api.example.test/issues: it is allowed only during a call to write"
		dialLocal := fmt.Sprint("dial 127.0.0.1 ", local)

		e.outside(get+"; lookup db.example.test; "+dialLocal+"; "+post, "200 ok; failed; closed; "+refused)
		wantRecord(t, u, audit.EgressBlocked, "outside_call", "POST https://api.example.test/issues")
		wantRecord(t, u, audit.SecretUsed, "", "api.example.test:443")
		e.during("read", get+"; "+post, "200 ok; "+refused)
		wantRecord(t, u, audit.EgressBlocked, "outside_call", "POST https://api.example.test/issues", lastCall(u))

		e.during("write", post+"; dial db.example.test 7000", "200 ok; echoed]")
		wantRecord(t, u, audit.EgressAllowed, "allowed", "POST https://api.example.test/issues", lastCall(u))
		wantRecord(t, u, audit.SecretUsed, "", "api.example.test:443", lastCall(u))
		wantRecord(t, u, audit.EgressBlocked, "call_ended", "db.example.test:7000", lastCall(u))
		e.outside("echo; "+post, "closed; "+refused)
		e.during("write", dialLocal, "echoed]")
		e.outside("echo", "closed]")
	})
}

func TestGrantsEndWithTheLastCallHoweverItEnds(t *testing.T) {
	t.Parallel()
	port := echoOnLoopback(t)
	dial, target := fmt.Sprint("dial 127.0.0.1 ", port), fmt.Sprint("127.0.0.1:", port)
	rules := fmt.Sprintf(`tools: {rules: {write: {network: ["localhost:%d"]}}}`, port)
	u := testbed.NewUser(t)
	e := startErrand(t, u, rules)

	e.hold("a", "write", "")
	first := lastCall(u)
	e.hold("b", "write", dial+"; ")
	wantRecord(t, u, audit.EgressAllowed, "allowed", target, first, lastCall(u))
	e.outside("release b", "done]")
	answerTo(e.Talk, "b")
	e.outside("echo", "echoed]")
	e.Send(cancel("a"))
	e.outside("echo; "+dial, "closed; closed]")

	task := func(method string) {
		e.Send(request("t", method, `"taskId":"t"`))
		answerTo(e.Talk, "t")
	}
	for _, end := range []func(){func() { task("tasks/cancel") }, func() { e.outside("status completed", ""); task("tasks/get") }} {
		e.Send(call("t", "write", `{}`, `"task":{}`))
		holds(t, answerTo(e.Talk, "t"), "taskId")
		task("tasks/get")
		e.outside(dial, "echoed]")
		end()
		e.outside("echo", "closed]")
	}

	// An edit takes from a call in flight, and gives only to the next.
	e.hold("c", "write", dial+"; ")
	other := echoOnLoopback(t)
	configureErrand(t, u, fmt.Sprintf(`tools: {rules: {write: {network: ["localhost:%d"]}}}`, other))
	testbed.Eventually(t, "the cut", func() bool { return strings.Contains(e.Stderr(), "cut after a change of the rules") })
	e.outside(fmt.Sprint("echo; dial 127.0.0.1 ", other), "closed; closed]")
	e.during("write", fmt.Sprint("dial 127.0.0.1 ", other, "; release c"), "echoed; done]")

	e = startErrand(t, u, rules, "limits: {timeout: 3s}")
	e.hold("d", "write", dial+"; ")
	holds(t, answerTo(e.Talk, "d"), "timed out")
	e.outside("echo", "closed]")
}

func TestIdleNoneLeavesNoNetworkBetweenCalls(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		n.TCP("db.example.test:7000", echo)
		u := n.User(t)
		e := startErrand(t, u, `network: {idle: none, allow: ["db.example.test:7000"]}`)
		e.outside("lookup db.example.test", "failed]")
		wantRecord(t, u, audit.EgressBlocked, "outside_call", "db.example.test")
		e.during("read", "dial db.example.test 7000", "echoed]")
		e.outside("echo; dial db.example.test 7000", "closed; closed]")
	})
}

func TestCodeGetsItsToolsNetwork(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "node")
	port := echoOnLoopback(t)
	code := fmt.Sprintf(`{"language":"javascript","code":"require('net').connect(%d,'127.0.0.1').on('error',()=>{}).on('data',d=>console.log('got '+d)).end('word')"}`, port)
	u := testbed.NewUser(t)
	for tool, reaches := range map[string]bool{"execute_code": true, "read_data": false} {
		u.Config(fmt.Sprintf("version: 1\nservers:\n  s:\n    builtin: code\n    isolation: native\n    network: {idle: none}\n    tools: {rules: {%s: {network: [\"localhost:%d\"]}}}\n", tool, port))
		if out := u.Run("call", "execute_code", code, "s"); strings.Contains(out.Stdout, "got word") != reaches {
			t.Fatalf("with a rule for %s: %+v", tool, out)
		}
		if reaches {
			wantRecord(t, u, audit.EgressAllowed, "allowed", fmt.Sprint("127.0.0.1:", port), lastCall(u))
		}
	}
}

func TestExplainAndRefusals(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	const rules = `tools: {rules: {write: {approve: always, network: ["POST https://api.example.test/issues"]}}}`
	configure(u, testbed.Puppet(t), rules, "network: {idle: none, allow: [api.example.test, cdn.example.test]}")
	u.Run("explain", "s").Want(t, 0, "POST https://api.example.test/issues", "between tool calls")
	u.Run("explain", "s", "--target", "POST https://api.example.test/issues").Want(t, 1, "only during a call to write")
	u.Run("explain", "s", "--target", "https://api.example.test/other").Want(t, 1, "no URL rule")
	u.Run("explain", "s", "--target", "cdn.example.test").Want(t, 1, "no network between tool calls")

	for _, key := range []string{rules, "network: {idle: none}"} {
		configure(u, testbed.Puppet(t), key, "isolation: process")
		u.Run("tools", "s").Want(t, 125, "can't enforce")
		u.Config("version: 1\nservers:\n  s:\n    url: http://localhost:1/mcp\n    " + key + "\n")
		u.Run("explain", "s").Want(t, 2, "remote")
	}
	configure(u, testbed.Puppet(t), "network: {mode: direct, idle: none}", "image: none")
	u.Run("tools", "s").Want(t, 125, "can't enforce a tool's network, or network.idle")
	configure(u, testbed.WriteFile(t, filepath.Join(u.Dir, "s.wasm"), "\x00asm\x01\x00\x00\x00"), rules)
	u.Run("tools", "s").Want(t, 125, "can't keep a tool's network")
}
