package clientfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func parse(t *testing.T, name, source string) *File {
	t.Helper()
	f, err := Parse(name, []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEditsKeepAllElseAndRevertToTheByte(t *testing.T) {
	want := Start{Command: `C:\b`, Args: []string{"run", "a"}, Env: []Var{{Name: "KEEP", Value: "k"}, {Name: "NEW", Value: "n"}}}
	for _, c := range []struct{ name, before, after string }{
		{"a.json", `{"mcpServers":{"a":{"env":{"T":"t","KEEP":"k","U":1},"command":"x","odd":[1]}}}`,
			`{"mcpServers":{"a":{"env":{"KEEP":"k","NEW": "n"},"command":"C:\\b", "args": ["run", "a"],"odd":[1]}}}`},
		{"a.json", "{\"servers\": {\"a\": {\n\t\"command\": \"x\", // why\n\t\"args\": [\"-y\", /* pinned */ \"p\"],\n\t\"env\": {\n\t\t\"KEEP\": \"k\",\n\t\t\"T\": \"t\", // mine\n\t\t\"U\": \"u\"\n\t},\n}}}",
			"{\"servers\": {\"a\": {\n\t\"command\": \"C:\\\\b\", // why\n\t\"args\": [\n\t  /* pinned */\n\t  \"run\", \"a\"\n\t],\n\t\"env\": {\n\t\t\"KEEP\": \"k\",\n\t\t// mine\n\t\t\"NEW\": \"n\"\n\t},\n}}}"},
		{"a.json", `{"context_servers": {"a": {"command": {"path": "x", "args": null, "env": {}}, "settings": {}}}}`,
			`{"context_servers": {"a": {"command": {"path": "C:\\b", "args": ["run", "a"], "env": { "KEEP": "k", "NEW": "n" }}, "settings": {}}}}`},
		{"a.toml", "[mcp_servers.a] # one\ncommand = 'x'\n\n[other]\nk = 1\n[mcp_servers.a.env]\nT = \"\"\"t\n\"\"\"\n",
			"[mcp_servers.a] # one\ncommand = \"C:\\\\b\"\nargs = [\"run\", \"a\"]\n\n[other]\nk = 1\n[mcp_servers.a.env]\nKEEP = \"k\"\nNEW = \"n\"\n"},
		{"a.toml", "[mcp_servers]\na.command = 'x'\na.args = [\n 'p', # why\n]\na.env.T = 't'",
			"[mcp_servers]\na.command = \"C:\\\\b\"\na.args = [\n  # why\n  \"run\", \"a\"\n]\na.env.KEEP = \"k\"\na.env.NEW = \"n\""},
		{"a.toml", `mcp_servers = { a = { command = "x", env = { KEEP = "k", NEW = "old", T = "t" } } }`,
			`mcp_servers = { a = { command = "C:\\b", args = ["run", "a"], env = { KEEP = "k", NEW = "n" } } }`},
		{"a.toml", "[mcp_servers.\"a\"]\ncommand = 'x'\nargs = []\n[mcp_servers.a.env]\n",
			"[mcp_servers.\"a\"]\ncommand = \"C:\\\\b\"\nargs = [\"run\", \"a\"]\n[mcp_servers.a.env]\nKEEP = \"k\"\nNEW = \"n\"\n"},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			before, after := "\ufeff"+strings.ReplaceAll(c.before, "\n", ending), "\ufeff"+strings.ReplaceAll(c.after, "\n", ending)
			f := parse(t, c.name, before)
			was := f.Entries()[0]
			patch, err := f.Set(was.Keys, want)
			if got := string(f.Bytes()); err != nil || got != after {
				t.Errorf("%v\n got %q\nwant %q", err, got, after)
			}
			if !f.Revert(was.Keys, patch, was.Start) || string(f.Bytes()) != before {
				t.Errorf("reverted to %q, want %q", f.Bytes(), before)
			}
		}
	}
}

func TestFaultsNameTheirCauseAndNoToken(t *testing.T) {
	for _, c := range [][3]string{
		{"a.json", "{\n\"mcpServers\": {\"a\": TOKEN}}", "a.json:2: bad JSON"},
		{"a.json", `{"mcpServers": {"a": {}}, "mcpServers": {}}`, "twice"},
		{"a.json", `{"mcpServers": ["TOKEN"]}`, "must hold servers by name"},
		{"a.json", `["TOKEN"]`, "not an object"},
		{"a.json", "{} // caf\xe9", "not UTF-8"},
		{"a.json", strings.Repeat("[", 5000), "nested"},
		{"a.toml", "[mcp_servers.a]\n[mcp_servers.a]\n", "a.toml:2: bad TOML: a key or a table is defined twice"},
		{"a.toml", "k = TOKEN", "bad TOML"},
	} {
		if _, err := Parse(c[0], []byte(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "TOKEN") {
			t.Errorf("%.40q: %v", c[1], err)
		}
	}
	for source, obstacle := range map[string]string{
		`"a": {"command": "x"}, "a": {"command": "y"}`: "two entries",
		`"a": {"command": "x", "command": "y"}`:        "twice",
		`"a": {"command": "x", "args": "y"}`:           "not a list",
	} {
		if entries := parse(t, "a.json", `{"mcpServers": {`+source+`}}`).Entries(); len(entries) != 1 || !strings.Contains(entries[0].Obstacle, obstacle) {
			t.Errorf("%s: %+v", source, entries)
		}
	}
}

func TestSaveYieldsToAnotherWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	if err := os.WriteFile(path, []byte("{ }"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := parse(t, path, "{}").Save(); !errors.Is(err, ErrChanged) {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Fatal(left)
	}
	if err := parse(t, path, "{ }").Save(); err != nil {
		t.Fatal(err)
	}
}
