//go:build full

package imports

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestInspectorCallsFiveRealServersThroughTheRewrittenFile(t *testing.T) {
	testbed.Binary(t)
	testbed.NPM(t, "servers")
	inspector := filepath.Join(testbed.NPM(t, "inspector"), ".bin", "mcp-inspector")
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	const slackToken = "xoxb-0123456789-abcdefghijklmnop"
	for host, api := range map[string][2]string{
		"api.github.com:443": {token, `{"total_count": 4711, "incomplete_results": false, "items": []}`},
		"slack.com:443":      {slackToken, `{"ok": true, "channels": [{"name": "general"}]}`},
	} {
		n.HTTPS(host, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if w.Header().Set("Content-Type", "application/json"); r.Header.Get("Authorization") != "Bearer "+api[0] {
				http.Error(w, "{}", http.StatusUnauthorized)
				return
			}
			fmt.Fprint(w, api[1])
		}))
	}
	w := with(t, n.User(t))
	registry := testbed.NewRegistry(t, testbed.RegistryOptions{})
	registry.PublishSet("servers")
	registry.Use(w.User)
	notes := filepath.Dir(w.write("notes/first.txt", "a note"))
	path := w.write(".config/Claude/claude_desktop_config.json", `{
  "mcpServers": {
    "everything": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-everything"]},
    "files": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "HOME/notes"]},
    "memory": {"command": "cmd", "args": ["/c", "npx", "-y", "@modelcontextprotocol/server-memory"]},
    "github": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-github"], "env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "SECRET"}},
    "slack": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-slack"], "env": {"SLACK_BOT_TOKEN": "`+slackToken+`", "SLACK_TEAM_ID": "T1"}}
  }
}`)
	cmd := exec.CommandContext(t.Context(), testbed.Binary(t), "import", "--yes") // five installs may outlast a plain run's limit
	cmd.Dir, cmd.Env = w.Dir, w.Env
	r := testbed.Finish(t, cmd).Want(t, 0, "5 imported", "write ~/notes")
	t.Log(r.Stdout, w.read(filepath.Join(w.Bulkhead, "bulkhead.yaml")))
	w.wantNoToken(r, token)
	w.wantNoToken(r, slackToken)

	asked, node, cache := len(registry.Requests()), testbed.Node22(t), t.TempDir()
	for _, c := range [][2]string{
		{"everything get-sum a=2 b=40", "42"},
		{"files write_file path=" + notes + "/second.txt content=written", "Successfully"},
		{`memory create_entities entities=[{"name":"kept","entityType":"b","observations":[]}]`, "kept"},
		{"github search_repositories query=mcp", "4711"},
		{"slack slack_list_channels", "general"},
	} {
		words := strings.Fields(c[0])
		args := []string{inspector, "--cli", "--config", path, "--server", words[0], "-e", "SSL_CERT_FILE=" + n.CA.File, "--method", "tools/call", "--tool-name", words[1]}
		for _, arg := range words[2:] {
			args = append(args, "--tool-arg", arg)
		}
		cmd := exec.CommandContext(t.Context(), node, args...)
		cmd.Dir, cmd.Env = w.Dir, []string{"PATH=/usr/bin:/bin", "HOME=" + w.Home, "MCP_INSPECTOR_SECRET_STORE=memory", "NODE_COMPILE_CACHE=" + cache}
		testbed.Finish(t, cmd).Want(t, 0, c[1])
	}
	if w.wantFile(notes+"/second.txt", "written"); len(registry.Requests()) != asked {
		t.Error("a start asked the registry")
	}
}
