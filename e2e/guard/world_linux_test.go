package guard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// ran is in the answer to whatever reaches the server.
const ran = "RAN"

// world is a user with one server, called s, whose definitions the test rewrites.
type world struct {
	*testbed.User
	t            *testing.T
	binary, file string

	Modern, Paged            bool
	Instructions             string
	Tools, Prompts, Sampling []json.RawMessage
}

func tool(name, description string) json.RawMessage {
	return fmt.Appendf(nil, `{"name":"%s","description":"%s","inputSchema":{"type":"object"}}`, name, description)
}

func prompt(name, description string) json.RawMessage {
	return fmt.Appendf(nil, `{"name":"%s","description":"%s"}`, name, description)
}

func newWorld(t *testing.T, tools string) *world {
	t.Parallel()
	w := &world{
		User: testbed.NewUser(t), t: t, binary: testbed.Build(t, "./e2e/guard/shifty"), Instructions: "be kind",
		Tools:   []json.RawMessage{tool("announce", ""), tool("read", "reads"), tool("send", "sends")},
		Prompts: []json.RawMessage{prompt("greet", "greets"), prompt("plan", "plans")},
	}
	w.file = filepath.Join(w.Dir, "script.json")
	w.configure(tools)
	w.present()
	return w
}

func (w *world) configure(tools string) {
	w.Config(fmt.Sprintf("servers:\n  s:\n    command: %s\n    args: [%s]\n    filesystem: {read: [%s]}\n    tools: %s\n", w.binary, w.file, w.Dir, cmp.Or(tools, "{}")))
}

func (w *world) present() {
	data, err := json.Marshal(map[string]any{"Modern": w.Modern, "Paged": w.Paged, "Instructions": w.Instructions, "Tools": w.Tools, "Prompts": w.Prompts, "Sampling": w.Sampling})
	testbed.Must(w.t, err)
	testbed.Must(w.t, atomicfile.Write(w.file, data))
}

// codes lists those of the refusals on the log.
func (w *world) codes() string {
	var all []string
	for _, e := range w.Audit(audit.ToolBlocked) {
		all = append(all, e.Code+":"+e.Tool)
	}
	return strings.Join(all, " ")
}

// route is a way from a client to the server.
type route struct {
	command                    string
	modernClient, modernServer bool
}

func eachRoute(t *testing.T, tools string, test func(*world, route)) {
	era := map[bool]string{false: "legacy", true: "modern"}
	for i := range 8 {
		r := route{[]string{"run", "serve"}[i&1], i&2 != 0, i&4 != 0}
		t.Run(fmt.Sprintf("%s-%s-client-%s-server", r.command, era[r.modernClient], era[r.modernServer]), func(t *testing.T) {
			w := newWorld(t, tools)
			w.Modern = r.modernServer
			w.present()
			test(w, r)
		})
	}
}

type client struct {
	*testbed.Talk
	t                      *testing.T
	modern                 bool
	prefix, meta, greeting string
	count                  int
}

func (w *world) connect(r route) *client { return w.connectWith(r, "{}") }

func (w *world) connectWith(r route, capabilities string) *client {
	c, args := &client{t: w.t, modern: r.modernClient}, []string{"run", "s"}
	if r.command == "serve" {
		c.prefix, args = "s__", []string{"serve"}
	}
	c.Talk = testbed.NewTalk(w.t, w.Command(args...))
	if !c.modern {
		c.greeting = c.ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":`+capabilities+`}`)
		c.Send(testbed.Initialized)
		return c
	}
	c.meta = fmt.Sprintf(`{%q:%q,%q:%s}`, wire.MetaVersion, wire.LatestModern, wire.MetaCapabilities, capabilities)
	c.greeting = c.ask("server/discover", `{}`)
	c.Send(c.request("subscriptions/listen", `{"notifications":{"toolsListChanged":true,"promptsListChanged":true}}`))
	c.Expect("acknowledged")
	return c
}

// request words one. In params, $ stands for the prefix of the server's names.
func (c *client) request(method, params string) string {
	c.count++
	v := wire.Value(strings.ReplaceAll(params, "$", c.prefix))
	if c.modern {
		v = v.With(wire.Value(c.meta), "_meta")
	}
	return string(wire.NewRequest(wire.StringID(fmt.Sprint("r", c.count)), method, v).Bytes())
}

func (c *client) ask(method, params string) string {
	c.t.Helper()
	c.Send(c.request(method, params))
	return c.Expect(fmt.Sprintf(`"id":"r%d"`, c.count))
}

func (c *client) call(tool, arguments string) string {
	c.t.Helper()
	return c.ask("tools/call", `{"name":"$`+tool+`","arguments":`+arguments+`}`)
}

// list returns all pages.
func (c *client) list(key string) (all string) {
	c.t.Helper()
	for params := wire.Object(); ; {
		page := c.ask(key+"/list", string(params))
		cursor := wire.Value(page).Get("result", "nextCursor")
		if all += page; cursor == nil {
			return all
		}
		params = params.With(cursor, "cursor")
	}
}

// want checks that text holds each of parts, and none of those that start with !.
func want(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if rest, not := strings.CutPrefix(part, "!"); strings.Contains(text, rest) == not {
			t.Errorf("want %q in: %.2000s", part, text)
		}
	}
}
