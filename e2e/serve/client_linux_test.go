package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

var versions = map[string]string{"legacy": "2025-11-25", "modern": "2026-07-28"}

// eachEra runs a test for each era, in parallel.
func eachEra(t *testing.T, role string, test func(t *testing.T, era string)) {
	for era := range versions {
		t.Run(era+"-"+role, func(t *testing.T) {
			t.Parallel()
			test(t, era)
		})
	}
}

// entry is a server in the config, which is labelled with its name.
func entry(name, command, argument string, more ...string) string {
	return fmt.Sprintf("  %s:\n    command: %s\n    args: [%s]\n    env: {LABEL: %[1]s}\n", name, command, argument) +
		strings.Repeat("    ", min(len(more), 1)) + strings.Join(more, "\n    ") + "\n"
}

func configure(u *testbed.User, entries ...string) {
	u.Config("version: 1\nservers:\n" + strings.Join(entries, ""))
}

// client is the official SDK's, with a record of what it was told.
type client struct {
	*mcp.ClientSession
	t   *testing.T
	era string

	mu    sync.Mutex
	heard []string
}

func stdio(cmd *exec.Cmd) mcp.Transport { return &mcp.CommandTransport{Command: cmd} }

func http(e *testbed.Endpoint) mcp.Transport { return &mcp.StreamableClientTransport{Endpoint: e.URL} }

func connect(t *testing.T, era string, transport mcp.Transport) *client {
	t.Helper()
	c := &client{t: t, era: era}
	var err error
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			c.hear("asked " + r.Params.Message)
			_, question, labelled := strings.Cut(r.Params.Message, `" asks: `)
			if !labelled {
				t.Errorf("no server's name on the question %q", r.Params.Message)
			}
			if strings.Contains(question, " ") { // a real server's form
				return &mcp.ElicitResult{Action: "decline"}, nil
			}
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "re " + question}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			c.hear(fmt.Sprintf("progress %v %s", r.Params.ProgressToken, r.Params.Message))
		},
		LoggingMessageHandler:  func(_ context.Context, r *mcp.LoggingMessageRequest) { c.hear(fmt.Sprint("log ", r.Params.Data)) }, //nolint:staticcheck // deprecated, and still carried
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { c.hear("tools changed") },
		ResourceUpdatedHandler: func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) { c.hear("updated " + r.Params.URI) },
	}).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: versions[era]})
	testbed.Must(t, err)
	t.Cleanup(func() { c.Close() })
	if got := c.InitializeResult().ProtocolVersion; got != versions[era] {
		t.Fatalf("negotiated %s", got)
	}
	return c
}

func (c *client) hear(event string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = append(c.heard, event)
}

func (c *client) events() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.heard)
}

// await waits for an event, and forgets it. Meanwhile it repeats provoke, if given.
func (c *client) await(event string, provoke ...func()) {
	c.t.Helper()
	testbed.Eventually(c.t, "the client hears "+event, func() bool {
		for _, do := range provoke {
			do()
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		i := slices.Index(c.heard, event)
		if i >= 0 {
			c.heard = slices.Delete(c.heard, i, i+1)
		}
		return i >= 0
	})
}

// try calls a tool, and returns the text of its result or of its error.
func (c *client) try(ctx context.Context, tool, text string) string {
	params := &mcp.CallToolParams{Name: tool, Arguments: map[string]any{"text": text}, Meta: mcp.Meta{"progressToken": "token"}}
	if c.era == "modern" {
		params.Meta["io.modelcontextprotocol/logLevel"] = "info"
	}
	result, err := c.CallTool(ctx, params)
	if err != nil {
		return "error: " + err.Error()
	}
	var texts []string
	for _, content := range result.Content {
		texts = append(texts, content.(*mcp.TextContent).Text)
	}
	return strings.Join(texts, "\n")
}

func (c *client) call(tool, text string) string { return c.try(c.t.Context(), tool, text) }

func (c *client) want(tool, text, want string) {
	c.t.Helper()
	if got := c.call(tool, text); !strings.Contains(got, want) {
		c.t.Fatalf("%s gave %q, want %q", tool, got, want)
	}
}

func (c *client) tools() []string {
	c.t.Helper()
	var names []string
	for tool, err := range c.Tools(c.t.Context(), nil) {
		testbed.Must(c.t, err)
		names = append(names, tool.Name)
	}
	return names
}

func (c *client) read(uri string) string {
	result, err := c.ReadResource(c.t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "error: " + err.Error()
	}
	return result.Contents[0].Text
}

func starts(u *testbed.User, server string) int {
	return len(slices.DeleteFunc(u.Audit(audit.Connect), func(e audit.Entry) bool { return e.Server != server }))
}

// awaitStatus waits until `status` shows the server in this state.
func awaitStatus(t *testing.T, u *testbed.User, name string, state status.State) (found status.Server) {
	t.Helper()
	testbed.Eventually(t, name+" is "+string(state), func() bool {
		var report struct{ Processes []status.Process }
		testbed.Must(t, json.Unmarshal([]byte(u.Run("status", "--json").Want(t, 0).Stdout), &report))
		for _, p := range report.Processes {
			for _, found = range p.Servers {
				if found.Name == name && found.State == state {
					return true
				}
			}
		}
		return false
	})
	return found
}
