package audit_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// TestMain doubles as a process that writes until it is killed.
func TestMain(m *testing.M) {
	dir := os.Getenv("AUDIT_WRITER")
	if dir == "" {
		os.Exit(m.Run())
	}
	log, err := audit.Open(dir)
	for i := 0; i < 5000 && err == nil; i++ {
		if err = log.Record(audit.Record{Server: os.Args[1], Event: audit.ToolCall, Reason: strings.Repeat("x", 1500)}); err == nil {
			fmt.Println()
		}
	}
}

func record(t *testing.T, u *testbed.User, records ...audit.Record) {
	t.Helper()
	log, err := audit.Open(u.AuditDir())
	testbed.Must(t, err)
	defer log.Close()
	for _, r := range records {
		testbed.Must(t, log.Record(r))
	}
}

func TestKilledWritersLoseNothingTheyReported(t *testing.T) {
	u := testbed.NewUser(t)
	t.Run("writers", func(t *testing.T) {
		for i := range 6 {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				cmd := exec.Command(os.Args[0], fmt.Sprint(i))
				cmd.Env = append(os.Environ(), "AUDIT_WRITER="+u.AuditDir())
				out, err := cmd.StdoutPipe()
				testbed.Must(t, err)
				testbed.Must(t, cmd.Start())
				reported := 0
				for acks := bufio.NewScanner(out); acks.Scan(); {
					if reported++; reported == 100 {
						_ = cmd.Process.Kill()
					}
				}
				_ = cmd.Wait()
				stored := strings.Count(u.Run("audit", "--server", fmt.Sprint(i)).Want(t, 0).Stdout, "\n")
				if reported < 100 || stored < reported {
					t.Errorf("%d records reported, %d stored", reported, stored)
				}
			})
		}
	})
	u.Run("audit", "verify").Want(t, 0, "intact")
}

func TestFiltersAndHostileText(t *testing.T) {
	u := testbed.NewUser(t)
	u.Run("audit").Want(t, 0)
	u.Run("audit", "verify").Want(t, 0, "records: 0")
	const hostile = "a\x1b[2J\nb\u009b\u202e\U000e0041\x7f"
	record(t, u,
		audit.Record{Server: "one", Event: audit.ToolCall, Tool: hostile},
		audit.Record{Server: "two", Event: audit.ToolCall, Tool: "echo"},
		audit.Record{Server: "one", Event: audit.EgressBlocked, Target: "example.com:443", Reason: "not allowed", Remedy: "allow it"})

	words := u.Run("audit", "--server", "one").Want(t, 0, `a\x1b[2J\x0ab\u{009b}`, "example.com:443  not allowed\n  allow it\n").Stdout
	line := u.Run("audit", "--server", "one", "--event", "tool_call", "--json").Want(t, 0).Stdout
	if strings.Contains(words, "echo") || strings.ContainsAny(words+line, "\x1b\u009b\u202e\U000e0041\x7f") {
		t.Errorf("got %q and %q", words, line)
	}
	var e audit.Entry
	testbed.Must(t, json.Unmarshal([]byte(line), &e))
	if e.Tool != hostile {
		t.Errorf("the tool is %q", e.Tool)
	}
	u.Run("audit", "--event", "toolcall").Want(t, 2, "tool_call")
	u.Run("audit", "verfy").Want(t, 2)
}

func TestFollow(t *testing.T) {
	u := testbed.NewUser(t)
	cmd := u.Command("audit", "--follow")
	out, err := cmd.StdoutPipe()
	testbed.Must(t, err)
	testbed.Must(t, cmd.Start())
	defer func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }()
	lines := bufio.NewScanner(out)
	for _, tool := range []string{"first", "second"} {
		record(t, u, audit.Record{Server: "s", Event: audit.ToolCall, Tool: tool})
		if !lines.Scan() || !strings.HasSuffix(lines.Text(), tool) {
			t.Fatalf("got %q, want %s", lines.Text(), tool)
		}
	}
}

func TestVerifyNamesFileAndLine(t *testing.T) {
	u := testbed.NewUser(t)
	for _, tool := range []string{"read", "delete", "read"} {
		record(t, u, audit.Record{Server: "s", Event: audit.ToolCall, Tool: tool})
	}
	head := regexp.MustCompile(`[0-9a-f]{64}`).FindString(u.Run("audit", "verify").Want(t, 0).Stdout)
	u.Run("audit", "verify", "--head", head, "--json").Want(t, 0, `"ok": true`)
	u.Run("audit", "verify", "--head", strings.Repeat("a", 64)).Want(t, 1, "rewritten")
	u.Run("audit", "verify", "--head", "abc").Want(t, 2)

	path := filepath.Join(u.AuditDir(), "000000000001.jsonl")
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	testbed.WriteFile(t, path, strings.Replace(string(data), "delete", "search", 1))
	u.Run("audit", "verify").Want(t, 1, path+":2: record 2 was changed")
	u.Run("audit", "verify", "--json").Want(t, 1, `"ok": false`, `"line": 2`)
}

func TestNothingRunsUnrecorded(t *testing.T) {
	u := testbed.NewUser(t)
	run := func() testbed.Result {
		return u.Run("exec", "--isolation", "process", "--", "node", "-p", "6 * 7")
	}
	testbed.WriteFile(t, u.AuditDir(), "a file where the folder should be")
	if r := run().Want(t, 1, "can't write the audit log", u.AuditDir()); r.Stdout != "" {
		t.Errorf("the command ran: %q", r.Stdout)
	}
	testbed.Must(t, os.Remove(u.AuditDir()))
	for range 3 {
		run().Want(t, 0, "42")
	}
	if files, _ := os.ReadDir(u.AuditDir()); len(files) != 2 || len(u.Audit(audit.Connect)) != 3 {
		t.Errorf("files %v, records %+v", files, u.Audit())
	}
}
