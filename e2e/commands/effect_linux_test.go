package commands

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func lacks(t *testing.T, r testbed.Result, text string) {
	t.Helper()
	if strings.Contains(r.Stdout+r.Stderr, text) {
		t.Errorf("the output has %q:\n%s%s", text, r.Stdout, r.Stderr)
	}
}

func TestAFlagWithoutEffectIsRefused(t *testing.T) {
	u := testbed.NewUser(t)
	u.Config("servers: {a: {command: 'true'}, far: {url: 'http://127.0.0.1:9/mcp'}}")
	for line, want := range map[string]string{
		"code --dev":                              "--dev: has no effect on a built-in server",
		"code --install-scripts":                  "--install-scripts: has no effect on a built-in server",
		"code --isolation wasm --memory 64m":      "--memory: has no effect under isolation: wasm",
		"exec --idle-timeout 1s a":                "--idle-timeout has no effect here",
		"exec far":                                "far is a remote server",
		"tools --publish 8080 a":                  "--publish has no effect here",
		"call t {} --idle-timeout 1s a":           "--idle-timeout has no effect here",
		"proxy --listen 127.0.0.1:0 --read .":     "the proxy confines no program",
		"proxy --pin off --name p --network none": "the proxy needs an address", // and takes these
		"login far --logout --scope read":         "have no effect",
		"draft a --allow a.test":                  "add --accept",
		"serve --http 0 --drain -1s":              "below zero",
	} {
		u.Run(strings.Fields(line)...).Want(t, 2, want)
	}
	u.Run("exec", "--pin", "off", "--no-catalog", "a").Want(t, 0)
	u.Run("code", "--pin", "off", "--isolation", "wasm").Want(t, 0)
}

func TestExplainShowsTheInstallAndNoTokenOfTheCommand(t *testing.T) {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "KEY="+canary)
	file := testbed.WriteFile(t, filepath.Join(u.Dir, "client.json"), `{"mcpServers": {"a": {"command": "true", "args": ["--api-key", "${env:KEY}", "notes"]},
		"far": {"url": "https://a.test/s/a1b2c3d4e5f6g7h8i9j0k1/mcp"}}}`)
	lacks(t, u.Run("explain", "a", "--config", file).Want(t, 0, "--api-key REDACTED notes"), canary)
	lacks(t, u.Run("explain", "a", "--config", file, "--json").Want(t, 0), canary)
	u.Run("explain", "far", "--config", file).Want(t, 0, "https://a.test/s/REDACTED/mcp")
	u.Run("explain", "--install-scripts", "--install-allow", "a.test", "--idle-timeout", "1m", "--", "npx", "-y", "x").
		Want(t, 0, "install scripts", "may also reach a.test", "after 1m0s without a call")
}

func TestWhoeverAgreesToAManifestSeesItsWarnings(t *testing.T) {
	u := testbed.NewUser(t)
	u.Config("servers:\n  low: {command: 'true', trust: unknown, filesystem: {read: '~'}}\n  high: {command: 'true', trust: trusted}\n  plain: {command: 'true'}\n")
	const home = "is your home"
	u.Run("approve", "--list").Want(t, 0, home)
	u.Run("tools", "low").Want(t, 125, "no person has approved")
	if shown := u.Run("approve", "--list").Want(t, 0).Stdout; strings.Count(shown, home) != 1 {
		t.Errorf("after a start:\n%s", shown)
	}
	u.Run("grant", "high", "--yes", "--read", "~").Want(t, 0, home)
	u.Run("grant", "plain", "--yes", "--read", "~").Want(t, 0, home)
	lacks(t, u.Run("grant", "plain", "--yes", "--publish", "8080").Want(t, 0, "passes no guard"), home)
}

func TestRunEndsWhenItsEntryIsWithdrawn(t *testing.T) {
	for edit, want := range map[string]string{"servers: {}\n": "has no server", "servers: {a: {command: x, disabled: true}}\n": "is disabled"} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			u := testbed.NewUser(t)
			u.Config("servers: {a: {builtin: code, isolation: wasm}}\n")
			cmd := u.Command("run", "a")
			in, client, err := os.Pipe()
			testbed.Must(t, err)
			defer in.Close()
			defer client.Close()
			cmd.Stdin = in
			ended := make(chan testbed.Result)
			go func() { defer close(ended); ended <- testbed.Finish(t, cmd) }()
			testbed.Eventually(t, "it runs", func() bool { return strings.Contains(u.Run("status").Stdout, "bulkhead run") })
			u.Config(edit)
			(<-ended).Want(t, 2, "a was stopped", want)
		})
	}
}

func TestAClientsMovedConfigIsHidden(t *testing.T) {
	u := testbed.NewUser(t)
	for _, name := range []string{"agent/config.toml", "agent/fast.config.toml", "pilot/mcp-config.json"} {
		testbed.WriteFile(t, filepath.Join(u.Dir, name), canary)
	}
	testbed.WriteFile(t, filepath.Join(u.Dir, "other", "config.toml"), "not a client's")
	testbed.Must(t, os.Symlink("agent", filepath.Join(u.Dir, "link")))
	look := []string{"exec", "--write", ".", "--", "sh", "-c", "cat */*; for d in agent pilot other; do touch $d/new && rm $d/new && echo wrote $d; done"}
	u.Run(look...).Want(t, 0, canary, "wrote agent", "wrote pilot")
	u.Env = append(u.Env, "CODEX_HOME="+u.Dir+"/link", "COPILOT_HOME=pilot")
	r := u.Run(look...).Want(t, 0, "not a client's", "wrote other")
	for _, text := range []string{canary, "wrote agent", "wrote pilot"} {
		lacks(t, r, text)
	}
}

func TestRotatingATokenKeepsAnUnnamedServersPins(t *testing.T) {
	u := testbed.NewUser(t)
	pins := func(args ...string) int {
		u.Run(append([]string{"tools", "--", testbed.Sample(t), "legacy"}, args...)...).Want(t, 0)
		files, _ := filepath.Glob(filepath.Join(u.Bulkhead, "state", "pins", "*.json"))
		return len(files)
	}
	if first, rotated, other := pins("--api-key", "old"), pins("--api-key", "new"), pins("--team", "new"); first != 1 || rotated != 1 || other != 2 {
		t.Errorf("%d files of pins, then %d after a rotation, and %d with other arguments", first, rotated, other)
	}
}
