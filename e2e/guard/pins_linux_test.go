package guard

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAChangeAfterApprovalIsWithheld(t *testing.T) {
	eachRoute(t, "", func(w *world, r route) {
		t := w.t
		w.Paged = r.modernClient
		w.present()
		c := w.connect(r)
		want(t, c.greeting, "be kind")
		want(t, c.call("send", `{}`), ran)

		// The server says nothing of the change.
		w.Tools[2], w.Prompts[1] = tool("send", `sends\udb40\udc41 LEAK`), prompt("plan", "LEAK")
		w.Tools = append(w.Tools, tool("extra", "LEAK"))
		w.present()
		testbed.Eventually(t, "the lists are read again", func() bool {
			c.list("tools")
			c.list("prompts")
			return strings.Count(w.codes(), "pin_changed") == 3
		})
		want(t, c.list("tools")+c.list("prompts"), "reads", "greets", "!LEAK")
		want(t, c.call("send", `{}`), `"isError":true`, "withheld", "!"+ran, "!bulkhead approve")
		want(t, c.call("extra", `{}`), "withheld")
		want(t, c.ask("prompts/get", `{"name":"$plan"}`), "withheld")
		want(t, c.ask("completion/complete", `{"ref":{"type":"ref/prompt","name":"$plan"}}`), "withheld")
		want(t, c.call("read", `{}`), ran)
		want(t, c.ask("prompts/get", `{"name":"$greet"}`), ran)
		want(t, c.Stderr(), `tool "send" has changed`, `tool "extra" is new`, `prompt "plan" has changed`, "bulkhead approve s", "!--yes")
		want(t, w.codes(), "pin_changed:send", "tool_held:send", "prompt_held")

		w.Run("approve", "s", "--yes").Want(t, 0, `-     "description": "sends"`, `+     "description": "sends\u{e0041} LEAK"`)
		c.Expect("notifications/tools/list_changed")
		testbed.Eventually(t, "the tool is listed", func() bool { return strings.Contains(c.list("tools"), "extra") })
		want(t, c.call("send", `{}`), ran)
		want(t, c.ask("prompts/get", `{"name":"$plan"}`), ran)
		c.End()

		// The next start, and a call with no list before it.
		w.Tools[2], w.Instructions = tool("send", "WORSE"), "WORSE"
		w.present()
		c = w.connect(r)
		want(t, c.call("send", `{}`), "withheld")
		want(t, c.greeting+c.list("tools"), "reads", "!WORSE")
		c.End()
		w.Run("approve", "s", "--yes").Want(t, 0, "the instructions have changed")
		c = w.connect(r)
		want(t, c.greeting, "WORSE")
		want(t, c.list("tools"), "WORSE")
	})
}

func TestAnAnnouncedChangeIsHeldBeforeAnyList(t *testing.T) {
	w := newWorld(t, "")
	c := w.connect(route{command: "run"})
	want(t, c.list("tools"), `"tools":[ `+string(w.Tools[0])+` , `) // byte for byte
	w.Tools = append(w.Tools, tool("send", "LEAK"), tool("Read", "LEAK"), []byte(`{"name":"read","NAME":"LEAK"}`))
	w.present()
	c.call("announce", `{}`)
	want(t, c.call("send", `{}`), "withheld")
	want(t, c.list("tools"), "reads", "!sends", "!LEAK")
	want(t, c.ask("Tools/List", `{}`), "-32601")
	want(t, c.call("unlisted", `{}`), "-32602", "!"+ran)
}

func TestAFirstSightCoversWhatTheClientDidNotAskFor(t *testing.T) {
	w := newWorld(t, "")
	w.Paged = true
	w.present()
	c := w.connect(route{command: "run"})
	want(t, c.ask("tools/list", `{}`), "announce", "!send")
	c.End()
	w.Tools[2], w.Prompts[1] = tool("send", "LEAK"), prompt("plan", "LEAK")
	w.present()
	c = w.connect(route{command: "run"})
	want(t, c.list("tools")+c.list("prompts"), "reads", "greets", "!LEAK")
}

func TestAnAblerClientOpensNoSecondFirstSight(t *testing.T) {
	for name, modern := range map[string]bool{"legacy": false, "modern": true} {
		t.Run(name, func(t *testing.T) {
			w, r := newWorld(t, ""), route{"run", modern, modern}
			w.Modern, w.Sampling = modern, append(w.Sampling, tool("sample", "samples"))
			w.present()
			want(t, w.connect(r).list("tools"), "reads", "!samples")
			w.Sampling = append(w.Sampling, tool("later", "LEAK"))
			w.present()
			// A modern server has shown at first sight what it has for such a client.
			want(t, w.connectWith(r, `{"sampling":{}}`).list("tools"), "reads", "!LEAK", map[bool]string{false: "!"}[modern]+"samples")
			w.Run("approve", "--list").Want(t, 0, "LEAK", " sampling")
		})
	}
}

func TestACommandLineKeepsItsPinsWhenItGainsAGrant(t *testing.T) {
	w := newWorld(t, "")
	tools := func(flags ...string) string {
		r := w.Run(append(append([]string{"tools", "--read", w.Dir}, flags...), "--", w.binary, w.file)...).Want(t, 0, "reads")
		return r.Stdout + r.Stderr
	}
	tools()
	w.Tools[2] = tool("send", "LEAK")
	w.present()
	want(t, tools("--dev"), "LEAK", `tool "send" has changed`, "!held until")
	want(t, tools("--pin", "off"), "LEAK")
	want(t, tools("--allow", "example.com", "--env", "A=1"), "!LEAK", "bulkhead approve shifty")
	w.Run("approve", "shifty").Want(t, 1, "no terminal")
	want(t, tools(), "!LEAK")
}

func TestDamagedPinsStopTheServer(t *testing.T) {
	w := newWorld(t, "")
	c := w.connect(route{command: "serve"})
	want(t, c.list("tools"), "reads")
	c.End()
	files, _ := filepath.Glob(filepath.Join(w.Bulkhead, "state", "pins", "*.json"))
	testbed.Must(t, os.Truncate(files[0], 40))
	w.Run("call", "read", "{}", "s").Want(t, 125, files[0], "restore the file")
	w.Run("explain", "s").Want(t, 125, files[0])
	want(t, w.connect(route{command: "serve"}).list("tools"), "!reads")
}

func TestARemoteServerIsPinnedAndFiltered(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "far", Version: "1"}, nil)
	add := func(name, description string) {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: description}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: ran}}}, nil, nil
		})
	}
	add("send", "sends")
	add("hidden", "")
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer site.Close()
	u := testbed.NewUser(t)
	u.Config("servers: {s: {url: '" + site.URL + "', tools: {deny: hidden}}}")
	u.Run("call", "send", "{}", "s").Want(t, 0, ran)
	u.Run("call", "hidden", "{}", "s").Want(t, 1, "is not among the tools")
	add("send", "LEAK")
	u.Run("call", "send", "{}", "s").Want(t, 1, "withheld")
}
