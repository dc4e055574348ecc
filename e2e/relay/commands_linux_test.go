package relay

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func script(t *testing.T, server string) string {
	return filepath.Join(testbed.NPM(t, "core"), "@modelcontextprotocol", server, "dist", "index.js")
}

func TestToolsAndCallInBothEras(t *testing.T) {
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era, func(t *testing.T) {
			t.Parallel()
			u := testbed.NewUser(t)
			run := func(args ...string) testbed.Result { return u.Run(append(args, "--", testbed.Sample(t), era)...) }
			run("tools").Want(t, 0, "ask(text?)", "touch(text?)")
			var list struct{ Tools []struct{ Name string } }
			if err := json.Unmarshal([]byte(run("tools", "--json").Want(t, 0).Stdout), &list); err != nil || len(list.Tools) != 11 {
				t.Fatalf("not all pages: %+v, %v", list, err)
			}
			if out := run("call", "echo", `{"text":"a\u001b[2J"}`).Want(t, 0).Stdout; out != ` echo a\x1b[2J`+"\n" {
				t.Fatalf("printed %q", out)
			}
			run("call", "--json", "echo", "{\n}").Want(t, 0, `"content":[{"type":"text"`)
			u.RunWithInput("\ufeff{\"text\":\"piped\"}\r\n", "call", "echo", "-", "--", testbed.Sample(t), era).Want(t, 0, "piped")
			run("call", "dial", `{"text":"nonsense"}`).Want(t, 1, "missing port")
			run("call", "--json", "absent", "{}").Want(t, 1, `{"error":{"code":-32602`, "unknown tool")
			run("call", "crash", "{}").Want(t, 1, "exit status 3", "going down")
			run("call", "hang", "{}", "--timeout", "200ms").Want(t, 124, "timed out")
		})
	}
}

func TestCallRefusesBadUsage(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Run("call", "echo", "--", "true").Want(t, 2, "needs a tool and its arguments")
	u.Run("call", "echo", "{}").Want(t, 2, "no server")
	u.Run("call", "echo", "[]", "--", "true").Want(t, 2, "not a JSON object")
	u.Run("call", "echo", `{"a":1,"a":2}`, "--", "true").Want(t, 2, "duplicate")
	u.Run("call", "echo", "{path:.}", "--", "true").Want(t, 2, "not valid JSON")
	u.Run("tools", "--", "no-such-program").Want(t, 127)
}

func TestSDKClientUsesRealServers(t *testing.T) {
	for _, version := range []string{"2024-11-05", "2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			u := testbed.NewUser(t)
			note := testbed.WriteFile(t, filepath.Join(u.Dir, "note.txt"), "a note")
			call := func(tool string, arguments map[string]any, args ...string) string {
				client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
				s, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: u.Command(args...)}, &mcp.ClientSessionOptions{ProtocolVersion: version})
				testbed.Must(t, err)
				defer s.Close()
				if got := s.InitializeResult().ProtocolVersion; got != version {
					t.Fatalf("negotiated %s", got)
				}
				result, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
				testbed.Must(t, err)
				return result.Content[0].(*mcp.TextContent).Text
			}
			if text := call("read_text_file", map[string]any{"path": note}, "run", "--read", ".", "--", "node", script(t, "server-filesystem"), "."); text != "a note" {
				t.Fatal(text)
			}
			if text := call("echo", map[string]any{"message": "hi"}, "run", "--", "node", script(t, "server-everything")); !strings.Contains(text, "hi") {
				t.Fatal(text)
			}
		})
	}
}
