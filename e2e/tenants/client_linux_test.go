package tenants

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// visitor is whoever holds a token.
type visitor struct {
	t          *testing.T
	url, token string
}

func newToken(t *testing.T, u *testbed.User) (token, hash string) {
	var made struct{ Token, Hash string }
	testbed.Must(t, json.Unmarshal([]byte(u.Run("token", "--json").Want(t, 0).Stdout), &made))
	return made.Token, made.Hash
}

func (v visitor) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if v.token != "" {
		r.Header.Set("Authorization", "Bearer "+v.token)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func (v visitor) connect(version string) *mcp.ClientSession {
	v.t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(v.t.Context(), &mcp.StreamableClientTransport{Endpoint: v.url, HTTPClient: &http.Client{Transport: v}}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	testbed.Must(v.t, err)
	v.t.Cleanup(func() { session.Close() })
	return session
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// send takes headers in pairs.
func (v visitor) send(method, body string, headers ...string) reply {
	r, _ := http.NewRequestWithContext(v.t.Context(), method, v.url, strings.NewReader(body))
	for headers = append(headers, "Content-Type", "application/json"); len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	response, err := v.RoundTrip(r)
	if err != nil {
		return reply{t: v.t, body: err.Error()}
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return reply{v.t, response.StatusCode, response.Header, string(data)}
}

const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`

// call is a modern client's. More holds further params, each with a comma after it.
func (v visitor) call(tool, more string) reply {
	return v.send("POST", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+`",`+more+meta+`}}`,
		"MCP-Protocol-Version", wire.LatestModern, "Mcp-Method", "tools/call", "Mcp-Name", tool)
}

func (v visitor) list() reply {
	return v.send("POST", `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{`+meta+`}}`, "MCP-Protocol-Version", wire.LatestModern, "Mcp-Method", "tools/list")
}

// open starts a legacy session, and returns its header.
func (v visitor) open() []string {
	session := []string{"Mcp-Session-Id", v.send("POST", testbed.Initialize).want(200).header.Get("Mcp-Session-Id")}
	v.send("POST", testbed.Initialized, session...).want(202)
	return session
}

func (r reply) want(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("got %d, want %d: %s", r.status, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Fatalf("%q is not in %s", text, r.body)
		}
	}
	return r
}

func (r reply) lacks(text string) {
	r.t.Helper()
	if strings.Contains(r.body, text) {
		r.t.Errorf("%q is in %s", text, r.body)
	}
}

// result is a member of the response's result.
func (r reply) result(key string) string {
	r.t.Helper()
	m, err := wire.Parse([]byte(r.body))
	testbed.Must(r.t, err)
	value := m.Get("result", key)
	if value == nil {
		r.t.Fatalf("no %s in %s", key, r.body)
	}
	return string(value)
}

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
