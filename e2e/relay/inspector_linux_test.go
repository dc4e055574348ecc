//go:build full

package relay

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestInspectorUsesRealServers(t *testing.T) {
	u := testbed.NewUser(t)
	testbed.WriteFile(t, filepath.Join(u.Dir, "note.txt"), "a note")
	inspector := filepath.Join(testbed.NPM(t, "inspector"), ".bin", "mcp-inspector")
	entry := func(args ...string) map[string]any {
		return map[string]any{"command": testbed.Binary(t), "args": args, "env": map[string]string{"BULKHEAD_HOME": u.Bulkhead}}
	}
	config, err := json.Marshal(map[string]any{"mcpServers": map[string]any{
		"files":      entry("run", "--read", u.Dir, "--", "node", script(t, "server-filesystem"), u.Dir),
		"everything": entry("run", "--", "node", script(t, "server-everything")),
		"modern":     entry("run", "--", testbed.Sample(t), "modern"),
	}})
	testbed.Must(t, err)
	path := testbed.WriteFile(t, filepath.Join(u.Home, "client.json"), string(config))
	inspect := func(server string, args ...string) testbed.Result {
		cmd := exec.CommandContext(t.Context(), testbed.Node22(t), append([]string{inspector, "--cli", "--config", path, "--server", server, "--method"}, args...)...)
		cmd.Dir, cmd.Env = u.Dir, append(u.Env, "MCP_INSPECTOR_SECRET_STORE=memory")
		return testbed.Finish(t, cmd)
	}
	inspect("files", "tools/call", "--tool-name", "list_directory", "--tool-arg", "path="+u.Dir).Want(t, 0, "[FILE] note.txt")
	inspect("everything", "tools/call", "--tool-name", "get-sum", "--tool-arg", "a=2", "--tool-arg", "b=40").Want(t, 0, "42")
	inspect("everything", "resources/list").Want(t, 0, "demo://")
	inspect("modern", "tools/call", "--tool-name", "echo", "--tool-arg", "text=bridged").Want(t, 0, "echo bridged")
}
