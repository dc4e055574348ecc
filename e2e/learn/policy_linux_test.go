//go:build full

package learn

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/learn"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestCeilingsHoldWhileLearning(t *testing.T) {
	if os.Getuid() != 0 {
		testbed.Missing(t, "a machine policy must be root's")
	}
	n := isolate(t)
	if n == nil {
		return
	}
	// This process has a mount namespace of its own.
	kept := map[string]string{}
	for _, name := range []string{"/etc/hosts", "/etc/resolv.conf", "/etc/passwd"} {
		kept[name] = read(t, name)
	}
	testbed.Must(t, unix.Mount("tmpfs", "/etc", "tmpfs", 0, "mode=755"))
	for name, content := range kept {
		testbed.WriteFile(t, name, content)
	}
	site(n, "api.example.test", "beyond.other.test")
	u := n.User(t)
	configure(u)
	start(t, u, "learn", "s").want("get", "https://beyond.other.test/", "hello from beyond")
	u.Run("draft", "s", "--discard").Want(t, 0)

	testbed.WriteFile(t, policy.File, "version: 1\nceilings: {network: {allow: ['*.example.test']}}\nservers: {theirs: {command: node}}\n"+
		"catalog: [{ecosystem: npm, package: acme-mcp, hosts: ['GET https://ruled.example.test/a', 'api.example.test:443']}]\n")
	c := start(t, u, "learn", "s")
	c.want("get", "https://api.example.test/", "hello from api")
	c.want("get", "https://beyond.other.test/", "failed")
	c.said("narrows the network mode all", "machine's administrator")
	drafted(t, u, "s").wantHosts(t, "api.example.test:443")
	u.Run("draft", "s", "--accept", "--yes").Want(t, 0)
	u.Run("learn", "theirs").Want(t, 2, "belongs to the machine policy")

	// The policy's URL rule outlasts both the open mode and a rule of one's own. No package is installed.
	caller, line := config.Caller{Dirs: dirs.Under(u.Bulkhead, u.Home), Dir: u.Dir}, []string{"npx", "-y", "acme-mcp"}
	base, err := config.FromFlags(caller, "", line, nil)
	testbed.Must(t, err)
	open, err := config.ForLearning(caller, nil, "", line, nil, base)
	testbed.Must(t, err)
	if want := []string{"GET https://ruled.example.test/a"}; !slices.Equal(open.Network.Allow, want) {
		t.Errorf("while learning, the rules are %q", open.Network.Allow)
	}
	lesson := &learn.Lesson{File: learn.OfLine(caller.Dirs.State, base.Name, "", line), Notify: func(string) {}}
	testbed.Must(t, lesson.Follow(base, open))
	for _, target := range []string{"ruled.example.test:443", "new.example.test:443"} {
		lesson.Judged(rule.Verdict{Allowed: true, Target: target})
	}
	drafted(t, u, append([]string{"--"}, line...)...).wantHosts(t, "GET https://ruled.example.test/a", "new.example.test:443")
}
