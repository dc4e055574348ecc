package tenants

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// pair is an endpoint with the tenants ada and bob.
type pair struct {
	*testbed.User
	*testbed.Endpoint
	ada, bob visitor
	config   string
}

// servePair gives both the profile "all". Quota is ada's.
func servePair(t *testing.T, u *testbed.User, servers, names, quota string) pair {
	adaToken, adaHash := newToken(t, u)
	bobToken, bobHash := newToken(t, u)
	p := pair{User: u, config: fmt.Sprintf(`version: 1
servers:
%s
profiles: {all: [%s], none: []}
tenants:
  ada: {profile: all, tokens: {main: %q}, quota: {%s}}
  bob: {profile: all, tokens: {main: %q}}
`, servers, names, adaHash, quota, bobHash)}
	u.Config(p.config)
	p.Endpoint = u.ServeHTTP("serve", "--http", "0")
	p.ada, p.bob = visitor{t, p.URL, adaToken}, visitor{t, p.URL, bobToken}
	return p
}

func sample(t *testing.T) string {
	return fmt.Sprintf("  s: {command: %q, args: [legacy]}", testbed.Sample(t))
}

func TestOnlyATenantsTokenGetsIn(t *testing.T) {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "BULKHEAD_TOKEN=the-operators-own-token")
	p := servePair(t, u, sample(t), "s", "")
	for _, version := range []string{wire.LatestLegacy, wire.LatestModern} {
		_, err := p.ada.connect(version).CallTool(t.Context(), &mcp.CallToolParams{Name: "s__echo"})
		testbed.Must(t, err)
	}
	_, hash, _ := strings.Cut(p.config, "sha256:")
	for _, token := range []string{"", "wrong", "the-operators-own-token", hash[:64], "sha256:" + hash[:64]} {
		visitor{t, p.URL, token}.list().want(401)
	}
	for _, flag := range []string{"--no-auth", "--manage"} {
		u.Run("serve", "--http", "0", flag).Want(t, 2, flag+" can't go with the tenants")
	}
	u.Config(strings.Replace(p.config, "sha256:"+hash[:64], p.ada.token, 1))
	if r := u.Run("serve", "--http", "0").Want(t, 2, "never the token"); strings.Contains(r.Stderr, p.ada.token) {
		t.Errorf("the token was shown: %s", r.Stderr)
	}
}

func TestTenantsShareNoProcessSessionOrRequestState(t *testing.T) {
	servers := sample(t) + fmt.Sprintf("\n  g: {command: %q, args: [modern], tools: {rules: {echo: {approve: always}}}}", testbed.Sample(t))
	p := servePair(t, testbed.NewUser(t), servers, "s, g", "")
	process := func(v visitor) string { return v.call("s__process", "").want(200).result("content") }
	if first := process(p.ada); first != process(p.ada) || first == process(p.bob) {
		t.Error("each tenant should keep one process of its own")
	}

	session := p.ada.open()
	p.bob.send("POST", ping, session...).want(404)
	p.bob.send("GET", "", session...).want(404)
	p.bob.send("DELETE", "", session...).want(404)
	p.ada.send("POST", ping, session...).want(200)

	// One is the bridge's state for a server's question, and the other an approval.
	for tool, done := range map[string]string{"s__ask": `2"`, "g__echo": " echo "} {
		asked := p.ada.call(tool, "").want(200, "input_required")
		retry := `"requestState":` + asked.result("requestState") + `,"inputResponses":{`
		for key := range wire.Value(asked.result("inputRequests")).Members() {
			retry += fmt.Sprintf(`%q:{"action":"accept","content":{%s}}},`, key, map[string]string{"s__ask": `"answer":"a"`, "g__echo": `"approve":true`}[tool])
		}
		p.bob.call(tool, retry).lacks(done)
		p.ada.call(tool, retry).want(200, done)
	}

	for _, e := range p.Audit() {
		if e.Tenant != "ada" && e.Tenant != "bob" {
			t.Errorf("no tenant in %+v", e)
		}
	}
	if out := p.Run("audit", "--tenant", "bob").Want(t, 0, "bob/s").Stdout; strings.Contains(out, "ada") {
		t.Error(out)
	}
	p.Run("audit", "verify").Want(t, 0)
	testbed.Eventually(t, "status names the tenants", func() bool { return strings.Contains(p.Run("status").Stdout, "bob/s") })
}

func TestTenantsHaveTheirOwnHomesFoldersAndSecrets(t *testing.T) {
	u := testbed.NewUser(t)
	// Each server leaves a mark, and says what marks it can find.
	script := `echo "$TOKEN" >"$HOME/mark"; echo "$TOKEN" >"$1/mark"
		LABEL="$(cat "$HOME/mark" "$HOME"/../../../*/homes/*/mark "$1"/../*/mark "$2"/tenants/*/homes/*/mark "$2"/secrets/* 2>/dev/null | sort -u | xargs)" exec "$0" legacy`
	for tenant, value := range map[string]string{"ada": "of-ada", "bob": "of-bob"} {
		u.RunWithInput(value, "secret", "set", "api", "--tenant", tenant).Want(t, 0)
	}
	u.RunWithInput("of-the-operator", "secret", "set", "api").Want(t, 0)
	p := servePair(t, u, fmt.Sprintf(`  s:
    command: /bin/sh
    args: [-c, %q, %q, %[3]q, %q]
    filesystem: {read: [%[2]q], write: [%[3]q]}
    secrets: {TOKEN: {from: "keyring:api", expose: true}}`, script, testbed.Sample(t), filepath.Join(u.Dir, "${tenant}"), filepath.Join(u.Bulkhead, "state")), "s", "")
	p.ada.call("s__echo", "").want(200, `"of-ada echo`)
	p.bob.call("s__echo", "").want(200, `"of-bob echo`)
	if _, err := os.Stat(filepath.Join(u.Dir, "ada", "mark")); err != nil || strings.Contains(p.Stderr(), "in common") {
		t.Error(err, p.Stderr())
	}

	u.Run("secret", "rm", "api", "--tenant", "bob").Want(t, 0)
	p.bob.send("POST", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__echo"}}`, p.bob.open()...).want(200, "secret set api --tenant bob")
	u.Run("secret", "list", "--tenant", "../..").Want(t, 2, "not a tenant's name")
}

func TestWhatTenantsHaveInCommonIsSaid(t *testing.T) {
	u := testbed.NewUser(t)
	p := servePair(t, u, fmt.Sprintf("  s: {command: /bin/true, filesystem: {write: [%q]}, secrets: {KEY: {hosts: [api.example.com]}}}", u.Dir), "s", "")
	if said := p.Stderr(); !strings.Contains(said, "s writes "+u.Dir) || !strings.Contains(said, "s uses the secret KEY") {
		t.Error(said)
	}
}

func TestAWaitingCallIsItsTenants(t *testing.T) {
	p := servePair(t, testbed.NewUser(t), fmt.Sprintf("  s: {command: %q, args: [legacy], tools: {rules: {echo: {approve: always}}}}", testbed.Sample(t)), "s", "")
	session, done := p.ada.open(), make(chan reply)
	go func() {
		done <- p.ada.send("POST", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__echo","arguments":{"text":"hi"}}}`, session...)
	}()
	testbed.Eventually(t, "the call waits", func() bool { return strings.Contains(p.Run("approve", "--list").Stdout, "tenant ada, s:") })
	p.Run("approve", "--yes", "--tenant", "bob").Want(t, 0, "nothing awaits")
	p.Run("approve", "--yes", "--tenant", "ada").Want(t, 0, "approved")
	(<-done).want(200, "echo hi")
}

func TestAQuotaHoldsOneTenantAlone(t *testing.T) {
	for quota, exceed := range map[string]func(visitor) reply{
		"calls: 1/h":  func(v visitor) reply { v.call("s__echo", "").want(200); return v.call("s__echo", "") },
		"sessions: 1": func(v visitor) reply { v.open(); return v.send("POST", testbed.Initialize) },
		"sandboxes: 1": func(v visitor) reply {
			v.call("s__echo", "").want(200)
			return v.send("POST", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__echo"}}`, v.open()...)
		},
		"requests: 1": func(v visitor) reply {
			session := v.open()
			r, _ := http.NewRequestWithContext(v.t.Context(), "GET", v.url, nil)
			r.Header.Set(session[0], session[1])
			stream, err := v.RoundTrip(r)
			testbed.Must(v.t, err)
			defer stream.Body.Close()
			return v.send("POST", ping, session...)
		},
	} {
		limit, _, _ := strings.Cut(quota, ":")
		t.Run(limit, func(t *testing.T) {
			p := servePair(t, testbed.NewUser(t), sample(t), "s", quota)
			if r := exceed(p.ada); !strings.Contains(r.body, "quota."+limit) {
				t.Errorf("got %d %s", r.status, r.body)
			}
			exceed(p.bob).want(200).lacks("quota")
			if hits := p.Audit(audit.LimitHit); len(hits) == 0 || hits[0].Tenant != "ada" || hits[0].Target != "quota."+limit {
				t.Errorf("got %+v", hits)
			}
		})
	}
}

func TestAnEditRevokesOneTenant(t *testing.T) {
	p := servePair(t, testbed.NewUser(t), sample(t), "s", "")
	ada, bob := p.ada.open(), p.bob.open()
	p.ada.call("s__echo", "").want(200)
	token, hash := newToken(t, p.User)
	_, old, _ := strings.Cut(p.config, "sha256:")
	p.Config(strings.Replace(p.config, "sha256:"+old[:64], hash, 1))
	testbed.Eventually(t, "the old token is refused", func() bool { return p.ada.list().status == 401 })
	renewed := visitor{t, p.URL, token}
	renewed.send("POST", ping, ada...).want(404)
	renewed.call("s__echo", "").want(200)
	p.bob.send("POST", ping, bob...).want(200)
}

func TestSIGTERMLetsRunningCallsFinish(t *testing.T) {
	started, finish := make(chan struct{}), make(chan struct{})
	far := httptest.NewServer(slowServer(started, finish))
	t.Cleanup(far.Close)
	p := servePair(t, testbed.NewUser(t), "  far: {url: "+far.URL+"}", "far", "")
	probe := func(path string) int {
		return visitor{t, strings.TrimSuffix(p.URL, "/mcp") + path, ""}.send("GET", "").status
	}
	done := make(chan reply)
	go func() { done <- p.ada.call("far__slow", "") }()
	<-started
	if probe("/readyz") != 200 {
		t.Error("not ready")
	}
	testbed.Must(t, p.Cmd.Process.Signal(syscall.SIGTERM))
	testbed.Eventually(t, "it is not ready", func() bool { return probe("/readyz") == 503 })
	p.bob.list().want(503, "stopping")
	if probe("/healthz") != 200 {
		t.Error("not alive")
	}
	close(finish)
	(<-done).want(200, "finished")
	testbed.Must(t, p.Cmd.Wait())
}

func slowServer(started chan<- struct{}, finish <-chan struct{}) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "far", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "slow"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		close(started)
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "finished"}}}, nil, ctx.Err()
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

func TestATenantsServerPublishesNoPort(t *testing.T) {
	t.Parallel()
	p := servePair(t, testbed.NewUser(t), sample(t)+fmt.Sprintf("\n  p: {command: %q, args: [legacy], publish: [38080]}", testbed.Sample(t)), "s, p", "")
	p.ada.call("s__echo", "").want(200, "echo")
	p.ada.call("p__echo", "").want(200, "can't publish a port")
}
