package code

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWorkspacesBelongToOneClientOverHTTP(t *testing.T) {
	t.Run("code", func(t *testing.T) {
		workspacesOverHTTP(t, testbed.NewUser(t).ServeHTTP("code", "--isolation", "native", "--http", "127.0.0.1:0", "--no-auth"), "")
	})
	t.Run("serve", func(t *testing.T) {
		user := testbed.NewUser(t)
		user.Config("version: 1\nservers:\n  box: {builtin: code, isolation: native}\n")
		workspacesOverHTTP(t, user.ServeHTTP("serve", "--http", "127.0.0.1:0", "--no-auth"), "box__")
	})
}

func workspacesOverHTTP(t *testing.T, endpoint *testbed.Endpoint, prefix string) {
	open := func(name, revision string) func(tool string, arguments args) bool {
		session, err := mcp.NewClient(&mcp.Implementation{Name: name, Version: "1"}, nil).
			Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: endpoint.URL}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
		testbed.Must(t, err)
		t.Cleanup(func() { session.Close() })
		if got := session.InitializeResult().ProtocolVersion; got != revision {
			t.Fatalf("the revision is %s, want %s", got, revision)
		}
		return func(tool string, arguments args) bool {
			r, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: prefix + tool, Arguments: arguments})
			testbed.Must(t, err)
			return !r.IsError
		}
	}
	const legacy, modern = "2025-11-25", "2026-07-28"
	for _, revision := range []string{legacy, modern} {
		look := args{"language": "shell", "code": "test -f " + revision, "workspace": "w"}
		owner := open("owner", revision)
		if !owner("write_data", args{"workspace": "w", "path": revision, "content": "x"}) || !owner("execute_code", look) {
			t.Errorf("%s: a client can't use its own workspace", revision)
		}
		if open("other", revision)("execute_code", look) {
			t.Errorf("%s: another client sees it", revision)
		}
		if sees := open("owner", revision)("execute_code", look); sees != (revision == modern) {
			t.Errorf("%s: a new connection under the same name sees it: %v", revision, sees)
		}
	}
}
