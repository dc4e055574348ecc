package hub

import (
	"cmp"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// canned is a server that answers each method with a fixed result.
type canned struct {
	results map[string]string
	answers chan *wire.Message
	ctx     context.Context
	close   context.CancelFunc
}

func (s canned) Send(m *wire.Message) error {
	if m.Kind == wire.Request {
		s.answers <- wire.NewResult(m.ID, wire.Value(cmp.Or(s.results[m.Method], "{}")))
	}
	return nil
}

func (s canned) Receive() (*wire.Message, wire.ID, error) {
	select {
	case m := <-s.answers:
		return m, "", nil
	case <-s.ctx.Done():
		return nil, "", io.EOF
	}
}

func (s canned) Close() { s.close() }

type unrecorded struct{}

func (unrecorded) Record(audit.Record) error { return nil }

// ask puts one request to a new hub with one server, "s", and returns the response.
func ask(t *testing.T, modern bool, tenant, method, params string) string {
	results := map[string]string{
		"initialize":      `{"capabilities":{"tools":{},"resources":{}}}`,
		"server/discover": `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{},"resources":{}}}`,
		"tools/list":      `{"tools":[{"name":"many","outputSchema":{"type":"array"}},{"name":"one","outputSchema":{"type":"object"}}]}`,
		"tools/call":      `{"content":[],"structuredContent":[1]}`,
		"resources/read":  `{"contents":[],"ttlMs":9,"cacheScope":"public"}`,
	}
	host := instance.Host{Audit: unrecorded{}, Notify: func(string) {}, Changed: func() {}, Dial: func(context.Context, *manifest.Manifest) (transport.Server, error) {
		s := canned{results: results, answers: make(chan *wire.Message, 16)}
		s.ctx, s.close = context.WithCancel(t.Context())
		return s, nil
	}}
	records := &Records{Dir: t.TempDir()}
	defer records.Flush()
	h := New(Options{Client: exchange.Funcs{}, Records: records}, []*instance.Server{instance.NewServer(host, &manifest.Manifest{Name: "s", Tools: manifest.Tools{Unpinned: true}})})
	defer h.Close()
	heard := make(chan *wire.Message, 2)
	c := exchange.New(method, wire.Value(params), func(response *wire.Message, err error) {
		if err != nil {
			response = exchange.Failure("0", err)
		}
		heard <- response
	})
	if modern {
		c.Request = c.Request.With(bridge.Meta(bridge.Hello(wire.Object())), "params", "_meta")
	}
	c.Back, c.Caller = exchange.Funcs{OnNotify: func(m *wire.Message) { heard <- m }}, &exchange.Caller{Tenant: tenant}
	h.Call(c)
	return string((<-heard).Bytes())
}

func TestAHubKeepsToItsClientsRevision(t *testing.T) {
	const legacy, modern = false, true
	for _, c := range []struct {
		modern                       bool
		tenant, method, params, want string
	}{
		{legacy, "", "tools/list", `{}`, `[{"name":"s__many"},{"name":"s__one","outputSchema":{"type":"object"}}]`},
		{modern, "", "tools/list", `{}`, `{"name":"s__many","outputSchema":{"type":"array"}}`},
		{legacy, "", "tools/call", `{"name":"s__many"}`, `"result":{"content":[{"type":"text","text":"[1]"}]}`},
		{modern, "", "tools/call", `{"name":"s__many"}`, `"content":[],"structuredContent":[1]`},
		{legacy, "", "tasks/list", `{}`, `"tasks":[]`},
		{legacy, "", "tasks/list", `{"cursor":"7"}`, `"code":-32602`},
		{modern, "", "subscriptions/listen", `{"notifications":{"taskIds":[]}}`, "acknowledged"},
		{modern, "", "subscriptions/listen", `{"notifications":{"taskIds":["x__1"]}}`, `"requiredCapabilities":{"extensions":{"io.modelcontextprotocol/tasks":{}}}`},
		{modern, "", "resources/read", `{"uri":"a:b"}`, `"cacheScope":"public"`},
		{modern, "ann", "resources/read", `{"uri":"a:b"}`, `"cacheScope":"private"`},
	} {
		if got := ask(t, c.modern, c.tenant, c.method, c.params); !strings.Contains(got, c.want) {
			t.Errorf("%s %s: got %s, want %s", c.method, c.params, got, c.want)
		}
	}
}
