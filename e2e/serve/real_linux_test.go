//go:build full

package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// realServers maps a package's program, with its arguments, to the variables that it needs.
var realServers = map[string]string{
	"mcp-server-everything":       "",
	"mcp-server-filesystem .":     "",
	"mcp-server-memory":           "",
	"mcp-server-github":           "GITHUB_PERSONAL_ACCESS_TOKEN",
	"mcp-server-slack":            "SLACK_BOT_TOKEN SLACK_TEAM_ID",
	"mcp-server-gitlab":           "GITLAB_PERSONAL_ACCESS_TOKEN",
	"mcp-gitlab":                  "GITLAB_PERSONAL_ACCESS_TOKEN",
	"mcp-server-google-maps":      "GOOGLE_MAPS_API_KEY",
	"notion-mcp-server":           "NOTION_TOKEN",
	"context7-mcp":                "CONTEXT7_API_KEY",
	"brave-search-mcp-server":     "BRAVE_API_KEY",
	"sentry-mcp":                  "SENTRY_ACCESS_TOKEN",
	"mcp-server-circleci":         "CIRCLECI_TOKEN",
	"firecrawl-mcp":               "FIRECRAWL_API_KEY",
	"tavily-mcp":                  "TAVILY_API_KEY",
	"exa-mcp-server":              "EXA_API_KEY",
	"figma-developer-mcp --stdio": "FIGMA_API_KEY",
}

// listTools returns the tools as they are on the wire, one to a line.
func listTools(t *testing.T, cmd *exec.Cmd, prefix string) string {
	c := testbed.NewTalk(t, cmd)
	c.Open()
	var lines []string
	testbed.Eventually(t, "tools are listed", func() bool {
		c.Send(`{"jsonrpc":"2.0","id":"list","method":"tools/list"}`)
		for tool := range wire.Value(c.Expect(`"id":"list"`)).Get("result", "tools").Items() {
			name, ok := strings.CutPrefix(tool.Get("name").Text(), prefix)
			if !ok {
				t.Fatalf("%s lacks its prefix", name)
			}
			lines = append(lines, string(tool.With(wire.String(name), "name")))
		}
		return lines != nil
	})
	return strings.Join(lines, "\n")
}

// Some of these servers report telemetry, so all run where there is no network.
func TestRealServersListTheSameTools(t *testing.T) {
	modules := testbed.NPM(t, "servers")
	testbed.Binary(t)
	if testbed.Isolate(t) == nil {
		return
	}
	for line, variables := range realServers {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			u := testbed.NewUser(t)
			argv, env := strings.Fields(line), map[string]string{}
			argv[0] = filepath.Join(modules, ".bin", argv[0])
			ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
			t.Cleanup(cancel)
			cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
			cmd.Dir, cmd.Env = u.Dir, u.Env
			for _, name := range strings.Fields(variables) {
				env[name], cmd.Env = "test", append(cmd.Env, name+"=test")
			}
			config, err := json.Marshal(map[string]any{"command": argv[0], "args": argv[1:], "env": env, "filesystem": map[string]any{"read": []string{u.Dir}}})
			testbed.Must(t, err)
			configure(u, fmt.Sprintf("  s: %s\n", config))

			direct := listTools(t, cmd, "")
			if through := listTools(t, u.Command("run", "s"), ""); through != direct {
				t.Errorf("through run:\n%s\ndirectly:\n%s", through, direct)
			}
			if through := listTools(t, u.Command("serve"), "s__"); through != direct {
				t.Errorf("through serve:\n%s\ndirectly:\n%s", through, direct)
			}
		})
	}
}
