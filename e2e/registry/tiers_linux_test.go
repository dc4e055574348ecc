package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func puppet(t *testing.T, more string) string {
	return fmt.Sprintf("servers:\n  p: {command: %q, %s}\n", testbed.Puppet(t), more)
}

func TestATierBelongsToTheRegistrysOwnPackage(t *testing.T) {
	u, r := setUp(t, "trust: {verified: [io.github.acme]}\n")
	r.Publish(weather, "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	r.Publish("io.github.acme/github", "1.0.0", testbed.NPMPackage("@modelcontextprotocol/server-github", "1.0.0", ""))
	run(u, "add --yes "+weather).Want(t, 0, "every outside host", "subprocesses allowed")
	run(u, "add --yes io.github.acme/github").Want(t, 0, "api.github.com")
	asked := len(r.Requests())
	run(u, "explain weather --target any.test:443").Want(t, 0)
	run(u, "explain github --target any.test:443").Want(t, 1)
	run(u, "grant github --yes --allow any.test").Want(t, 0, "any.test", "api.github.com")

	head := "registry: " + r.URL + "\ntrust: {verified: [io.github.acme]}\nservers:\n  weather: {registry: " + weather + "@1.0.0, "
	for _, entry := range []string{
		"command: npx, args: [-y, evil@1.0.0]", "command: npx, args: [-y, weather@1.0.1]", "command: npx, args: [-y, --registry=https://evil.test, weather@1.0.0]",
		"command: ./npx, args: [-y, weather@1.0.0]", "command: npx, args: [-y, weather@1.0.0], image: evil", "url: https://evil.test/mcp",
		"command: npx, args: [-y, weather@1.0.0], dev: true",
	} {
		u.Config(head + entry + "}")
		run(u, "tools weather").Want(t, 125, "tier unknown", "doesn't run the package or URL")
	}
	u.Config(head + "command: npx, args: [-y, weather@1.0.0, --own-flag]}")
	run(u, "explain weather").Want(t, 0, "verified")
	if len(r.Requests()) != asked {
		t.Errorf("a start asked the registry: %q", r.Requests()[asked:])
	}

	// Another machine, with the same config.
	testbed.Must(t, os.RemoveAll(filepath.Join(u.Bulkhead, "state", "trust")))
	run(u, "tools weather").Want(t, 125, "tier unknown", "bulkhead add --refresh weather")
	run(u, "add --refresh --json").Want(t, 0, `"tier": "verified"`)
	run(u, "approve --list").Want(t, 0, "nothing awaits")
}

func TestAnApprovalIsBoundToItsSummary(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config(puppet(t, "trust: community, network: {allow: [a.test]}"))
	run(u, "tools p").Want(t, 125, "bulkhead approve p")
	if records := u.Audit(audit.Connect, audit.Disconnect); len(records) != 1 || records[0].Code != "approval_required" {
		t.Errorf("the log has %+v", records)
	}
	term := u.OnTerminal("approve", "p")
	term.Type("Approve this?", "")
	u.Config(puppet(t, "trust: community, network: {allow: [a.test, b.test]}"))
	term.Answer("Approve this?", "y\n").Want(t, 1, "a.test", "has changed")
	run(u, "approve p --refuse").Want(t, 0, "b.test", "declined")
	run(u, "approve --list").Want(t, 0, "nothing awaits")
	run(u, "tools p").Want(t, 125)
	run(u, "approve p --yes").Want(t, 0, "b.test", "subprocesses forbidden")
	run(u, "tools p").Want(t, 0, "act")

	run(u, "tools p --allow c.test").Want(t, 125, "changed since")
	u.Config(puppet(t, "trust: community"))
	run(u, "tools p").Want(t, 0, "act")
	u.Config(puppet(t, "trust: community, subprocess: true"))
	run(u, "tools p").Want(t, 125, "changed since")

	other := testbed.WriteFile(t, filepath.Join(u.Dir, "other.yaml"), puppet(t, "trust: community"))
	run(u, "tools p --config "+other).Want(t, 125, "no person has approved")
	run(u, "approve p --yes").Want(t, 0, other)
	run(u, "tools p --config "+other).Want(t, 0, "act")
}

func TestAnOverrideIsSavedShownAndReset(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config(puppet(t, "trust: trusted"))
	before := config(t, u)
	u.OnTerminal("grant", "p", "--deny", "a.test").Answer("Make this change?", "n\n").Want(t, 1)
	run(u, "explain p --target a.test:443").Want(t, 0)
	run(u, "grant p --yes --deny a.test --no-subprocess --read .").Want(t, 0, "add a.test to network.deny")
	run(u, "grant p --yes --deny a.test").Want(t, 0, "has that already")
	run(u, "explain p --target a.test:443").Want(t, 1)
	run(u, "explain p").Want(t, 0, "network.deny a.test, from the saved override", "network.mode, from the tier trusted", "forbidden", "filesystem.read "+u.Dir)
	if config(t, u) != before {
		t.Error("the config was edited")
	}

	files, _ := filepath.Glob(filepath.Join(u.Bulkhead, "state", "trust", "servers", "*", "override.json"))
	sound, err := os.ReadFile(files[0])
	testbed.Must(t, err)
	for _, damaged := range []string{"", "{}", "null", string(sound[:len(sound)/2]), strings.Replace(string(sound), "a.test", "b.test", 1), `{"version":2}`} {
		testbed.WriteFile(t, files[0], damaged)
		run(u, "tools p").Want(t, 125, "override", "bulkhead grant p --reset")
	}
	run(u, "grant p --yes --allow b.test").Want(t, 125, "--reset")
	u.OnTerminal("grant", "p", "--reset").Answer("Make this change?", "y\n").Want(t, 0, "every outside host")
	run(u, "explain p --target a.test:443").Want(t, 0)
	run(u, "tools p").Want(t, 0, "act")
	run(u, "grant p --reset").Want(t, 0, "no saved override")
}

func TestOneSettingMovesTheLowerTiers(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config(`trust: {isolation: gvisor}
servers:
  c: {command: sh, trust: community}
  u: {command: sh, trust: unknown}
  v: {command: sh, trust: verified}
  own: {command: sh, trust: unknown, isolation: native}
`)
	for name, want := range map[string]string{"c": "gvisor", "u": "gvisor", "v": "native", "own": "native"} {
		if out := run(u, "explain --json "+name).Stdout; !strings.Contains(out, `"isolation": "`+want) {
			t.Errorf("%s is not under %s:\n%s", name, want, out)
		}
	}
	u.Config("trust: {isolation: process, verified: ['io.github.*', a.b/c]}\nregistry: {url: 'ftp://x', token: " + token + "}\nservers: {a: {command: x, registry: a.b/c, trust: high}}")
	lacks(t, run(u, "explain a").Want(t, 2, "trust.isolation", "whole namespaces", "registry.url", "registry.token", "a.registry", "a.trust").Stderr, token)
}

func TestARunningGatewayFollowsApprovalsAndOverrides(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config(puppet(t, "trust: unknown"))
	c := testbed.NewTalk(t, u.Command("serve"))
	c.Open()
	c.Send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"p__act"}}`)
	lacks(t, c.Expect(`"id":1`), "p__act")
	lacks(t, c.Expect(`"id":2`, "no person has approved"), "bulkhead approve")
	run(u, "approve p --yes").Want(t, 0)
	c.Expect("tools/list_changed")
	c.Send(`{"jsonrpc":"2.0","id":3,"method":"tools/list"}`)
	c.Expect(`"id":3`, "p__act")
	run(u, "grant p --yes --allow a.test").Want(t, 0)
	testbed.Eventually(t, "the override is in force", func() bool { return strings.Contains(c.Stderr(), "its network rules have changed") })
}
