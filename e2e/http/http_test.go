package http_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const token = "a-token-of-the-client"

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

func dial(t *testing.T, url, version string, through bearer, options *mcp.ClientOptions) (*mcp.ClientSession, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: through}}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err == nil {
		t.Cleanup(func() { session.Close() })
	}
	return session, err
}

func connect(t *testing.T, url, version string, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	session, err := dial(t, url, version, bearer{token, http.DefaultTransport}, options)
	testbed.Must(t, err)
	return session
}

func call(t *testing.T, session *mcp.ClientSession, tool string, arguments map[string]any) string {
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		t.Errorf("%s: %v", tool, err)
		return ""
	}
	return result.Content[0].(*mcp.TextContent).Text
}

// withRemote gives a user the server "far", whose one tool tells the headers that it got.
func withRemote(t *testing.T) *testbed.User {
	server := mcp.NewServer(&mcp.Implementation{Name: "far", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "headers"}, func(_ context.Context, r *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(r.Extra.Header)}}}, nil, nil
	})
	far := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(far.Close)
	u := testbed.NewUser(t)
	u.Config("version: 1\nservers:\n  far:\n    url: " + far.URL + "\n")
	return u
}

func TestTheClientsTokenStopsAtTheGateway(t *testing.T) {
	u := withRemote(t)
	u.Env = append(u.Env, "BULKHEAD_TOKEN="+token+"\n")
	e := u.ServeHTTP("serve", "--http", "0")
	for _, version := range []string{wire.LatestLegacy, wire.LatestModern} {
		if _, err := dial(t, e.URL, version, bearer{"wrong", http.DefaultTransport}, nil); err == nil {
			t.Errorf("%s: a wrong token was accepted", version)
		}
		if got := call(t, connect(t, e.URL, version, nil), "far__headers", nil); !strings.Contains(got, "Content-Type") || strings.Contains(got, "Authorization") {
			t.Errorf("%s: the server got %s", version, got)
		}
	}
	if !strings.HasPrefix(e.URL, "http://127.0.0.1:") || strings.Contains(e.Stderr(), token) {
		t.Errorf("Bulkhead said %s", e.Stderr())
	}
}

func TestAGeneratedTokenIsPrivateAndLasts(t *testing.T) {
	u := withRemote(t)
	first := u.ServeHTTP("run", "far", "--http", "localhost:0")
	path := regexp.MustCompile(`token is in (.+)`).FindStringSubmatch(first.Stderr())[1]
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	generated := strings.TrimSpace(string(data))
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode() != 0o600 || strings.Contains(first.Stderr(), generated) {
		t.Errorf("the file has mode %v, and Bulkhead said %s", info.Mode(), first.Stderr())
	}
	address := strings.TrimSuffix(strings.TrimPrefix(first.URL, "http://"), "/mcp")
	u.Run("run", "far", "--http", address).Want(t, 1, "choose another address")
	testbed.Must(t, first.Cmd.Process.Kill())
	_ = first.Cmd.Wait()
	_, err = dial(t, u.ServeHTTP("run", "far", "--http", address).URL, wire.LatestModern, bearer{generated, http.DefaultTransport}, nil)
	testbed.Must(t, err)
}

func TestTLS(t *testing.T) {
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	testbed.Must(t, err)
	u := withRemote(t)
	save := func(name, kind string, der []byte) string {
		return testbed.WriteFile(t, filepath.Join(u.Home, name), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	e := u.ServeHTTP("run", "far", "--http", "0", "--no-auth", "--tls-cert", save("cert", "CERTIFICATE", lender.Certificate().Raw), "--tls-key", save("key", "PRIVATE KEY", key))
	session, err := dial(t, e.URL, wire.LatestLegacy, bearer{"", lender.Client().Transport}, nil)
	testbed.Must(t, err)
	if got := call(t, session, "headers", nil); got == "" || !strings.HasPrefix(e.URL, "https://") {
		t.Errorf("%s gave %q", e.URL, got)
	}
}

func TestFlagsThatAreRefused(t *testing.T) {
	u := withRemote(t)
	u.Run("serve", "--no-auth").Want(t, 2, "--no-auth needs --http")
	u.Run("serve", "--http", "").Want(t, 2, "not an address")
	u.Run("serve", "--http", "0.0.0.0:0", "--no-auth").Want(t, 2, "loopback only")
	u.Env = append(u.Env, "BULKHEAD_TOKEN=")
	u.Run("serve", "--http", "0").Want(t, 2, "BULKHEAD_TOKEN")
}

func TestClientsAtOnceSeeOnlyTheirOwn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs the native sandbox")
	}
	server := filepath.Join(testbed.NPM(t, "core"), "@modelcontextprotocol", "server-everything", "dist", "index.js")
	e := testbed.NewUser(t).ServeHTTP("run", "--http", "0", "--no-auth", "--", "node", server)
	var wg sync.WaitGroup
	var reports []chan float64
	for i, version := range []string{wire.LatestLegacy, "2025-03-26", wire.LatestModern, wire.LatestModern} {
		totals := make(chan float64, 100)
		session := connect(t, e.URL, version, &mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { totals <- r.Params.Total },
		})
		wg.Go(func() {
			for n := range 20 {
				text := fmt.Sprintf("client %d\nline %d", i, n)
				if got := call(t, session, "echo", map[string]any{"message": text}); got != "Echo: "+text {
					t.Errorf("sent %q, got %q", text, got)
				}
			}
			params := &mcp.CallToolParams{Name: "trigger-long-running-operation", Arguments: map[string]any{"duration": 0.2, "steps": i + 2}}
			params.SetProgressToken("the same")
			if _, err := session.CallTool(t.Context(), params); err != nil {
				t.Errorf("client %d: %v", i, err)
			}
		})
		reports = append(reports, totals)
	}
	wg.Wait()
	for i, totals := range reports {
		testbed.Eventually(t, "progress is reported", func() bool { return len(totals) > 0 })
		for len(totals) > 0 {
			if total := <-totals; total != float64(i+2) {
				t.Errorf("client %d got the progress of a call with %v steps", i, total)
			}
		}
	}
}

func TestNoRuleLeadsASandboxToTheEndpoint(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs the native sandbox")
	}
	u := withRemote(t)
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	fetch := func(url string) testbed.Result {
		address, _, _ := strings.Cut(strings.TrimPrefix(url, "http://"), "/")
		return u.Run("exec", "--allow", address, "--", "node", "-e", "fetch(process.argv[1]).then(r => console.log('status', r.status))", url)
	}
	fetch(other.URL).Want(t, 0, "status 404")
	fetch(u.ServeHTTP("serve", "--http", "0", "--no-auth").URL).Want(t, 1, "Bulkhead itself listens there")
}

func TestMalformedToolCallIsOnRecord(t *testing.T) {
	t.Parallel()
	u := withRemote(t)
	e := u.ServeHTTP("serve", "--http", "0", "--no-auth")
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
	for i, c := range []struct{ id, params, reason string }{
		{`"id":1,`, `"name":"a","name":"b"`, "duplicate key"},
		{`"id":1,`, `"name":"a",` + meta, "headers don't match"},
		{``, `"name":"a",` + meta, "needs an id"},
	} {
		for _, method := range []string{"tools/call", "prompts/get"} {
			resp, err := http.Post(e.URL, "application/json", strings.NewReader(`{"jsonrpc":"2.0",`+c.id+`"method":"`+method+`","params":{`+c.params+`}}`))
			testbed.Must(t, err)
			if resp.Body.Close(); resp.StatusCode != http.StatusBadRequest && (c.id != "" || method == "tools/call") {
				t.Fatal(resp.Status)
			}
		}
		if blocked := u.Audit(audit.ToolBlocked); len(blocked) != i+1 || !strings.Contains(blocked[i].Reason, c.reason) {
			t.Fatalf("on record: %+v", blocked)
		}
	}
}
