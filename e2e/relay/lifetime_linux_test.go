package relay

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestDeathFailsOpenCallsAndEndsRun(t *testing.T) {
	u, c := puppet(t)
	c.Send(emit("1"), testbed.Order("2", "act", map[string]any{"stderr": "out of cheese\n", "exit": 42}))
	for _, id := range []string{"1", "2"} {
		c.Expect(`"id":`+id+`,"error"`, "exit status 42", "out of cheese")
	}
	if status, _ := c.Wait(); status != 42 {
		t.Fatalf("status %d", status)
	}
	for _, r := range u.Audit(audit.ToolResult) {
		if r.Code != "server_exited" || strings.Contains(r.Reason, "cheese") {
			t.Fatalf("recorded %+v", r)
		}
	}
}

func TestTimeOutCancelsAndProgressHoldsItOff(t *testing.T) {
	_, c := puppet(t, "--timeout", "1500ms")
	c.Send(emit("1"))
	c.Expect(`"id":1,"error"`, "timed out", "--timeout")
	c.Expect(`"got"`, "notifications/cancelled", `\"requestId\":1`)
	progress := `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":$TOKEN,"progress":1}}`
	c.Send(testbed.Order("2", "act", map[string]any{"pauseMs": 200, "emit": append(strings.Fields(strings.Repeat(progress+" ", 10)), done)}))
	if line := c.Expect(`"id":2,`); !strings.Contains(line, `"result"`) {
		t.Fatal(line)
	}
}

func TestSignalEndsTheServerCleanly(t *testing.T) {
	for quirk, want := range map[string]int{"polite": 7, "stubborn": 128 + int(syscall.SIGKILL)} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			u := testbed.NewUser(t)
			c := testbed.NewTalk(t, u.Command("run", "--", testbed.Puppet(t), quirk))
			c.Open()
			testbed.Must(t, c.Cmd.Process.Signal(syscall.SIGTERM))
			if status, _ := c.Wait(); status != want || len(u.Audit(audit.Disconnect)) != 1 {
				t.Fatalf("status %d, want %d; log: %+v", status, want, u.Audit())
			}
		})
	}
}

func TestEndOfInputStopsAServerThatIgnoresIt(t *testing.T) {
	t.Parallel()
	testbed.NewUser(t).RunWithInput(testbed.Initialize, "run", "--", testbed.Puppet(t), "polite").Want(t, 7, "serverInfo")
}

func TestRefusalAnswersTheFirstRequest(t *testing.T) {
	for name, c := range map[string]struct {
		args   []string
		status int
		texts  []string
	}{
		"config":  {[]string{"run", "broken"}, 2, []string{"bulkhead.yaml:4", "comand"}},
		"serve":   {[]string{"serve"}, 2, []string{"bulkhead.yaml:4"}},
		"value":   {[]string{"run", "--memory", "lots", "--", "true"}, 2, []string{"lots"}},
		"flag":    {[]string{"run", "--raed", ".", "--", "true"}, 2, []string{"--raed", "--help"}},
		"command": {[]string{"run", "--", "no-such-program"}, 127, []string{"no-such-program", "install it"}},
		"sandbox": {[]string{"run", "--isolation", "kubernetes", "--", "true"}, 125, []string{"kubernetes"}},
		"death":   {[]string{"run", "--", "sh", "-c", "echo no token >&2; exit 9"}, 9, []string{"no token"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := testbed.NewUser(t)
			u.Config("version: 1\nservers:\n  broken:\n    comand: x\n")
			talk := testbed.NewTalk(t, u.Command(c.args...))
			talk.Send(testbed.Initialize)
			talk.Expect(append(c.texts, `"id":"init","error"`)...)
			if status, _ := talk.Wait(); status != c.status {
				t.Fatalf("status %d, want %d", status, c.status)
			}
			u.Run(c.args...).Want(t, c.status, c.texts...)
		})
	}
}

func TestRefusalWaitsForNobody(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	if status, _ := testbed.NewTalk(t, u.Command("run", "--", "no-such-program")).Wait(); status != 127 {
		t.Fatalf("with silent input: status %d", status)
	}
	u.OnTerminal("run", "--", "no-such-program").Answer("no such command", "").Want(t, 127)
}

func TestCallIsOnRecordFirstWithoutItsContent(t *testing.T) {
	u, c := puppet(t, "--name", "p")
	c.Send(testbed.Order("1", "act", map[string]any{"private": "canary"}))
	c.Expect(`"got"`, "canary")
	if records := u.Audit(audit.ToolCall, audit.ToolResult); len(records) != 1 || records[0].Server != "p" || records[0].Tool != "act" {
		t.Fatalf("while the call is open: %+v", records)
	}
	c.Send(emit("2", `{"jsonrpc":"2.0","id":1,"error":{"code":5,"message":"canary"}}`, `{"jsonrpc":"2.0","id":2,"result":{"isError":true,"content":["canary"]}}`))
	c.Expect(`"id":2,"result"`)
	calls, results := u.Audit(audit.ToolCall), u.Audit(audit.ToolResult)
	if len(results) != 2 || results[0].Call != calls[0].Call || results[0].Code != "rpc_error" || results[1].Call != calls[1].Call || results[1].Code != "tool_error" {
		t.Fatalf("calls: %+v\nresults: %+v", calls, results)
	}
	if log := u.Run("audit", "--json").Want(t, 0).Stdout; strings.Contains(log, "canary") {
		t.Fatal(log)
	}
}

func TestCallThatCannotBeRecordedIsRefused(t *testing.T) {
	u, c := puppet(t)
	testbed.Must(t, os.RemoveAll(u.AuditDir()))
	testbed.WriteFile(t, u.AuditDir(), "")
	time.Sleep(50 * time.Millisecond) // the log trusts its open files for a moment
	c.Send(emit("1", done))
	c.Expect(`"id":1,"error"`, "could not be recorded")
	nothingElse(t, c)
}
