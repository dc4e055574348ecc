package remote_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

type echoArgs struct {
	Text string `json:"text"`
}

func say(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}

func newServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, nil)
	schema := map[string]any{"type": "object", "properties": map[string]any{"text": map[string]any{"type": "string", "x-mcp-header": "Text"}}}
	mcp.AddTool(s, &mcp.Tool{Name: "echo", InputSchema: schema}, func(_ context.Context, _ *mcp.CallToolRequest, in echoArgs) (*mcp.CallToolResult, any, error) {
		return say("echo: " + in.Text), nil, nil
	})
	mcp.AddTool(s, &mcp.Tool{Name: "headers"}, func(_ context.Context, r *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		return say(fmt.Sprint(r.Extra.Header)), nil, nil
	})
	return s
}

func streamable(s *mcp.Server, options mcp.StreamableHTTPOptions) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, &options)
}

// modern refuses the legacy era, which go-sdk would serve too.
func modern(s *mcp.Server) http.Handler {
	inner := streamable(s, mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "" {
			http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32020,"message":"Mcp-Method is missing"}}`, http.StatusBadRequest)
			return
		}
		inner.ServeHTTP(w, r)
	})
}

func legacy(s *mcp.Server) http.Handler { return streamable(s, mcp.StreamableHTTPOptions{}) }

// site is a server on loopback that keeps the requests that it gets.
type site struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
}

func unstarted(t *testing.T, h http.Handler) *site {
	s := &site{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Clone(context.Background()))
		s.mu.Unlock()
		h.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	return s
}

func serve(t *testing.T, h http.Handler) *site {
	s := unstarted(t, h)
	s.Start()
	return s
}

func (s *site) address() string { return s.Listener.Addr().String() }

// saw reports whether the method, URL or headers of any request held text.
func (s *site) saw(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.requests, func(r *http.Request) bool { return strings.Contains(fmt.Sprint(r.Method, r.URL, r.Header), text) })
}

// configure names one remote server, "far". Each of keys is a line of its entry.
func configure(u *testbed.User, url string, keys ...string) *testbed.User {
	u.Config("version: 1\nservers:\n  far:\n    " + strings.Join(append(keys, "url: "+url), "\n    ") + "\n")
	return u
}

func echo(u *testbed.User) testbed.Result { return u.Run("call", "echo", `{"text":"grüße"}`, "far") }

const echoed = "echo: grüße"

// connect runs Bulkhead under a real client of one protocol revision.
func connect(t *testing.T, u *testbed.User, version string, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: u.Command("run", "far")}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	testbed.Must(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

func call(t *testing.T, session *mcp.ClientSession, tool, want string) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: echoArgs{"grüße"}})
	testbed.Must(t, err)
	if got := result.Content[0].(*mcp.TextContent).Text; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}
