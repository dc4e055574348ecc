package imports

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const plain = `{"command": "node", "args": ["MIRROR"], "env": {"GITHUB_TOKEN": "SECRET", "MODE": "quiet"}}`

func inUTF16(s string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
		b = append(b, byte(unit), byte(unit>>8))
	}
	return string(b)
}

func TestUntidyFilesOfEveryClient(t *testing.T) {
	w := newWorld(t)
	files := map[string]string{
		".config/Claude/claude_desktop_config.json": inUTF16(w.fill("{\r\n  \"mcpServers\": {\"My Server\": " + plain + "},\r\n  \"note\": \"kept\"\r\n}")),
		".claude.json":                      `{"note":"kept","projects":{"HOME":{"mcpServers":{"My Server":` + plain + `}},"/b":{"mcpServers":{}}},"mcpServers":{"My Server":` + plain + `}}`,
		"dotfiles/cursor.json":              "\ufeff{\"mcpServers\": {\r\n\t\"My Server\": " + plain + ", // kept\r\n}}\r\n",
		".config/Code/User/mcp.json":        "// kept\n{\"inputs\": [], \"servers\": {\"My Server\": " + plain + ",},}",
		".config/Code/User/settings.json":   `{"editor.tabSize": 2, /* kept */ "mcp": {"servers": {"My Server": ` + plain + `}}}`,
		".codeium/windsurf/mcp_config.json": `{"mcpServers": {"My Server": {"disabledTools": ["kept"], ` + plain[1:] + `}}`,
		".gemini/settings.json":             `{"mcpServers": {"My Server": {"trust": false, "timeout": 5000, "description": "kept", ` + plain[1:] + "}}\n\n",
		".codex/config.toml":                "\ufeffmodel = 'm' # kept\r\n\r\n[mcp_servers.\"My Server\"]\r\ncommand = 'node'\r\nargs = [\r\n  'MIRROR',\r\n]\r\n[mcp_servers.\"My Server\".env]\r\nGITHUB_TOKEN = 'SECRET'\r\nMODE = 'quiet'",
		".config/zed/settings.json":         "// kept\n{\"context_servers\": {\"My Server\": {\"command\": " + strings.Replace(plain, "command", "path", 1) + ", \"settings\": {}},},}\n",
	}
	originals := map[string]string{}
	for name, content := range files {
		path := w.write(name, content)
		originals[path] = w.read(path)
	}
	link, target := filepath.Join(filepath.Dir(w.write(".cursor/other", "")), "mcp.json"), filepath.Join(w.Home, "dotfiles/cursor.json")
	testbed.Must(t, os.Symlink("../dotfiles/cursor.json", link))
	testbed.Must(t, os.Chmod(target, 0o640))
	owner := os.Getuid()
	if owner == 0 {
		owner = 4321
		testbed.Must(t, os.Chown(target, owner, owner))
	}
	testbed.WriteFile(t, filepath.Join(w.Dir, ".mcp.json"), "")
	testbed.WriteFile(t, filepath.Join(w.Dir, ".zed/settings.json"), "// nothing yet\n")

	w.Run("import", "--check").Want(t, 1, "10 unconfined")
	r := w.Run("import", "--yes").Want(t, 0, "10 imported", "imported, 1 tool", "api.github.com with GITHUB_TOKEN (brokered)")
	w.wantNoToken(r, token)
	for line := range strings.Lines(r.Stdout[strings.Index(r.Stdout, "SERVER"):]) {
		if utf8.RuneCountInString(line) > 101 {
			t.Errorf("too wide: %s", line)
		}
	}
	imported := map[string]string{}
	for path, original := range originals {
		now := w.read(path)
		if imported[path] = now; !strings.Contains(strings.ReplaceAll(now, "\x00", ""), "kept") || now[:3] != original[:3] ||
			strings.Contains(original, "\r") && strings.Count(now, "\r") != strings.Count(now, "\n") {
			t.Errorf("%s became %q", path, now)
		}
		if s := w.show(path, "My Server", nil, nil); s.Env["MODE"] != "quiet" || len(s.Env["GITHUB_TOKEN"]) != len(token) || s.Env["GITHUB_TOKEN"] == token {
			t.Errorf("%s: the server got %v", path, s.Env)
		}
	}
	info, err := os.Stat(target)
	if _, linkErr := os.Readlink(link); err != nil || linkErr != nil || info.Mode().Perm() != 0o640 || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("the symlink, mode or owner changed: %v, %v, %v", info, err, linkErr)
	}

	w.Run("import", "--check").Want(t, 0, "10 confined")
	config := filepath.Join(w.Bulkhead, "bulkhead.yaml")
	imported[config] = w.read(config)
	w.Run("import").Want(t, 0, "10 confined")
	for path, content := range imported {
		w.wantFile(path, content)
	}

	w.Run("import", "--undo", "--yes", link).Want(t, 0, "1 restored")
	w.wantFile(target, originals[target])
	w.wantFile(config, imported[config]) // the others share its entry
	w.Run("import", "--undo", "--yes").Want(t, 0, "9 restored")
	for path, content := range originals {
		w.wantFile(path, content)
	}
	w.wantNothingStored()
}

func TestWhatIsLeftAloneIsListed(t *testing.T) {
	w := newWorld(t)
	one := `{"mcpServers": {"a": ` + plain + `}}`
	left := []string{
		w.write(".gemini/settings.json", "{\"mcpServers\": {\n\"a\": "+plain+" \"b\": {}}}"),
		w.write(".codex/config.toml", "[mcp_servers.a]\ncommand = SECRET\n"),
		w.write("dotfiles/cursor.json", one),
		w.write(".codeium/windsurf/mcp_config.json", `{"mcpServers": {"far": {"serverUrl": "https://mcp.example.com/SECRET"}, "off": {"command": "node", "disabled": true},
			"open": {"command": "bulkhead", "args": ["run", "--isolation", "process", "--", "node"]}}}`),
		w.write(".config/zed/settings.json", `{"context_servers": {"ext": {"settings": {}}}}`),
		w.write(".claude.json", one),
	}
	testbed.Must(t, os.Chmod(left[5], 0o400))
	testbed.Must(t, os.Symlink(left[2], filepath.Join(filepath.Dir(w.write(".cursor/other", "")), "mcp.json")))
	for _, args := range [][]string{{"init", "-q"}, {"add", "cursor.json"}} {
		git := exec.CommandContext(t.Context(), testbed.Tool(t, "git"), args...)
		git.Dir, git.Env = filepath.Dir(left[2]), w.Env
		testbed.Finish(t, git).Want(t, 0)
	}
	var before []string
	for _, path := range left {
		before = append(before, w.read(path))
	}
	r := w.Run("import", "--yes").Want(t, 2, "settings.json:2: bad JSON", "comma", "config.toml:2: bad TOML", "git tracks", "it is remote",
		"isolation: process", "an extension", "read-only", "5 unconfined, 1 disabled, 2 files not read")
	if strings.Contains(r.Stdout+r.Stderr, token) {
		t.Error("the output holds a token")
	}
	for i, path := range left {
		w.wantFile(path, before[i])
	}
	if got := w.report(w.Run("import", "--check", "--json").Want(t, 1)); len(got.Servers) != 6 || len(got.Unreadable) != 2 {
		t.Errorf("%+v", got)
	}
	w.Run("import", "--yes", w.write("dotfiles/untracked.json", one)).Want(t, 0, "1 imported")
	w.Run("import", "--yes", "missing.json").Want(t, 2, "no such file")
}

func TestAnEntryIsDisabledOnlyInTheWayThatItsClientObeys(t *testing.T) {
	w := newWorld(t)
	for file, c := range map[string]struct{ text, obeyed, ignored string }{
		".claude.json":               {`{"mcpServers": {"a": {"command": "node", OFF}}}`, "", `"disabled": true`},
		".config/Code/User/mcp.json": {`{"servers": {"a": {"command": "node", OFF}}}`, "", `"enabled": false`},
		".codex/config.toml":         {"[mcp_servers.a]\ncommand = 'node'\nOFF", "enabled = false", "disabled = true"},
		".config/zed/settings.json":  {`{"context_servers": {"a": {"command": "node", OFF}}}`, `"enabled": false`, `"disabled": true`},
		".gemini/settings.json":      {`{"mcpServers": {"a": {"command": "node", OFF}`, `}}, "mcp": {"excluded": ["a"]}`, `"disabled": true}}`},
	} {
		path := w.write(file, strings.Replace(c.text, "OFF", c.ignored, 1))
		before := w.read(path)
		w.Run("import", "--check", path).Want(t, 1, "1 unconfined")
		if got := w.Run("import", "--yes", "--json", path).Want(t, 0); !strings.Contains(got.Stdout, "not_disabled") {
			t.Errorf("%s: %s", file, got.Stdout)
		}
		w.wantFile(path, before)
		if c.obeyed != "" {
			w.Run("import", "--check", w.write(file, strings.Replace(c.text, "OFF", c.obeyed, 1))).Want(t, 0, "1 disabled")
		}
	}
}

func TestProfilesAndBackupsOfClientsAreHidden(t *testing.T) {
	w := newWorld(t)
	hidden := []string{"g/.codex/fast.config.toml", "g/.claude/backups/.claude.json.backup.1", "g/.claude.json.backup", "g/linked/fast.config.toml"}
	for _, name := range hidden {
		w.write(name, "a token")
	}
	shown := w.write("g/app.config.toml", "a setting")
	testbed.Must(t, os.Symlink("../linked", filepath.Join(filepath.Dir(w.write("g/p/other", "")), ".codex")))
	line := []string{"exec", "--read", filepath.Dir(shown), "--", "cat", shown}
	for _, name := range hidden {
		line = append(line, filepath.Join(w.Home, name))
	}
	if got := w.Run(line...); got.Stdout != "a setting" {
		t.Errorf("the sandbox read %q: %s", got.Stdout, got.Stderr)
	}
}
