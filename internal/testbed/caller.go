package testbed

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// Unruly builds the quick server that misbehaves on request.
func Unruly(t testing.TB) string { return Build(t, "./internal/testbed/servers/unruly") }

// Caller is a small HTTP client of either era, for putting load on an endpoint.
type Caller struct {
	url, token string
	client     *http.Client
	session    string // empty for a modern client
}

// NewCaller has its own connections. A legacy one opens a session. The token may be empty.
func NewCaller(t testing.TB, url, token string, legacy bool) *Caller {
	t.Helper()
	c := &Caller{url: url, token: token, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}}
	t.Cleanup(c.Close)
	if legacy {
		for _, message := range []string{Initialize, Initialized} {
			response, err := c.send(http.MethodPost, message, http.Header{})
			Must(t, err)
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			if c.session = cmp.Or(c.session, response.Header.Get("Mcp-Session-Id")); c.session == "" {
				t.Fatalf("no session was opened: %s", body)
			}
		}
	}
	return c
}

func (c *Caller) send(method, body string, header http.Header) (*http.Response, error) {
	r, err := http.NewRequest(method, c.url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
	if c.session != "" {
		header.Set("Mcp-Session-Id", c.session)
	}
	return c.client.Do(r)
}

// Start sends a call, and leaves its response unread.
func (c *Caller) Start(id int, tool, arguments string) (*http.Response, error) {
	header, meta := http.Header{}, ""
	if c.session == "" {
		header = http.Header{"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {tool}}
		meta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	}
	return c.send(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s%s}}`, id, tool, arguments, meta), header)
}

// Answer is a response to a call.
type Answer struct {
	ID     json.RawMessage
	Result *struct {
		IsError bool
		Content []struct{ Text string }
	}
	Error *struct {
		Message string
		Data    struct{ Code string }
	}
}

// Text is the start of a successful result, and empty for any other answer.
func (a Answer) Text() string {
	if a.Result == nil || a.Result.IsError || len(a.Result.Content) == 0 {
		return ""
	}
	return a.Result.Content[0].Text
}

// Call fails unless exactly one response comes, and that with the call's id.
func (c *Caller) Call(id int, tool, arguments string) (Answer, error) {
	response, err := c.Start(id, tool, arguments)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	var answers []Answer
	for line := range bytes.Lines(body) {
		var a Answer
		if json.Unmarshal(bytes.TrimPrefix(line, []byte("data:")), &a) == nil && (a.Result != nil || a.Error != nil) {
			answers = append(answers, a)
		}
	}
	if err != nil || len(answers) != 1 || string(answers[0].ID) != fmt.Sprint(id) {
		return Answer{}, fmt.Errorf("call %d of %s got the status %d and %d answers (%v): %.500s", id, tool, response.StatusCode, len(answers), err, body) //nolint:errorlint // it may be nil
	}
	return answers[0], nil
}

// Close ends the session, if there is one, and hangs up.
func (c *Caller) Close() {
	if c.session != "" {
		if response, err := c.send(http.MethodDelete, "", http.Header{}); err == nil {
			response.Body.Close()
		}
	}
	c.client.CloseIdleConnections()
}
