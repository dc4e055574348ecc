package ui

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func (d *dashboard) preview(rule string, texts ...string) (save string) {
	d.t.Helper()
	denial := d.find("denials", rule, `"file"`)
	return "api/changes/" + idIn(d.t, d.want("POST", "api/offers/"+denial+"/preview", 200, texts...)) + "/save"
}

func TestAllowingWritesWhatWasShownToTheServersOwnConfig(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	url, rule := sunny(t)
	before := weather(t, u)
	own, theirs := u.Config(before), testbed.WriteFile(t, filepath.Join(u.Home, "project.yaml"), before)
	c, d := connect(t, u, "run", "weather", "--config", theirs), startDashboard(t, u)
	holds(t, c.fetch(url), "done: unreachable")
	d.find("timeline", `"tool":"forecast"`, `"event":"egress_blocked","target":"`+rule)

	// The name now stands for another program, which nobody was shown.
	save := d.preview(rule, theirs, `"key":"network.allow","value":"`+rule, "your own machine")
	other := strings.Replace(before, ".js]", ".js, other]", 1)
	testbed.WriteFile(t, theirs, other)
	d.want("POST", save, 409, "config_changed")
	if got := read(t, theirs); got != other {
		t.Fatalf("a refused save wrote:\n%s", got)
	}

	save = d.preview(rule)
	d.want("POST", save, 200)
	d.want("POST", save, 409, "change_gone")
	if got := read(t, theirs); !strings.HasPrefix(got, other) || !strings.Contains(got, rule) || read(t, own) != before {
		t.Fatalf("its config:\n%s\nthe user's:\n%s", got, read(t, own))
	}
	d.find("denials", rule, `"granted":true`)
	testbed.Eventually(t, "the server gets through", func() bool { return strings.Contains(c.fetch(url), "done: sunny") })
	d.find("links", rule, `"allowed":1`)
	var codes []string
	for _, e := range u.Audit(audit.Approval) {
		codes = append(codes, e.Code)
	}
	holds(t, strings.Join(codes, " "), "approved not_applied approved")
}

func TestACommandLineGetsAFlagAndNotItsNamesakesEntry(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	url, rule := sunny(t)
	u.Config(weather(t, u))
	c, d := connect(t, u, "run", "--name", "weather", "--", "node", weatherScript(t, u)), startDashboard(t, u)
	holds(t, c.fetch(url), "done: unreachable")
	d.want("POST", "api/offers/"+d.find("denials", `"offer":{"flag":"--allow `+rule+`"}`)+"/preview", 409, "change_gone")
}

func TestAServerWithATierGetsAnOverride(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	url, rule := sunny(t)
	before := weather(t, u, "trust: trusted")
	file, d := u.Config(before), startDashboard(t, u)
	fetch := []string{"call", "forecast", `{"urls":["` + url + `"]}`, "weather"}
	u.Run(fetch...).Want(t, 0, "done: unreachable")
	d.want("POST", d.preview(rule, `"after":`), 200)
	u.Run(fetch...).Want(t, 0, "done: sunny")
	if read(t, file) != before {
		t.Fatalf("the config was edited:\n%s", read(t, file))
	}
}

func TestGrantsAreShownWithoutTokens(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config(strings.Replace(weather(t, u, "env: {KEY: hush-1}", "filesystem: {read: ["+u.Dir+"]}",
		"secrets: {TOKEN: {from: {command: [echo, hush-2-0123456789]}, hosts: [api.example.test]}}"), ".js]", ".js, hush-3]", 1) + `
  docs: {url: "http://localhost:9/hush-4?key=hush-5", headers: {X-Key: hush-6}}
  open: {command: cat, isolation: process}
  site: {command: cat, publish: ["8080:3000"]}
`)
	testbed.NewTalk(t, u.Command("serve")) // with no client, it starts and dials nothing
	d := startDashboard(t, u)
	d.find("servers", `"weather"`, `{"label":"reads","values":["`+u.Dir, "TOKEN from command:echo, brokered toward api.example.test", `["KEY"]`, `["native"]`)
	d.find("servers", `"docs"`, `["http://localhost:9"]`)
	d.find("servers", `"open"`, `"warning"`, `["process"]`)
	d.find("servers", `"site"`, "127.0.0.1:8080 leads to its port 3000", `"warning"`)
	shown := d.want("GET", "api/state", 200)
	testbed.Must(t, filepath.WalkDir(filepath.Join(u.Bulkhead, "state", "running"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".json") {
			shown += read(t, path)
		}
		return err
	}))
	if holds(t, shown, `"manifest"`); strings.Contains(shown, "hush") || strings.Contains(u.Run("status", "--json").Stdout, "manifest") {
		t.Fatal(shown)
	}
}
