//go:build full

package wasm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestGoServerAnswersARealClient(t *testing.T) {
	u := testbed.NewUser(t)
	server := testbed.BuildWASI(t, "./e2e/wasm/testdata/server")
	large := strings.Repeat("more than a pipe holds ", 20_000)
	granted, withheld := save(t, u, "large", large), testbed.WriteFile(t, filepath.Join(u.Home, "secret"), canary)
	cmd := u.Command("run", "--read", ".", "--", server)
	cmd.Stderr = os.Stderr
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	testbed.Must(t, err)
	tools, err := session.ListTools(t.Context(), nil)
	if err != nil || len(tools.Tools) != 1 || tools.Tools[0].Name != "read" {
		t.Fatalf("tools: %v, %v", tools, err)
	}
	for _, path := range []string{granted, withheld, granted} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read", Arguments: map[string]string{"path": path}})
		testbed.Must(t, err)
		if text := result.Content[0].(*mcp.TextContent).Text; result.IsError != (path == withheld) || (text == large) != (path == granted) {
			t.Errorf("%s: error %v, text %.80q", path, result.IsError, text)
		}
	}
	testbed.Must(t, session.Close())
}
