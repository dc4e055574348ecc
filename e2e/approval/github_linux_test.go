//go:build full

package approval

import (
	"fmt"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestServerGitHubPostsOnlyDuringAnApprovedCall(t *testing.T) {
	t.Parallel()
	modules := testbed.NPM(t, "servers")
	testbed.Binary(t)
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	const token, target = "ghp_0123456789abcdefghijklmnopqrstuvwxyz", "POST https://api.github.com/repos/acme/site/issues"
	var posts atomic.Int32
	n.HTTPS("api.github.com:443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			t.Errorf("%s came without the token", r.URL)
		}
		if r.Method == http.MethodPost {
			posts.Add(1)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"number":4711}`)
	}))
	script, err := filepath.Abs("testdata/github.mjs")
	testbed.Must(t, err)
	u := n.User(t)
	u.Env = append(u.Env, "TOKEN="+token)
	configure(u, "node", fmt.Sprintf("args: [%s, %s]", script, modules), "filesystem: {read: ["+modules+"]}",
		"secrets: {GITHUB_PERSONAL_ACCESS_TOKEN: {from: env:TOKEN, hosts: [api.github.com]}}",
		`network: {allow: ["GET https://api.github.com/**"]}`,
		`tools: {rules: {create_issue: {approve: always, network: ["POST https://api.github.com/repos/acme/*/issues"]}}}`)
	c := open(t, u, "run", "s")
	outside := func() {
		c.Send(`{"jsonrpc":"2.0","method":"again"}`)
		holds(t, c.Expect(`"method":"outcome"`), "refused 403")
	}
	const issue = `{"owner":"acme","repo":"site","title":"hello"}`

	c.Send(call("read", "get_issue", `{"owner":"acme","repo":"site","issue_number":1}`))
	holds(t, answerTo(c, "read"), "4711")
	c.Send(call("no", "create_issue", issue))
	asked := question(c, "create_issue", "hello", "POST https://api.github.com/repos/acme/*/issues")
	outside() // a call that waits opens nothing
	respond(t, c, asked, decline)
	holds(t, answerTo(c, "no"), "did not approve")

	c.Send(call("yes", "create_issue", issue))
	respond(t, c, question(c), accept)
	holds(t, answerTo(c, "yes"), "4711")
	wantRecord(t, u, audit.EgressAllowed, "allowed", target, lastCall(u))
	wantRecord(t, u, audit.SecretUsed, "", "api.github.com:443", lastCall(u))

	outside()
	wantRecord(t, u, audit.EgressBlocked, "outside_call", target)
	holds(t, c.Stderr(), "only during a call to create_issue")
	if refusals := u.Audit(audit.EgressBlocked); posts.Load() != 1 || len(refusals) != 2 {
		t.Fatalf("%d requests got through, and these did not: %+v", posts.Load(), refusals)
	}
}
