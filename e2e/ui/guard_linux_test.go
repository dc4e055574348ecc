package ui

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestOnlyItsOwnPageWithTheTokenGetsIn(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "BULKHEAD_TOKEN=the-token-of-an-mcp-client")
	d := startDashboard(t, u)
	own := strings.TrimSuffix(d.URL, "/")
	for route, admitted := range map[string]int{
		"GET api/state": 200, "GET api/pending/x": 409, "POST api/pending/x/approve": 409, "POST api/pending/x/refuse": 409,
		"POST api/offers/x/preview": 409, "POST api/changes/x/save": 409, "GET api/pending/x/approve": 405,
	} {
		method, path, _ := strings.Cut(route, " ")
		for _, c := range []struct {
			status  int
			headers []string
		}{
			{admitted, []string{"Origin", own, "Sec-Fetch-Site", "same-origin"}},
			{admitted, []string{"Host", "localhost:9", "Origin", "http://localhost:9"}},
			{401, []string{"Authorization", "", "Cookie", "token=" + d.token}},
			{401, []string{"Authorization", "Bearer " + d.token[:len(d.token)-1]}},
			{401, []string{"Authorization", "Bearer the-token-of-an-mcp-client"}},
			{403, []string{"Host", "rebound.example.test"}},
			{403, []string{"Host", "localhost.example.test", "Origin", "http://localhost.example.test"}},
			{403, []string{"Origin", "http://127.0.0.1:9"}},
			{403, []string{"Origin", "null"}},
			{403, []string{"Sec-Fetch-Site", "same-site"}},
		} {
			status, body, h := d.send(method, path, c.headers...)
			if status != c.status || h.Get("Set-Cookie")+h.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s with %q: status %d, want %d: %v %s", route, c.headers, status, c.status, h, body)
			}
		}
	}
	for dest, want := range map[string]int{"document": 200, "iframe": 403} {
		status, body, h := d.send("GET", "", "Authorization", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", dest)
		if status != want || strings.Contains(body, d.token) || h.Get("Referrer-Policy") != "no-referrer" {
			t.Errorf("the page as a foreign %s: %d %v", dest, status, h)
		}
		holds(t, h.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
	}
	d.want("GET", "%2e%2e/routes.go", 404)
}

func TestTheLinkIsPrivateAndEndsWithTheProcess(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	d := startDashboard(t, u)
	if info, err := os.Stat(d.file); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(d.Stderr(), d.token) {
		t.Fatalf("%v, %v, %s", info, err, d.Stderr())
	}
	u.Run("ui", "--listen", ruleFor(d.URL)).Want(t, 2, "can't listen", "another port")
	for _, address := range []string{"0.0.0.0:0", "[::]:0", "example.test:0", ""} {
		u.Run("ui", "--listen", address).Want(t, 2, "only on loopback")
	}
	testbed.Must(t, d.Cmd.Process.Signal(syscall.SIGTERM))
	testbed.Eventually(t, "the link is removed", func() bool { _, err := os.Stat(d.file); return err != nil })

	u.OnTerminal("ui").Answer("#token=", "\x03").Want(t, 0, "http://127.0.0.1:")
	piped := testbed.NewTalk(t, u.Command("ui"))
	testbed.Eventually(t, "it listens", func() bool { return strings.Contains(piped.Stderr(), "listening") })
	testbed.Must(t, piped.Cmd.Process.Signal(syscall.SIGTERM))
	if status, stdout := piped.Wait(); status != 0 || len(stdout) > 0 {
		t.Fatalf("into a pipe: status %d, %q", status, stdout)
	}
	var link string
	testbed.Must(t, json.Unmarshal([]byte(strings.Trim(strings.TrimPrefix(testbed.NewTalk(t, u.Command("ui", "--json")).Expect(`"link"`), `  "link":`), " ,")), &link))
	if !strings.Contains(link, "#token=bh1_") || strings.Contains(link, d.token) {
		t.Fatalf("a later start has the link %s", link)
	}
}

func TestNoRuleLeadsASandboxToIt(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	d := startDashboard(t, u)
	url, rule := sunny(t)
	u.Config(weather(t, u, "network: {allow: ['"+rule+"', '"+ruleFor(d.URL)+"']}"))
	c := connect(t, u, "run", "weather")
	holds(t, c.fetch(url), "done: sunny")
	holds(t, c.fetch(d.URL), "done: unreachable")
	d.want("POST", "api/offers/"+d.find("denials", "own_listener")+"/preview", 409, "no longer on offer")

	// Nor is a rule for its port offered.
	second := startDashboard(t, u)
	holds(t, c.fetch(second.URL), "done: unreachable")
	d.want("POST", "api/offers/"+d.find("denials", ruleFor(second.URL))+"/preview", 409, "own_listener")
}
