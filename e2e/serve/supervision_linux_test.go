package serve

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestBadServersLeaveTheOthersWorking(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	configure(u, entry("hung", "sleep", "100"), entry("dying", "sh", `-c, "echo no token >&2; exit 5"`),
		entry("absent", "no-such-program", ""), entry("good", testbed.Puppet(t), ""))
	c := testbed.NewTalk(t, u.Command("serve"))
	c.Open()
	c.Send(testbed.Order("1", "hung__act", map[string]any{"big": strings.Repeat("x", 1<<20)}), `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`,
		testbed.Order("3", "dying__act", nil), testbed.Order("4", "absent__act", nil),
		testbed.Order("5", "good__act", map[string]any{"emit": []string{`{"jsonrpc":"2.0","id":$ID,"result":{}}`}}))
	c.Expect(`"id":2,"result":{"tools":[{"name":"good__act","inputSchema":{"type":"object","maximum":12345678901234567890123},"x-new":1.0}]}`)
	c.Expect(`"id":3,"error"`, "exit status 5", "no token")
	c.Expect(`"id":4,"error"`, "no such command")
	c.Expect(`"id":5,"result"`)
	awaitStatus(t, u, "hung", status.Starting)
	awaitStatus(t, u, "absent", status.Failed)
	if n := starts(u, "dying"); n < 2 || n > 12 {
		t.Fatalf("the dying server was started %d times", n)
	}
	u.Run("status").Want(t, 0, "bulkhead serve", "no such command", "running")
	u.Run("logs", "dying").Want(t, 0, "Z no token")
	u.Run("logs", "--json", "dying").Want(t, 0, `"text":"no token"`)
	u.Run("logs", "nobody").Want(t, 1, "no server called")
	u.Run("logs", "../audit").Want(t, 2)

	testbed.Must(t, c.Cmd.Process.Kill())
	c.Wait()
	u.Run("status").Want(t, 0, "nothing is running")
}

func TestCrashedServerComesBackAsItWasSetUp(t *testing.T) {
	t.Parallel()
	eachEra(t, "client", func(t *testing.T, clientEra string) {
		eachEra(t, "server", func(t *testing.T, serverEra string) {
			u := testbed.NewUser(t)
			configure(u, entry("s", testbed.Sample(t), serverEra))
			c := connect(t, clientEra, stdio(u.Command("serve")))
			testbed.Must(t, c.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "own://s"}))
			c.want("s__crash", "", "exit status 3")
			testbed.Eventually(t, "it restarts unasked", func() bool { return starts(u, "s") == 2 })
			c.want("s__ask", "q", "re q1, re q2")
			c.await("updated own://s", func() { c.call("s__touch", "own://s") })
			if s := awaitStatus(t, u, "s", status.Running); s.Restarts != 1 {
				t.Fatalf("%+v", s)
			}
		})
	})
}

func TestACallWaitsOutAServerThatIsSlowToGo(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	closed := u.Dir + "/closed"
	configure(u, entry("s", "sh", fmt.Sprintf(`-c, "%s legacy || { exec >&-; sleep 0.3; touch %s; exec sleep 100; }"`, testbed.Sample(t), closed), "isolation: process"))
	c := connect(t, "legacy", stdio(u.Command("serve")))
	crashed := make(chan string, 1)
	go func() { crashed <- c.call("s__crash", "") }()
	testbed.Eventually(t, "its output ends", func() bool {
		_, err := os.Stat(closed)
		return err == nil
	})
	if answer := c.call("s__process", ""); strings.HasPrefix(answer, "error") {
		t.Errorf("the next call gave %s", answer)
	}
	if answer := <-crashed; !strings.Contains(answer, "s ended with") {
		t.Errorf("the open call gave %s", answer)
	}
}

func TestEditsDisturbOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	eachEra(t, "client", func(t *testing.T, era string) {
		u, sample := testbed.NewUser(t), testbed.Sample(t)
		configure(u, entry("kept", sample, "legacy"), entry("edited", sample, "legacy"), entry("removed", sample, "legacy"))
		c := connect(t, era, stdio(u.Command("serve")))
		kept, edited := c.call("kept__process", ""), c.call("edited__process", "")
		c.tools()

		configure(u, entry("kept", sample, "legacy"), entry("edited", sample, "modern"), entry("added", sample, "legacy"))
		c.await("tools changed")
		testbed.Eventually(t, "the list follows", func() bool {
			names := c.tools()
			return slices.Contains(names, "added__echo") && slices.Contains(names, "edited__echo") && !slices.Contains(names, "removed__echo")
		})
		c.want("kept__process", "", kept)
		c.want("removed__echo", "", "no server has the name")
		if now := c.call("edited__process", ""); now == edited || strings.HasPrefix(now, "error") {
			t.Fatalf("the edited server answers %q", now)
		}
		testbed.Eventually(t, "the removed server has ended", func() bool {
			return strings.Contains(u.Run("audit", "--server", "removed").Stdout, "disconnect")
		})

		u.Config("servers: [")
		testbed.Eventually(t, "the broken edit is reported", func() bool { return strings.Contains(u.Run("status").Stdout, "not in force") })
		c.want("kept__process", "", kept)
	})
}

// service listens on the host's loopback, and says one word to each caller.
func service(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			fmt.Fprintln(conn, "welcome")
			conn.Close()
		}
	}()
	return l.Addr().String()
}

func TestRunFollowsItsEntry(t *testing.T) {
	t.Parallel()
	eachEra(t, "pair", func(t *testing.T, era string) {
		u, sample, address := testbed.NewUser(t), testbed.Sample(t), service(t)
		configure(u, entry("s", sample, era))
		c := connect(t, era, stdio(u.Command("run", "s")))
		process := c.call("process", "")
		testbed.Must(t, c.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "own://s"}))
		reaches := func(want bool) {
			t.Helper()
			testbed.Eventually(t, fmt.Sprint("reaching the service is ", want), func() bool { return (c.call("dial", address) == "welcome") == want })
		}
		reaches(false)
		u.Run("grant", "s", "--allow", address, "--yes").Want(t, 0)
		reaches(true)
		testbed.Must(t, os.Remove(u.Config("")))
		testbed.Eventually(t, "the loss is reported", func() bool { return strings.Contains(u.Run("status").Stdout, "not in force") })
		reaches(true)
		configure(u, entry("s", sample, era))
		reaches(false)
		c.want("process", "", process)

		configure(u, entry("s", sample, era, "limits: {timeout: 5m}"))
		testbed.Eventually(t, "it has restarted", func() bool {
			now := c.call("process", "")
			if strings.HasPrefix(now, "error") {
				t.Fatalf("the client noticed: %s", now)
			}
			return now != process
		})
		c.want("ask", "q", "re q1, re q2")
		c.await("updated own://s", func() { c.call("touch", "own://s") })
	})
}

func TestNewHostToInterceptRestartsTheServer(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	configure(u, entry("s", testbed.Sample(t), "modern"))
	c := connect(t, "legacy", stdio(u.Command("run", "s")))
	process := c.call("process", "")
	u.Run("grant", "s", "--allow", "GET https://api.example.test/**", "--yes").Want(t, 0)
	testbed.Eventually(t, "it has restarted", func() bool { return c.call("process", "") != process })
	c.want("ask", "q", "re q1, re q2")
}

// awaitSuccessor waits for s to idle, and then to answer from another process. A
// status is written after the change, so the first may still be that from before its start.
func awaitSuccessor(t *testing.T, u *testbed.User, process string, ask func() string) {
	t.Helper()
	testbed.Eventually(t, "another process answers", func() bool {
		awaitStatus(t, u, "s", status.Idle)
		now := ask()
		if strings.HasPrefix(now, "error") {
			t.Fatal(now)
		}
		return now != process
	})
}

func TestIdleServersStopOnlyIfAsked(t *testing.T) {
	t.Parallel()
	u, sample := testbed.NewUser(t), testbed.Sample(t)
	configure(u, entry("kept", sample, "legacy"), entry("watched", sample, "legacy", "idle_timeout: 200ms"), entry("s", sample, "legacy", "idle_timeout: 200ms"))
	c := connect(t, "legacy", stdio(u.Command("serve")))
	testbed.Must(t, c.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "own://watched"}))
	kept, watched, process := c.call("kept__process", ""), c.call("watched__process", ""), c.call("s__process", "")
	awaitSuccessor(t, u, process, func() string { return c.call("s__process", "") })
	c.want("kept__process", "", kept)
	c.want("watched__process", "", watched)
}

func TestRunStopsAnIdleServerAndKeepsItsClient(t *testing.T) {
	t.Parallel()
	eachEra(t, "pair", func(t *testing.T, era string) {
		u := testbed.NewUser(t)
		c := connect(t, era, stdio(u.Command("run", "--name", "s", "--idle-timeout", "200ms", "--", testbed.Sample(t), era)))
		process := c.call("process", "")
		awaitSuccessor(t, u, process, func() string { return c.call("process", "") })
		c.await("tools changed", func() { c.want("grow", "fresh", "grown") })
	})
	t.Run("before any client", func(t *testing.T) {
		t.Parallel()
		u := testbed.NewUser(t)
		e := u.ServeHTTP("run", "--name", "s", "--http", "0", "--no-auth", "--idle-timeout", "200ms", "--", testbed.Sample(t), "legacy")
		awaitStatus(t, u, "s", status.Idle)
		connect(t, "legacy", http(e)).want("echo", "hi", "echo hi")
	})
}

func TestFailedCallSaysWhatWasBlocked(t *testing.T) {
	sample := testbed.Sample(t)
	testbed.Binary(t)
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	for _, host := range []string{"open.test:7000", "closed.test:7000"} {
		n.TCP(host, func(conn net.Conn) { fmt.Fprintln(conn, "welcome") })
	}
	u := n.User(t)
	c := connect(t, "legacy", stdio(u.Command("run", "--allow", "open.test:7000", "--", sample, "legacy")))
	text := c.call("dial", "closed.test:7000")
	if _, note, _ := strings.Cut(text, "\nNote"); !strings.Contains(note, "blocked closed.test") || !strings.Contains(note, "ask the person") || strings.Contains(note, "--allow") {
		t.Fatal(text)
	}
	for _, address := range []string{"open.test:7000", "nonsense"} {
		if text := c.call("dial", address); strings.Contains(text, "Note") {
			t.Fatal(text)
		}
	}
}
