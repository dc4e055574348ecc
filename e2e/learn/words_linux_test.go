package learn

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestErrorsGiveSuggestionsThatAreNotApplied(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	u := n.User(t)
	u.Env = append(u.Env, "MAP_REGION=north")
	at := func(name string) string { return filepath.Join(u.Home, name) }
	for _, name := range []string{"my maps/a.txt", "logged.txt", "unnamed.txt", "notes/b.txt", ".ssh/id_test", ".aws/credentials", "odd\x1b[2J"} {
		testbed.WriteFile(t, at(name), "content")
	}
	testbed.Must(t, os.Symlink(at(".ssh/id_test"), at("harmless")))
	file := configure(u, "filesystem: {read: [~/notes]}")
	c := start(t, u, "learn", "s")
	c.want("read", at("notes/b.txt"), "content")
	for _, path := range []string{at("my maps/a.txt"), at("harmless"), "~/.aws/credentials", at("absent"), file, at("odd\x1b[2J")} {
		c.want("read", path, "failed")
	}
	c.want("write", at("notes/new.txt"), "EROFS")
	c.want("env", "MAP_REGION", "failed")
	c.want("env", "MAP_API_KEY", "failed")
	c.call("log", "serving "+at("unnamed.txt")+" in FAST_MODE")
	c.call("log", "cat: "+at("logged.txt")+": No such file or directory")
	c.End()

	var got []string
	for _, s := range drafted(t, u, "s").Suggestions {
		got = append(got, s.Flag+" "+strings.Replace(s.Value, u.Home, "~", 1)+map[bool]string{true: " !"}[s.Sensitive != ""])
	}
	want := []string{"read ~/my maps/a.txt", "read ~/.ssh/id_test !", "read ~/.aws/credentials !", "read ~/odd\x1b[2J", "write ~/notes",
		"env MAP_REGION", "secret MAP_API_KEY@HOST !", "read ~/logged.txt"}
	if !slices.Equal(got, want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
	if shown := u.Run("draft", "s").Want(t, 0, "server's own words", "id_test (SENSITIVE: "); strings.Contains(shown.Stdout, "\x1b") {
		t.Error("a server's escape reached the terminal")
	}

	u.Run("draft", "s", "--accept", "--yes", "--env", "MAP_REGION").Want(t, 0)
	c = start(t, u, "run", "s")
	c.want("env", "MAP_REGION", "north")
	c.want("read", at("my maps/a.txt"), "failed")
	c.want("write", at("notes/new.txt"), "EROFS")
}

func TestWhatCantBeLearnedIsRefused(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config(`version: 1
servers:
  far: {url: "https://mcp.example.test/mcp"}
  code: {builtin: code}
  bare: {command: "true", isolation: process}
  shut: {command: "true", network: {mode: none}}
  s: {command: "true"}
`)
	for name, want := range map[string]string{"far": "runs elsewhere", "code": "a model's code", "bare": "--isolation auto", "shut": "--network allowlist", "typo": "has no server"} {
		u.Run("learn", name).Want(t, 2, want)
	}
	u.Run("learn", "s").Want(t, 0)
	for _, damaged := range []string{`{"version":1,"reach`, `{}`, `{"version":1,"reached":["*.example.test:443"]}`} {
		testbed.WriteFile(t, draftFile(t, u), damaged)
		u.Run("draft", "s", "--accept", "--yes").Want(t, 1, "can't be used", "--discard")
	}
	u.Run("learn", "s").Want(t, 1, "can't be used")
	u.Run("draft", "s", "--discard").Want(t, 0, "discarded")
	u.Run("learn", "s").Want(t, 0)
	u.Run("draft", "s").Want(t, 0, "no host to add")
}
