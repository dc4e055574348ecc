package remote_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func oldSSE(s *mcp.Server) http.Handler {
	return mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return s }, nil)
}

func TestEveryTransportUnderBothEras(t *testing.T) {
	for name, c := range map[string]struct {
		handler func(*mcp.Server) http.Handler
		key     string
	}{
		"modern":    {modern, ""},
		"legacy":    {legacy, ""},
		"json":      {func(s *mcp.Server) http.Handler { return streamable(s, mcp.StreamableHTTPOptions{JSONResponse: true}) }, "transport: http"},
		"sse found": {oldSSE, ""},
		"sse named": {oldSSE, "transport: sse"},
	} {
		for _, version := range []string{wire.LatestLegacy, wire.LatestModern} {
			t.Run(name+"/"+version, func(t *testing.T) {
				t.Parallel()
				server, started, cancelled := newServer(), make(chan struct{}), make(chan struct{})
				mcp.AddTool(server, &mcp.Tool{Name: "wait"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
					close(started)
					select {
					case <-ctx.Done():
						close(cancelled)
					case <-t.Context().Done():
					}
					return say(""), nil, nil
				})
				session := connect(t, configure(testbed.NewUser(t), serve(t, c.handler(server)).URL+"/mcp", c.key), version, nil)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				go func() { _, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "wait"}) }()
				await(t, started)
				call(t, session, "echo", echoed)
				cancel()
				await(t, cancelled)
			})
		}
	}
}

func await(t *testing.T, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(30 * time.Second):
		t.Fatal("gave up waiting")
	}
}

func TestASessionCarriesTheServersOwnMessages(t *testing.T) {
	server, changed := newServer(), make(chan struct{}, 2000)
	mcp.AddTool(server, &mcp.Tool{Name: "ask"}, func(ctx context.Context, r *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		answer, err := r.Session.Elicit(ctx, &mcp.ElicitParams{Message: "well?"})
		if err != nil {
			return nil, nil, err
		}
		return say(answer.Action), nil, nil
	})
	far := serve(t, legacy(server))
	session := connect(t, configure(testbed.NewUser(t), far.URL), wire.LatestLegacy, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
	})
	call(t, session, "ask", "decline")
	// A change is lost until the GET stream is open.
	testbed.Eventually(t, "a change is passed on", func() bool {
		mcp.AddTool(server, &mcp.Tool{Name: "new"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
			return nil, nil, nil
		})
		return len(changed) > 0
	})
	session.Close()
	if !far.saw("DELETE") {
		t.Error("the session was not ended")
	}
}

func TestAnExpiredSessionIsRenewed(t *testing.T) {
	var handler atomic.Value
	handler.Store(legacy(newServer()))
	far := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.Handler).ServeHTTP(w, r) }))
	session := connect(t, configure(testbed.NewUser(t), far.URL), wire.LatestLegacy, nil)
	call(t, session, "echo", echoed)
	handler.Store(legacy(newServer()))
	call(t, session, "echo", echoed)
}

func TestAStreamThatTheServerClosesIsResumed(t *testing.T) {
	server := newServer()
	var far *site
	mcp.AddTool(server, &mcp.Tool{Name: "later"}, func(_ context.Context, r *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		r.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: 10 * time.Millisecond})
		testbed.Eventually(t, "the stream is resumed", func() bool { return far.saw("Last-Event-Id") })
		return say("done"), nil, nil
	})
	far = serve(t, streamable(server, mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}))
	call(t, connect(t, configure(testbed.NewUser(t), far.URL), wire.LatestLegacy, nil), "later", "done")
}

func TestABadAnswerFailsOneCallAlone(t *testing.T) {
	inner := legacy(newServer())
	var bad atomic.Pointer[[3]string]
	far := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || bad.Load() == nil {
			inner.ServeHTTP(w, r)
			return
		}
		answer := bad.Swap(nil)
		w.Header().Set("Content-Type", answer[1])
		status, _ := strconv.Atoi(answer[0])
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer[2])
	}))
	session := connect(t, configure(testbed.NewUser(t), far.URL), wire.LatestLegacy, nil)
	for want, answer := range map[string][3]string{
		"502 Bad Gateway: try later": {"502", "text/plain", "try later"},
		"no session_name":            {"400", "application/json", `{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"no session_name"}}`},
		"not MCP":                    {"200", "text/html", "<html>"},
		"without a response":         {"200", "text/event-stream", "data: {\"jsonrpc\n\n"},
		"larger than 64 MiB":         {"200", "text/event-stream", "data: " + strings.Repeat("x", wire.MaxSize+1)},
	} {
		call(t, session, "echo", echoed)
		bad.Store(&answer)
		_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo"})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if failure, _ := errors.AsType[*jsonrpc.Error](err); want == "not MCP" && (failure == nil || !strings.Contains(string(failure.Data), `"remedy":"check the server's url"`)) {
			t.Errorf("%#v has no remedy in its data", failure)
		}
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	u := testbed.NewUser(t)
	echo(configure(u, serve(t, http.NotFoundHandler()).URL+"/path-token")).Want(t, 1, "404", "check the server's url")
	hangsUp := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	if r := echo(configure(u, hangsUp.URL+"/path-token")).Want(t, 1, "can't reach "+hangsUp.address()); strings.Contains(r.Stdout+r.Stderr, "path-token") {
		t.Errorf("the URL is shown: %v", r)
	}
}

func TestALoginIsAskedForAfterARefusedInitialize(t *testing.T) {
	far := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "" {
			modern(newServer()).ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	echo(configure(testbed.NewUser(t), far.URL)).Want(t, 1, "bulkhead login far")
}
