package endpoint

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	token      = "the-token"
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}`
	meta       = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
)

// script is a gateway that echoes params, and leaves the method "hold" to the test.
type script struct {
	held  chan transport.Client
	ended chan transport.Kind
}

func (g *script) Serve(ctx context.Context, c transport.Client) error {
	defer func() { g.ended <- c.Kind() }()
	for {
		m, err := c.Receive()
		switch {
		case err != nil:
			return nil
		case m.Kind != wire.Request:
		case m.Method == "hold":
			if g.held <- c; c.Kind() == transport.Stateless {
				<-ctx.Done()
			}
		case m.Method == "quit":
			return errors.New("told to quit")
		case m.Get("params", "fail") != nil:
			_ = c.Send(wire.NewError(m.ID, m.Get("params", "fail").Int(), "no", nil), m.ID)
		case m.Method == "tools/list":
			_ = c.Send(wire.NewResult(m.ID, wire.Value(`{"tools":[{"name":"t","inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":"A"}}}}]}`)), m.ID)
		default:
			_ = c.Send(wire.NewResult(m.ID, m.Get("params")), m.ID)
		}
	}
}

type site struct {
	*script
	t   *testing.T
	url string
}

func start(t *testing.T, c Config) *site {
	c.Addr, c.MaxSessions, c.SessionIdle = "0", cmp.Or(c.MaxSessions, DefaultMaxSessions), cmp.Or(c.SessionIdle, DefaultSessionIdle)
	e, err := Listen(dirs.Dirs{}, c)
	testbed.Must(t, err)
	s := &site{&script{make(chan transport.Client, 100), make(chan transport.Kind, 100)}, t, e.URL()}
	done := make(chan error)
	go func() { done <- e.Serve(t.Context(), s.script, token, func(m string) { t.Error(m) }) }()
	t.Cleanup(func() { testbed.Must(t, <-done) })
	return s
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   io.ReadCloser
}

// send makes a good request, but for the headers given in pairs. An empty value removes one.
func (s *site) send(ctx context.Context, method, body string, headers ...string) reply {
	r, _ := http.NewRequestWithContext(ctx, method, s.url, strings.NewReader(body))
	headers = append([]string{"Authorization", "Bearer " + token, "Content-Type", header.JSON, "Accept", header.JSON + ", " + header.EventStream}, headers...)
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			r.Header.Del(headers[i])
		}
	}
	r.Host = r.Header.Get("Host")
	resp, err := http.DefaultClient.Do(r) //nolint:bodyclose // the test's context closes it
	if err != nil {
		return reply{t: s.t, body: io.NopCloser(strings.NewReader(err.Error()))}
	}
	return reply{s.t, resp.StatusCode, resp.Header, resp.Body}
}

func (s *site) post(body string, headers ...string) reply {
	return s.send(s.t.Context(), http.MethodPost, body, headers...)
}

func (s *site) postLater(body string, headers ...string) <-chan reply {
	replies := make(chan reply, 1)
	go func() { replies <- s.post(body, headers...) }()
	return replies
}

func (s *site) session() []string {
	return []string{header.Session, s.post(initialize).want(200).header.Get(header.Session)}
}

func (r reply) want(status int, texts ...string) reply {
	r.t.Helper()
	body, _ := io.ReadAll(r.body)
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %.300s", r.status, status, body)
	}
	for _, s := range texts {
		if !strings.Contains(string(body), s) {
			r.t.Fatalf("the body lacks %q: %.300s", s, body)
		}
	}
	return r
}

func TestAccess(t *testing.T) {
	s := start(t, Config{Hosts: []string{"MCP.example.com"}, Origins: []string{"https://app.example.com/"}})
	port := strings.TrimSuffix(s.url[strings.LastIndex(s.url, ":"):], "/mcp")
	for _, c := range []struct {
		status  int
		headers []string
	}{
		{200, []string{"Authorization", "bearer  " + token}},
		{401, []string{"Authorization", ""}},
		{401, []string{"Authorization", "Bearer"}},
		{401, []string{"Authorization", "Basic " + token}},
		{401, []string{"Authorization", "Bearer " + token + "x"}},
		{200, []string{"Host", "localhost" + port, "Origin", "http://127.0.0.1" + port}},
		{200, []string{"Host", "mcp.example.com"}},
		{403, []string{"Host", "evil.example.com" + port, "Origin", "http://evil.example.com" + port}},
		{403, []string{"Host", "localhost.example.com" + port}},
		{403, []string{"Host", "203.0.113.5" + port}},
		{200, []string{"Origin", "https://app.example.com"}},
		{403, []string{"Origin", "http://app.example.com"}},
		{403, []string{"Origin", "http://localhost:1"}},
		{403, []string{"Origin", "null"}},
		{200, []string{"Content-Type", "Application/JSON; charset=utf-8", "Accept", "*/*"}},
		{415, []string{"Content-Type", "text/plain"}},
		{406, []string{"Accept", "text/html"}},
		{406, []string{"Accept", "application/json;q=0, text/event-stream; Q=0.000"}},
		{406, []string{"Accept", "*/*, application/*;q=0, text/event-stream;q=0"}},
		{200, []string{"Accept", "*/*;q=0, application/json;q=0.001"}},
	} {
		t.Log(c.headers)
		s.post(initialize, c.headers...).want(c.status)
	}
	preflight := s.send(t.Context(), http.MethodOptions, "", "Authorization", "", "Origin", "https://app.example.com").want(204)
	if got := preflight.header.Get("Access-Control-Allow-Origin"); got != "https://app.example.com" {
		t.Errorf("the preflight allows %q", got)
	}
	s.url = strings.TrimSuffix(s.url, mcpPath) + healthPath
	s.send(t.Context(), http.MethodGet, "", "Authorization", "").want(200, "ok")
}

func TestBadConfigs(t *testing.T) {
	for want, c := range map[string]Config{
		"loopback only":  {Addr: "0.0.0.0:0", NoAuth: true},
		"not an address": {Addr: "localhost"},
		"go together":    {Addr: "0", CertFile: "cert.pem"},
		"--drain":        {Addr: "0", Drain: -time.Second},
		"not an origin":  {Addr: "0", Origins: []string{"*"}},
	} {
		c.MaxSessions, c.SessionIdle = 1, time.Minute
		if _, err := Listen(dirs.Dirs{}, c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBodies(t *testing.T) {
	s := start(t, Config{})
	in := s.session()
	pretty := "{\r\n\"jsonrpc\":\"2.0\",\n\"id\":12345678901234567890,\"method\":\"m\",\"params\":{\n\n\"a\":\"x\\ny\"}}\n"
	s.post(pretty, append(in, "Accept", header.EventStream)...).want(200, `data: {"jsonrpc":"2.0","id":12345678901234567890,"result":{  "a":"x\ny"}}`+"\n\n")
	s.post(`[{"jsonrpc":"2.0","id":1,"method":"m","params":{}},{"id":2},{"jsonrpc":"2.0","method":"n"}]`, in...).want(200, `[{`, `"id":1,"result"`, `"id":2,"error"`)
	s.post(pretty, append(in, "Accept", "application/json;q=0, */*")...).want(200, "data: ")
	s.post(`{"jsonrpc":"2.0","method":"n"}`, in...).want(202)
	s.post(`{"jsonrpc":`, in...).want(400, "-32700")
	s.post(``).want(400, "-32700")
	s.post(`{"jsonrpc":"2.0","id":1,"method":"a","method":"b"}`, in...).want(400, "duplicate")
	s.post(strings.Repeat(" ", wire.MaxSize+1), append(in, "Expect", "100-continue")...).want(413)
	s.post(`{"jsonrpc":"2.0","id":1,"method":"m"}`).want(400, header.Session)
	s.post(`{"jsonrpc":"2.0","id":1,"method":"m"}`, append(in, header.Version, "1999-01-01")...).want(400)
}

func TestSessionsEnd(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":1,"method":"m","params":{}}`
	s := start(t, Config{MaxSessions: 1})
	if id := s.post(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"fail":1}}`).want(200).header.Get(header.Session); id != "" {
		t.Errorf("a failed initialize gave the session %q", id)
	}
	<-s.ended
	in := s.session()
	s.post(initialize).want(503, "--max-sessions")
	s.post(ping, in...).want(200)
	s.send(t.Context(), http.MethodDelete, "", in...).want(204)
	<-s.ended
	s.post(ping, in...).want(404)

	in = s.session()
	s.post(`{"jsonrpc":"2.0","id":1,"method":"quit"}`, in...).want(200, "told to quit")
	s.post(ping, in...).want(404)

	s = start(t, Config{SessionIdle: 10 * time.Millisecond})
	in = s.session()
	<-s.ended
	s.post(ping, in...).want(404)
}

func TestSessionRouting(t *testing.T) {
	const hold = `{"jsonrpc":"2.0","id":1,"method":"hold"}`
	s := start(t, Config{})
	a, b := s.session(), s.session()
	fromA := s.postLater(hold, a...)
	clientA := <-s.held
	fromB := s.postLater(hold, b...)
	<-s.held
	s.post(hold, a...).want(400, "still open")

	testbed.Must(t, clientA.Send(wire.NewNotification("progress", nil), "1"))
	testbed.Must(t, clientA.Send(wire.NewRequest("9", "roots/list", nil), ""))
	testbed.Must(t, clientA.Send(wire.NewResult("1", wire.Value(`"for a"`)), "1"))
	(<-fromA).want(200, "progress", "roots/list", "for a")
	s.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`, b...).want(202)
	if body, _ := io.ReadAll((<-fromB).body); strings.Contains(string(body), "data:") {
		t.Errorf("the other session got %s", body)
	}

	testbed.Must(t, clientA.Send(wire.NewNotification("early", nil), ""))
	listener := s.send(t.Context(), http.MethodGet, "", a...)
	testbed.Must(t, clientA.Send(wire.NewNotification("late", nil), ""))
	s.send(t.Context(), http.MethodDelete, "", a...).want(204)
	listener.want(200, "early", "late")
}

func TestAClientThatDoesNotReadHoldsUpNobody(t *testing.T) {
	s := start(t, Config{})
	s.postLater(`{"jsonrpc":"2.0","id":1,"method":"hold"}`, s.session()...)
	slow, big := <-s.held, wire.NewNotification("n", wire.Object(wire.Field("a", wire.String(strings.Repeat("x", 1<<20)))))
	var err error
	for i := 0; i < 500 && err == nil; i++ {
		err = slow.Send(big, "1")
	}
	if !errors.Is(err, errBehind) {
		t.Errorf("got %v", err)
	}
	s.post(initialize).want(200)
}

func TestModernRequests(t *testing.T) {
	s := start(t, Config{})
	call := func(params string, headers ...string) reply {
		good := []string{header.Version, wire.LatestModern, header.Method, "tools/call", header.Name, "t", "Mcp-Param-A", "x"}
		return s.post(`{"jsonrpc":"2.0","id":"i","method":"tools/call","params":{"name":"t","arguments":{"a":"x"},`+params+`}}`, append(good, headers...)...)
	}
	for _, name := range []string{"Mcp-Param-A", header.Name, header.Method, header.Version} {
		call(meta, name, "").want(400, "-32020", `"id":"i"`)
		call(meta, name, "other").want(400, "-32020")
	}
	call(meta, header.Version, wire.LatestLegacy).want(400, "-32020")
	call(meta, header.Name, "=?base64?dA==?=", header.Session, "ignored").want(200, "result")
	call(`"_meta":{}`).want(400, "-32602")
	for code, status := range map[string]int{"-32601": 404, "-32602": 400, "-32021": 400, "-32022": 400, "-32603": 200} {
		call(meta+`,"fail":`+code).want(status, code)
	}
	s.send(t.Context(), http.MethodGet, "").want(405)
}

func TestHangingUpCancelsAModernRequest(t *testing.T) {
	s := start(t, Config{})
	ctx, hangUp := context.WithCancel(t.Context())
	go func() { <-s.held; hangUp() }()
	s.send(ctx, http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"hold","params":{`+meta+`}}`, header.Version, wire.LatestModern, header.Method, "hold").want(0)
	if kind := <-s.ended; kind != transport.Stateless {
		t.Errorf("kind %v", kind)
	}
}
