package learn

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestALearnedManifestReplaysItsRunAndNoMore(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	site(n, "api.example.test", "never.example.test")
	for _, address := range []string{"db.example.test:5432", "db.example.test:5433", "203.0.113.7:7000"} {
		n.TCP(address, greet)
	}
	u := n.User(t)
	file := configure(u)
	written := read(t, file)
	work := func(c *client) {
		c.want("get", "https://api.example.test/", "hello from api")
		c.want("open", "db.example.test:5432", "greeted")
		c.want("open", "203.0.113.7:7000", "greeted")
		c.want("find", "online.example.test", "found")
	}
	u.Run("draft", "s").Want(t, 1, "has no draft", "bulkhead learn")

	// Two clients run it at once, and both are killed.
	first, second := start(t, u, "learn", "s"), start(t, u, "learn", "s")
	first.said("EVERY OUTSIDE HOST IS OPEN", "inward addresses", "bulkhead draft s")
	second.want("open", "db.example.test:5432", "greeted")
	first.want("get", "https://api.example.test/", "hello from api")
	drafted(t, u, "s").wantHosts(t, "api.example.test:443", "db.example.test:5432")
	work(first)
	for _, c := range []*client{first, second} {
		testbed.Must(t, c.Cmd.Process.Kill())
		c.Wait()
	}
	drafted(t, u, "s").wantHosts(t, "203.0.113.7:7000", "api.example.test:443", "db.example.test:5432", "online.example.test:443")
	if info, err := os.Stat(draftFile(t, u)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the draft is not private: %v %v", info, err)
	}

	piped := u.Command("draft", "s", "--accept")
	piped.Stdin, piped.SysProcAttr = strings.NewReader("y\n"), &syscall.SysProcAttr{Setsid: true}
	testbed.Finish(t, piped).Want(t, 1, "a person must confirm")
	u.OnTerminal("draft", "s", "--accept").Answer("[y/N]", "n\n").Want(t, 1, "nothing was changed")
	if read(t, file) != written {
		t.Fatal("the config changed with no consent")
	}
	u.Run("explain", "s", "--target", "api.example.test:443").Want(t, 1)
	u.OnTerminal("draft", "s", "--accept").Answer("[y/N]", "y\n").Want(t, 0, "add db.example.test:5432 to network.allow", "the port is a guess", "bulkhead run s")
	if !strings.Contains(read(t, file), "# mine") {
		t.Error("the config lost its comment")
	}
	u.Run("draft", "s").Want(t, 1, "has no draft")

	replay := start(t, u, "run", "s")
	work(replay)
	if blocked := u.Audit(audit.EgressBlocked); len(blocked) > 0 {
		t.Fatalf("the replay was denied: %+v", blocked)
	}
	replay.want("get", "https://never.example.test/", "failed")
	replay.want("open", "db.example.test:5433", "failed")
	replay.said("blocked never.example.test", "blocked db.example.test:5433")

	// Those two do answer, and a second lesson drafts them alone.
	again := start(t, u, "learn", "s")
	work(again)
	again.want("get", "https://never.example.test/", "hello from never")
	again.want("open", "db.example.test:5433", "greeted")
	drafted(t, u, "s").wantHosts(t, "db.example.test:5433", "never.example.test:443")
}

func TestWhatStaysClosedWhileLearning(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	site(n, "api.example.test", "other.example.test", "denied.example.test", "ruled.example.test", "timed.example.test")
	n.Name("inward.example.test", "10.99.0.5")
	n.Name("db.corp.example.test", "10.99.0.5")
	n.TCP("10.99.0.5:5432", greet)
	n.TCP("127.0.0.1:6379", greet)
	u := n.User(t)
	u.Env = append(u.Env, "TOKEN="+token)
	keys := func(allow string) []string {
		return []string{"secrets: {TOKEN: {hosts: [api.example.test]}}", "tools: {rules: {timed: {network: ['timed.example.test:443']}}}",
			"network: {deny: [denied.example.test], private: ['*.corp.example.test'], allow: ['GET https://ruled.example.test/a'" + allow + "]}"}
	}
	configure(u, keys("")...)
	c := start(t, u, "learn", "s")
	c.want("get", "https://api.example.test/", "real token: true")
	c.want("get", "https://other.example.test/", "real token: false")
	if strings.Contains(c.call("env", "TOKEN"), token) {
		t.Error("the server holds the token")
	}
	c.want("get", "https://denied.example.test/", "failed")
	c.want("get", "https://ruled.example.test/a", "hello from ruled")
	c.want("get", "https://ruled.example.test/b", "no URL rule")
	c.want("get", "https://timed.example.test/", "failed")
	c.want("timed", "https://timed.example.test/", "hello from timed")
	for _, inward := range []string{"10.99.0.5:5432", "inward.example.test:5432", "db.corp.example.test:5432", "localhost:6379"} {
		c.want("open", inward, "failed")
	}
	drafted(t, u, "s").wantHosts(t, "other.example.test:443")
	u.Run("draft", "s").Want(t, 0, "Refused while learning", "inward.example.test:5432: it resolves to 10.99.0.5", "only during a call to timed")

	// An edit applies at once, and learning goes on.
	configure(u, keys(", 'db.corp.example.test:5432', 'localhost:6379'")...)
	testbed.Eventually(t, "the edit applies", func() bool { return strings.Contains(c.call("open", "db.corp.example.test:5432"), "greeted") })
	c.want("open", "localhost:6379", "greeted")
	c.want("find", "later.example.test", "found")
	drafted(t, u, "s").wantHosts(t, "later.example.test:443", "other.example.test:443")
}

func TestACommandLineGetsItsFlagsOrAnEntry(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	site(n, "api.example.test", "never.example.test")
	u := n.User(t)
	testbed.WriteFile(t, filepath.Join(u.Dir, "server.js"), script)
	line := strings.Fields("--name mine --network all --no-subprocess -- node server.js --key=on-the-line")
	with := func(words ...string) []string { return append(words, line...) }
	c := start(t, u, with("learn")...)
	c.want("get", "https://api.example.test/", "hello from api")
	c.End()
	if strings.Contains(read(t, draftFile(t, u))+c.Stderr(), "on-the-line") {
		t.Error("the command line was stored or logged")
	}
	u.Run(with("draft")...).Want(t, 0, "bulkhead run --name=mine --no-subprocess --network allowlist --allow api.example.test:443 -- node server.js")
	command := drafted(t, u, line...).Command
	u.OnTerminal(with("draft", "--accept")...).Answer("[y/N]", "y\n").Want(t, 0, "added mine")
	for _, args := range [][]string{command[1:], {"run", "mine"}} {
		c := start(t, u, args...)
		c.want("get", "https://api.example.test/", "hello from api")
		c.want("get", "https://never.example.test/", "failed")
		u.Dir = u.Home // an entry runs from anywhere
	}
}

func TestALowTierLearnsOnlyWithAnApprovalOfItsOwn(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	site(n, "api.example.test", "never.example.test")
	u := n.User(t)
	written := read(t, configure(u, "trust: unknown"))
	u.Run("approve", "s", "--yes").Want(t, 0)
	u.Run("learn", "s").Want(t, 125, "learning opens every outside host", "bulkhead approve s")
	u.OnTerminal("approve", "s").Answer("Approve this?", "y\n").Want(t, 0, "every outside host, under bulkhead learn alone")
	u.Run("run", "s", "--network", "all").Want(t, 125, "bulkhead approve s")

	c := start(t, u, "learn", "s")
	c.said("more than it has at its tier, unknown")
	c.want("get", "https://api.example.test/", "hello from api")
	c.End()
	u.OnTerminal("draft", "s", "--accept").Answer("[y/N]", "y\n").Want(t, 0, "saved an override")
	if read(t, filepath.Join(u.Bulkhead, "bulkhead.yaml")) != written {
		t.Error("the entry was edited, where grant saves an override")
	}
	c = start(t, u, "run", "s")
	c.want("get", "https://api.example.test/", "hello from api")
	c.want("get", "https://never.example.test/", "failed")
}
