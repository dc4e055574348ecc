package imports

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestNothingRunsBeforeConsent(t *testing.T) {
	w := newWorld(t)
	path := w.write(".cursor/mcp.json", `{"mcpServers": {"a": `+plain+`}}`)
	before := w.read(path)
	w.OnTerminal("import").Answer("[y/N]", "n\n").Want(t, 1, "GITHUB_TOKEN moves from the file", "nothing was changed")
	w.Run("import", "--dry-run").Want(t, 0, "1 planned")
	if w.wantFile(path, before); len(w.Audit()) > 0 {
		t.Fatal("something ran")
	}
	w.wantNothingStored()
	w.wantNoToken(w.OnTerminal("import").Answer("[y/N]", "y\n").Want(t, 0, "1 imported"), token)
	w.OnTerminal("import", "--undo").Answer("[y/N]", "n\n").Want(t, 1, "unconfined again")
	w.Run("import", "--check").Want(t, 0)
}

func TestClientsVariablesStillReachTheServer(t *testing.T) {
	w := newWorld(t)
	other := filepath.Dir(filepath.Dir(w.write("other/docs/note", "there")))
	w.write("project/docs/note", "here")
	w.write("project/.env", "export FROM_FILE='a b' # why\n")
	code := w.write("project/.vscode/mcp.json", `{"inputs": [{"id": "t", "password": true}], "servers": {"a": {
		"command": "node", "args": ["MIRROR", "${workspaceFolder}/docs", "--region=${input:region}", "--key", "${input:t}"],
		"envFile": "${workspaceFolder}/.env", "env": {"GITHUB_TOKEN": "${input:t}", "WHO": "${env:WHO}"}}}}`)
	codex := w.write(".codex/config.toml", "[mcp_servers.a]\ncommand = 'node'\nargs = ['mirror.js']\ncwd = 'HOME/servers'\nenv_vars = ['WHO', 'GITHUB_TOKEN']\n")
	w.Run("import", "--yes", code, codex).Want(t, 0, "2 imported", "stand-in for ${input:t}")

	fill := []string{"${workspaceFolder}", other, "${input:region}", "eu", "${input:t}", token, "${env:WHO}", "me"}
	s := w.show(code, "a", map[string]any{"read": other + "/docs/note"}, fill, "FROM_FILE=a b", "UNNAMED=1")
	if !slices.Equal(s.Args, []string{other + "/docs", "--region=eu", "--key", token}) || s.Read != "there" ||
		s.Env["WHO"] != "me" || s.Env["FROM_FILE"] != "a b" || s.Env["UNNAMED"] != "" || s.Env["GITHUB_TOKEN"] == token || s.Env["GITHUB_TOKEN"] == "" {
		t.Errorf("the server got %+v", s)
	}
	s = w.show(codex, "a", map[string]any{"read": other + "/docs/note"}, nil, "WHO=me", "GITHUB_TOKEN="+token)
	if !strings.HasPrefix(s.Read, "failed") || s.Env["WHO"] != "me" || s.Env["GITHUB_TOKEN"] == token || s.Env["GITHUB_TOKEN"] == "" {
		t.Errorf("the server got %+v", s)
	}
	w.Run("explain", "a").Want(t, 0, w.Home+"/project/docs")
	w.Run("grant", "a-codex", "--read", other, "--yes").Want(t, 0)
	if s := w.show(codex, "a", map[string]any{"read": other + "/docs/note"}, nil, "GITHUB_TOKEN="+token); s.Read != "there" {
		t.Errorf("after a grant, it read %q", s.Read)
	}
}

func TestTokensLeaveTheFileAndStillWork(t *testing.T) {
	testbed.Binary(t)
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	for _, host := range []string{"api.github.com:443", "other.example.test:443"} {
		n.HTTPS(host, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Header.Get("Authorization") == "Bearer "+token)
		}))
	}
	w := with(t, n.User(t))
	const database = "postgres://me:hunter2hunter2@db.example.test/app"
	path := w.write(".cursor/mcp.json", `{"mcpServers": {"a": {"command": "node", "args": ["MIRROR", "`+database+`", "--api-key=unknown-service-key"], "env": {"GITHUB_TOKEN": "SECRET"}}}}`)
	r := w.Run("import", "--yes", "--json").Want(t, 0, "db.example.test:5432")
	for _, token := range []string{token, "hunter2", "unknown-service-key"} {
		w.wantNoToken(r, token)
	}
	trust := "SSL_CERT_FILE=" + n.CA.File
	if s := w.show(path, "a", map[string]any{"url": "https://api.github.com/"}, nil, trust); s.Fetched != "true" || !slices.Equal(s.Args, []string{database, "--api-key=unknown-service-key"}) {
		t.Errorf("%+v", s)
	}
	store := filepath.Join(w.Bulkhead, "state", "secrets", "store.json")
	if s := w.show(path, "a", map[string]any{"url": "https://other.example.test/", "read": store}, nil, trust); !strings.HasPrefix(s.Fetched, "failed") || !strings.HasPrefix(s.Read, "failed") || w.read(store) == "" {
		t.Errorf("%+v", s)
	}
	w.Run("audit").Want(t, 0, "bulkhead grant a --allow other.example.test")
}

func TestServerThatFailsConfinedStaysAsItWas(t *testing.T) {
	w := newWorld(t)
	needed := w.write("data/needed", "")
	const failing = `"dies": {"command": "node", "args": ["MIRROR"], "env": {"DIES": "1", "API_TOKEN": "of-SECRET"}},
		"needy": {"command": "node", "args": ["MIRROR"], "env": {"NEEDS": "file HOME/data/needed"}}, "absent": {"command": "no-such-program"}`
	path := w.write(".cursor/mcp.json", `{"mcpServers": {`+failing+`}}`)
	before := w.read(path)
	r := w.Run("import", "--yes").Want(t, 1, "3 failed", "my token is [secret]", "ENOENT", "no such command", "--server needy")
	w.wantFile(path, before)
	w.wantNothingStored()
	if homes, _ := os.ReadDir(filepath.Join(w.Bulkhead, "state", "homes")); len(homes) > 0 || strings.Contains(r.Stdout+r.Stderr, token) {
		t.Errorf("left behind: %v\n%s", homes, r.Stdout)
	}
	w.Run("import", "--yes", "--server", "needy", "--read", needed).Want(t, 0, "1 imported")
	if now := w.read(path); !strings.Contains(now, w.fill(strings.Split(failing, "\n")[0])) {
		t.Errorf("another entry changed: %s", now)
	}
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	w := newWorld(t)
	mine := w.fill("# mine\nservers:\n  a:\n    command: own\n")
	config := w.Config(mine)
	path := w.write(".cursor/mcp.json", `{"mcpServers": {"a": `+plain+`, "b": `+plain+`, "c": `+plain+`}}`)
	if got := w.report(w.Run("import", "--yes", "--json").Want(t, 0)); got.Servers[0].Entry != "a-cursor" || got.Servers[1].Entry != "b" {
		t.Fatalf("%+v", got)
	}
	edit := func(pairs ...string) { testbed.WriteFile(t, path, strings.NewReplacer(pairs...).Replace(w.read(path))) }
	edit(`"a-cursor"], "env": {`, `"a-cursor"], "timeout": 7, "env": {"ADDED": "1", `, `"c"]`, `"c", "--no-subprocess"]`, `{"mcpServers"`, `{"theme": "dark", "mcpServers"`)
	w.Run("grant", "b", "--allow", "a.example:443", "--yes").Want(t, 0)

	w.Run("import", "--undo", "--yes", "--server", "a").Want(t, 0, "1 restored")
	w.Run("import", "--undo", "--yes").Want(t, 1, "1 restored, 1 failed", "the entry b stays", "its args were edited")
	now := w.read(path)
	for _, want := range []string{`"theme": "dark"`, `"timeout": 7`, `"ADDED": "1"`, `"--no-subprocess"`, w.fill(`"b": ` + plain)} {
		if !strings.Contains(now, want) || strings.Count(now, token) != 2 {
			t.Errorf("%s lacks %s, or a token", now, want)
		}
	}
	if now := w.read(config); !strings.HasPrefix(now, mine) || strings.Contains(now, "a-cursor") || !strings.Contains(now, "a.example") {
		t.Errorf("the config is\n%s", now)
	}
}

func TestUndoLosesNoTokenOfAnEntryThatMoved(t *testing.T) {
	w := newWorld(t)
	path := w.write(".cursor/mcp.json", `{"mcpServers": {"a": `+plain+`}}`)
	w.Run("import", "--yes").Want(t, 0)
	moved := testbed.WriteFile(t, filepath.Join(w.Home, "moved.json"), w.read(path))
	w.write(".cursor/mcp.json", "{}")
	w.Run("import", "--undo", "--yes").Want(t, 0, "no longer starts it")
	if s := w.show(moved, "a", nil, nil); s.Env["GITHUB_TOKEN"] == "" {
		t.Errorf("the server got %v", s.Env)
	}
}

func TestEntryForAnyProjectIsImportedFromTheHome(t *testing.T) {
	w := newWorld(t)
	note := testbed.WriteFile(t, filepath.Join(w.Dir, "note"), "here")
	path := w.write(".cursor/mcp.json", `{"mcpServers": {"a": {"command": "node", "args": ["MIRROR", "."]}, "b": {"command": "node", "args": ["MIRROR", "${workspaceFolder}"]}}}`)
	cmd := w.Command("import", "--yes")
	cmd.Dir = w.Home
	if r := testbed.Finish(t, cmd).Want(t, 0, "2 imported"); strings.Count(r.Stdout, "read ${project}") != 4 {
		t.Error(r.Stdout)
	}
	for _, name := range []string{"a", "b"} {
		if s := w.show(path, name, map[string]any{"read": note}, []string{"${workspaceFolder}", w.Dir}); s.Read != "here" || s.Args[0] != w.Dir {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestClientThatWritesItsFileMeanwhile(t *testing.T) {
	w := newWorld(t)
	// The import waits for its answer, and then finds the file changed.
	original := `{"starts": 1, "mcpServers": {"a": ` + plain + `, "b": ` + plain + `}}`
	path := w.write(".claude.json", original)
	term := w.OnTerminal("import")
	term.Await("[y/N]")
	w.write(".claude.json", `{"starts": 2, "mcpServers": {"a": `+plain+`, "b": {"command": "newer"}}}`)
	term.Answer("[y/N]", "y\n").Want(t, 1, "1 imported, 1 failed", "edited meanwhile")
	if now := w.read(path); !strings.Contains(now, `"starts": 2`) || !strings.Contains(now, `"newer"`) || strings.Contains(now, token) {
		t.Fatal(now)
	}
	// A client that writes back what it had in memory undoes the import, and the next one takes its place.
	w.write(".claude.json", original)
	if got := w.report(w.Run("import", "--yes", "--json").Want(t, 0)); got.Servers[0].Entry != "a" {
		t.Fatalf("%+v", got)
	}
	w.Run("import", "--undo", "--yes").Want(t, 0, "2 restored")
	w.wantNothingStored()
}

func TestNewServerUnderAnOldNameLosesNoToken(t *testing.T) {
	w := newWorld(t)
	path := w.write(".cursor/mcp.json", `{"mcpServers": {"a": `+plain+`}}`)
	w.Run("import", "--yes").Want(t, 0)
	// The imported entry is renamed, and another server takes its name.
	testbed.WriteFile(t, path, strings.Replace(w.read(path), `"a":`, w.fill(`"a": {"command": "node", "args": ["MIRROR", "new"]}, "old":`), 1))
	w.Run("import", "--yes").Want(t, 0, "1 imported")
	if s := w.show(path, "old", nil, nil); s.Env["GITHUB_TOKEN"] == "" || slices.Contains(s.Args, "new") {
		t.Fatalf("the renamed entry now starts %+v", s)
	}
	w.Run("import", "--undo", "--yes").Want(t, 0, "2 restored")
	if now := w.read(path); !strings.Contains(now, token) || !strings.Contains(now, `"new"`) {
		t.Errorf("after an undo, the file is %s", now)
	}
}
