package adopt

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/clients"
	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

func TestTokensAreToldFromSettings(t *testing.T) {
	for want, cases := range map[bool][][2]string{
		true: {
			{"PGPASSWORD", "abc"}, {"--apiKey", "k"}, {"DB_PASS", "pw"}, {"AWS_SECRET_ACCESS_KEY", "/abcDEF"}, {"X", "ghp_0123456789abcdefghij"},
			{"", "postgres://localhost/db"}, {"", "https://me:pw@a.example"}, {"", "https://a.example/?api_key=1234"},
			{"HOOK", "https://a.example/t/a1b2c3d4e5f6g7h8i9j0k1"}, {"HEADERS", `{"Authorization": "Bearer abc"}`}, {"", `{"apiKey":"abc"}`},
			{"", "Server=db;User Id=me;Password=pw"}, {"", "API_TOKEN=abc run | tee"}, {"", "run --token abc"}, {"", "0123456789abcdef0123456789abcdef"},
		},
		false: {
			{"SLACK_TEAM_ID", "T0123"}, {"MAX_TOKENS", "4096"}, {"TOKEN_FILE", "t.txt"}, {"JIRA_PROJECT_KEY", "ABC"}, {"AUTH_MODE", "anonymous"},
			{"GOOGLE_APPLICATION_CREDENTIALS", "/keys/g.json"}, {"API_TOKEN", ""}, {"USE_TOKEN", "true"}, {"", "https://a.example/api/v4"},
			{"", "@modelcontextprotocol/server-sequential-thinking"}, {"PWD", "/work"}, {"", "--no-auth"},
		},
	} {
		for _, c := range cases {
			if isToken(c[0], c[1]) != want {
				t.Errorf("%q: want %v", c, want)
			}
		}
	}
}

func TestEntriesAreTranslated(t *testing.T) {
	t.Setenv("PATH", "")
	for _, c := range []struct{ client, entry, want, kept string }{
		{".cursor/mcp.json", `"command": "cmd", "args": ["/c", "npx", "-y", "@upstash/context7-mcp", "--api-key", "TOKEN"]`,
			`{"command":"npx","args":["-y","@upstash/context7-mcp"],"secrets":{"CONTEXT7_API_KEY":{"from":"env:CONTEXT7_API_KEY","hosts":["context7.com"]}}}`, ""},
		{".cursor/mcp.json", `"command": "npx -y @modelcontextprotocol/server-gitlab", "env": {"GITLAB_PERSONAL_ACCESS_TOKEN": "TOKEN", "GITLAB_API_URL": "https://git.corp/api/v4"}`,
			`"hosts":["git.corp:443"]}},"network":{"private":["git.corp"]}}`, ""},
		{".cursor/mcp.json", `"command": "docker", "args": ["run", "-i", "-e", "GH=ghp_TOKEN789012345678901", "-e", "MODE", "img"], "env": {"MODE": "ro", "OTHER": "1"}`,
			`{"command":"docker","args":["run","-i","-e","GH","-e","MODE","img"],"env":{"MODE":"ro"},"secrets":{"GH":{"from":"env:GH","hosts":["api.github.com"]}}}`, "OTHER=1"},
		{".cursor/mcp.json", `"command": "x", "env": {"GITHUB_TOKEN": "TOKEN", "GITHUB_HOST": "ghe.example"}`, `"GITHUB_TOKEN":{"from":"env:GITHUB_TOKEN","expose":true}`, ""},
		{".cursor/mcp.json", `"command": "npx", "args": ["pg", "postgresql://me:TOKEN@#@localhost/app"]`,
			`"args":["pg","${secret:DATABASE_URL}"],"secrets":{"DATABASE_URL":{"from":"env:DATABASE_URL","expose":true}},"network":{"allow":["localhost:5432"]}`, ""},
		{".cursor/mcp.json", `"command": "npx", "args": ["mcp-remote", "https://a.example/mcp", "--header", "Authorization: Bearer TOKEN678"]`,
			`"Authorization: Bearer ${secret:AUTHORIZATION}"]`, ""},
		{"claude_desktop_config.json", `"command": "npx", "args": ["mcp-remote", "--header", "Authorization:${AUTH}"], "env": {"AUTH": "Bearer TOKEN"}`, `"Authorization:${AUTH}"]`, ""},
		{".vscode/mcp.json", `"command": "x", "args": ["--token=${input:t}", "${input:region}"]`,
			`"args":["--token=${secret:TOKEN}","${env:BULKHEAD_ARG_INPUT_REGION:-}"]`, "TOKEN=${input:t} BULKHEAD_ARG_INPUT_REGION=${input:region}"},
		{".gemini/settings.json", `"command": "env", "args": ["A=b", "node", "dist/s.js"], "cwd": "/srv/none", "env": {"GITHUB_TOKEN": "$MINE", "B": "$OTHER"}`,
			`{"command":"node","args":["/srv/none/dist/s.js"],"env":{"A":"b"},"pass_env":["B"],"secrets":{"GITHUB_TOKEN":{"from":"env:GITHUB_TOKEN","hosts":["api.github.com"]}}}`, "GITHUB_TOKEN=$MINE B=$OTHER"},
		{"claude_desktop_config.json", `"command": "x", "args": ["/", "/home/me", "/proc/self"]`, `{"command":"x","args":["/","/home/me","/proc/self"]}`, ""},
	} {
		caller := config.Caller{Dirs: dirs.Under(t.TempDir(), "/home/me"), Dir: t.TempDir()}
		f, err := clientfile.Parse(c.client, []byte(`{"mcpServers": {"a": {`+c.entry+`}}}`))
		if err != nil {
			t.Fatal(err)
		}
		m, err := translate(caller, &Server{config: clients.Machine{Dir: caller.Dir, Getenv: func(string) string { return "" }}.Identify(c.client), original: f.Entries()[0], file: f})
		if err != nil {
			t.Fatal(err)
		}
		got, _ := json.Marshal(m.entry)
		var kept []string
		for _, v := range m.kept {
			if !strings.HasPrefix(v.Name, "XDG_") && !strings.HasSuffix(v.Name, "_HOME") && v.Name != "CLAUDE_CONFIG_DIR" {
				kept = append(kept, v.Name+"="+v.Value)
			}
		}
		if !strings.Contains(string(got), c.want) || strings.Join(kept, " ") != c.kept || strings.Contains(c.entry, "TOKEN\"") && !strings.Contains(c.entry, "$MINE") && len(m.tokens) != 1 {
			t.Errorf("%s\n got %s, keeping %q and storing %d\nwant %s", c.entry, got, kept, len(m.tokens), c.want)
		}
		if m.name = "a"; m.compile(nil) != nil {
			t.Errorf("%s: %v", c.entry, m.compile(nil))
		}
	}
}

func TestAClientsMovedFolderIsWrittenIntoItsEntries(t *testing.T) {
	moved := t.TempDir()
	t.Setenv("CODEX_HOME", moved)
	for env, want := range map[string]bool{`{}`: true, `{"CODEX_HOME": "/the/servers"}`: false} {
		f, err := clientfile.Parse("mcp.json", []byte(`{"mcpServers": {"a": {"command": "x", "env": `+env+`}}}`))
		if err != nil {
			t.Fatal(err)
		}
		m, err := translate(config.Caller{Dirs: dirs.Under(t.TempDir(), "/home/me"), Dir: t.TempDir()}, &Server{original: f.Entries()[0], file: f})
		if err != nil || slices.Contains(m.kept, clientfile.Var{Name: "CODEX_HOME", Value: moved}) != want || m.entry.PassEnv != nil {
			t.Errorf("%s: %+v, %v", env, m, err)
		}
	}
}

func TestOwnPathOutlivesAnUpgrade(t *testing.T) {
	dir := t.TempDir()
	versioned, link := filepath.Join(dir, "bulkhead-1.2"), filepath.Join(dir, "bulkhead")
	if err := os.WriteFile(versioned, nil, 0o600); err != nil {
		t.Fatal(err)
	} else if err := os.Symlink(versioned, link); err != nil {
		t.Fatal(err)
	}
	if got, err := lasting(versioned, []string{os.Args[0], versioned, link}); got != link {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := lasting("/tmp/go-build123/b001/exe/bulkhead", nil); err == nil {
		t.Error("a build of go run was accepted")
	}
}
