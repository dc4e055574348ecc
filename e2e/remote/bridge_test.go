package remote_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAnMCPRemoteLineIsARemoteServer(t *testing.T) {
	far, u := serve(t, legacy(newServer())), userWithSecrets(t)
	line := []string{"--", "npx", "-y", "mcp-remote", far.URL, "--header", "Authorization: Bearer ${BEARER}", "--header", "X-Api-Key: written-0123456789"}
	r := u.Run(append([]string{"call", "headers", "{}"}, line...)...).Want(t, 0, "mcp-remote is not run", "Bearer [secret]")
	if !far.saw("Bearer bearer-0123456789") || !far.saw("written-0123456789") || len(u.Audit(audit.SecretUsed)) < 2 {
		t.Errorf("a header was not sent as a secret: %+v", u.Audit())
	}
	explained := u.Run(append([]string{"explain"}, line...)...).Want(t, 0, "mcp-remote is not run", "X_API_KEY")
	if shown := fmt.Sprint(r, explained, u.Run(append([]string{"explain", "--json"}, line...)...), u.Audit()); strings.Contains(shown, "0123456789") {
		t.Errorf("a credential is shown: %s", shown)
	}
	old := serve(t, oldSSE(newServer()))
	u.Run("call", "echo", `{"text":"grüße"}`, "--", "npx", "mcp-remote", old.URL, "--transport", "sse-only").Want(t, 0, echoed)
}

func TestAnMCPRemoteLineCanLogIn(t *testing.T) {
	a, u := newAuthority(t), testbed.NewUser(t)
	line := []string{"--name", "far", "--allow", a.auth.address(), "--", "npx", "mcp-remote", a.url()}
	args := append([]string{"call", "echo", `{"text":"grüße"}`}, line...)
	u.Run(args...).Want(t, 1, "bulkhead login --name far -- followed by")
	logIn(t, u, append([]string{"login", "--no-browser"}, line...)...).Want(t, 0, "logged in to far")
	u.Run(args...).Want(t, 0, echoed)
}
