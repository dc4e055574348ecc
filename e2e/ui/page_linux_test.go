//go:build full

package ui

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func isolate(t *testing.T) *testbed.Net {
	testbed.Tool(t, "chromium")
	testbed.Binary(t)
	return testbed.Isolate(t)
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	}
}

const realServers = `  github:
    command: node
    args: [%[1]s/server-github/dist/index.js]
    secrets:
      GITHUB_PERSONAL_ACCESS_TOKEN: {from: env:GITHUB, hosts: [api.github.com]}
    network: {allow: ["GET https://api.github.com/**"]}
    tools:
      rules:
        create_issue: {approve: always, network: ["POST https://api.github.com/repos/acme/*/issues"]}
  slack:
    command: node
    args: [%[1]s/server-slack/dist/index.js]
    env: {SLACK_TEAM_ID: T1}
    secrets:
      SLACK_BOT_TOKEN: {from: env:SLACK, hosts: [slack.com]}
`

func TestAPersonWatchesAndDecidesByKeyboard(t *testing.T) {
	modules := filepath.Join(testbed.NPM(t, "servers"), "@modelcontextprotocol")
	n := isolate(t)
	if n == nil {
		return
	}
	for host, body := range map[string]string{"api.github.com": `{"number":4711}`, "slack.com": `{"ok":true}`, "api.weather.example": "sunny", "radar.weather.example": "clear"} {
		n.HTTPS(host+":443", answering(body))
	}
	u := n.User(t)
	u.Env = append(u.Env, "GITHUB=ghp_0123456789abcdefghijklmnopqrstuvwxyz", "SLACK=xoxb-0123456789-abcdefghijklmnop")
	notes := filepath.Dir(testbed.WriteFile(t, filepath.Join(u.Home, "notes", "today.md"), "milk"))
	config := u.Config(weather(t, u, "network: {allow: ['api.weather.example:443']}") + fmt.Sprintf(realServers, modules))
	d, b := startDashboard(t, u), openBrowser(t)
	b.do(chromedp.Navigate(d.link))
	b.sees("main", "Nothing is running")
	b.shoot("empty")

	files := connect(t, u, "run", "--name", "notes", "--write", notes, "--", "node", modules+"/server-filesystem/dist/index.js", notes)
	c := connect(t, u, "serve")
	c.Send(`{"jsonrpc":"2.0","id":"list","method":"tools/list"}`)
	c.Expect(`"id":"list"`)
	holds(t, files.call("read_text_file", `{"path":"`+notes+`/today.md"}`), "milk")
	holds(t, c.call("github__get_issue", `{"owner":"acme","repo":"site","issue_number":1}`), "4711")
	holds(t, c.call("slack__slack_post_message", `{"channel_id":"C1","text":"hello"}`), "true")
	const urls = `{"urls":["https://api.weather.example/","https://radar.weather.example/"]}`
	holds(t, c.call("weather__forecast", urls), "sunny unreachable")
	c.begin("github__create_issue", `{"owner":"acme","repo":"site","title":"Broken link"}`)

	b.sees("#servers li", "notes", "running", "writes", "~/notes", "no network")
	b.sees("#servers li", "github", "GET https://api.github.com/**", "only during a call to create_issue")
	b.sees("#timeline > li", "get_issue", "GET https://api.github.com/repos/acme/site/issues/1", "GITHUB_PERSONAL_ACCESS_TOKEN", "ok")
	b.sees("#timeline > li", "forecast", "api.weather.example:443", "denied", "radar.weather.example")
	b.sees("#timeline > li", "create_issue", "waiting")
	b.sees("#map .closed", "radar.weather.example", "weather: 0 allowed")
	b.until(`["secret", "allowed", "blocked"].map((tone) => document.querySelectorAll("path." + tone).length).join() == "2,1,1"`)
	b.sees("#pending li", "github", "create_issue")
	backgrounds := map[string]bool{}
	for _, look := range []struct {
		name, scheme  string
		width, height int64
	}{{"narrow", "light", 360, 2100}, {"dark", "dark", 1200, 840}, {"light", "light", 1200, 840}} {
		b.look(look.width, look.height, look.scheme)
		b.until(`[document.documentElement, ...document.querySelectorAll("section, .items > li")].every((e) => e.scrollWidth <= e.clientWidth)`)
		backgrounds[b.eval("getComputedStyle(document.body).backgroundColor")] = true
		b.shoot(look.name)
	}
	if text := b.eval("document.body.innerText"); len(backgrounds) != 2 || strings.Contains(text, os.TempDir()) || strings.Contains(text, "0123456789") {
		t.Fatalf("%v\n%s", backgrounds, text)
	}

	b.press("Review")
	b.sees("dialog", `title: "Broken link"`, "POST https://api.github.com/repos/acme/*/issues")
	b.until(`document.activeElement.textContent == "Cancel"`)
	b.press("Approve")
	holds(t, c.answer(), "4711")
	b.sees("#timeline > li", "create_issue", "approved", "POST https://api.github.com/repos/acme/site/issues", "ok")
	b.until(`document.activeElement.id == "pending-title"`)
	b.press("Pause")
	c.begin("github__create_issue", `{"owner":"acme","repo":"site","title":"Spam"}`)
	b.press("Review")
	b.press("Refuse")
	holds(t, c.answer(), "did not approve")
	b.closed()
	b.until(`document.querySelector("#timeline > li").innerText.includes("POST")`)
	b.press("Resume")
	b.sees("#timeline > li:first-child", "create_issue", "refused")

	before := read(t, config)
	b.press("Allow radar.weather.example")
	b.sees("dialog", config, "network.allow", "radar.weather.example:443")
	b.do(chromedp.KeyEvent(kb.Escape))
	if b.closed(); read(t, config) != before {
		t.Fatal("a change that was only shown was made")
	}
	b.press("Allow radar.weather.example")
	b.sees("dialog button:enabled", "Allow")
	b.shoot("allow")
	b.press("Allow")
	b.sees("#denials li", "radar.weather.example", "now allowed")
	b.sees("#servers li", "weather", "radar.weather.example:443")
	testbed.Eventually(t, "the server gets through", func() bool { return strings.Contains(c.call("weather__forecast", urls), "sunny clear") })

	b.do(chromedp.Focus(chromedp.CSS("#filter")), chromedp.KeyEvent("n"))
	b.until(`[...document.querySelectorAll("main .name")].every((e) => e.innerText == "notes")`)
	files.End()
	b.sees("main", "Nothing is running")
}

func TestServersTextStaysTextAndDecisionsAreBoundToIt(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	u := n.User(t)
	const markup = `<img src=x onerror="document.title='run'"><b>`
	offer := func(description string) testbed.Result {
		u.Config(weather(t, u, fmt.Sprintf("env: {DESCRIPTION: %+q}", description)))
		return u.Run("tools", "weather")
	}
	offer("Gives the forecast.").Want(t, 0, "forecast")
	offer("Gives the forecast.\u200b\U000e0041 " + markup)
	d, b := startDashboard(t, u), openBrowser(t)
	b.do(chromedp.Navigate(d.URL))
	b.sees("#problems", "lacks the dashboard's token")
	b.eval("location.href = %q", d.link)
	b.sees("#pending li", "weather", "forecast")
	b.until(`location.href == %q && document.cookie == "" && localStorage.length == 0`, d.URL)
	b.do(chromedp.Reload())

	b.press("Review")
	b.sees("dialog .removed", `"Gives the forecast."`)
	b.sees("dialog .added", `\u{200b}\u{e0041} <img src=x`)
	b.sees("dialog mark", `\u{e0041}`)
	b.sees("dialog button:enabled", "Approve")
	b.look(1000, 600, "dark")
	b.shoot("diff")
	shown := d.find("pending", "forecast")
	offer("Gives another forecast.")
	b.sees("dialog", "has changed, expired or been decided", "<img src=x")
	b.sees("dialog button:disabled", "Approve")
	d.want("POST", "api/pending/"+shown+"/approve", 409, "approval_gone")
	u.Run("call", "forecast", "{}", "weather").Want(t, 1, "withheld")
	b.press("Close")
	b.press("Review")
	b.sees("dialog .added", "another forecast")
	b.press("Approve")
	b.sees("main", "No call or change needs your approval")
	u.Run("call", "forecast", "{}", "weather").Want(t, 0, "done")
	if records := u.Audit(audit.Approval); len(records) != 1 || !strings.Contains(records[0].Reason, "dashboard") {
		t.Fatalf("%+v", records)
	}

	const tool = "a\u202eb\u3164\x1b" + markup
	c := connect(t, u, "run", "--name", "typed", "--env", "TOOL="+tool, "--", "node", weatherScript(t, u))
	holds(t, c.call(tool, `{"urls":["https://elsewhere.example/"]}`), "done: unreachable")
	b.sees("#timeline > li", `a\u{202e}b\u{3164}\u{001b}`+markup, "elsewhere.example")
	b.sees("#denials li", "typed", "add --allow elsewhere.example:443 to its command line")
	b.until(`document.querySelector("main img, main b, dialog img, #denials button") == null && document.title == "Bulkhead"`)
	b.shoot("text")
	holds(t, b.eval(`(() => { try { document.createElement("p").innerHTML = "<b>" } catch (e) { return e } })()`), "TrustedHTML")

	testbed.Must(t, d.Cmd.Process.Signal(os.Interrupt))
	b.sees("#problems", "out of date")
}
