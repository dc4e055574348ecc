package hub

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// Clients store these in their users' permissions.
func TestNamesNeverChange(t *testing.T) {
	for _, c := range [][3]string{
		{"github", "create_issue", "github__create_issue"},
		{"my_db", "_a__b", "my_db___a__b"},
		{"a.b", "x.y", "a-b-2e7336dc__x_y_b24ca9b7"},
		{"s", strings.Repeat("t", 62), "s__tttttttttttttttttttttttttttttttttttttttttttttttttttt_be046e37"},
	} {
		if got := qualify(prefix(c[0]), c[1]); got != c[2] {
			t.Errorf("%s, %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestNamesAreValidAndTellTheirServer(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	servers, tools := rapid.StringMatching(`[ab_][ab_.-]{0,63}`), rapid.StringMatching(`[ab_./é]{1,80}`)
	testbed.Property(t, func(t *rapid.T) {
		server, tool := servers.Draw(t, "server"), tools.Draw(t, "tool")
		name := qualify(prefix(server), tool)
		before, rest, _ := strings.Cut(name, separator)
		if !valid.MatchString(name) || before != prefix(server) || rest != tool && !mayBeShortened(rest) {
			t.Fatalf("the name is %q", name)
		}
		otherServer, otherTool := servers.Draw(t, "other server"), tools.Draw(t, "other tool")
		if otherServer != server && prefix(otherServer) == before || otherTool != tool && qualify(before, otherTool) == name {
			t.Fatalf("%q is not unique", name)
		}
	})
}

func TestFits(t *testing.T) {
	for _, c := range []struct {
		uri, template string
		want          bool
	}{
		{"db://t/1", "db://t/{id}", true},
		{"db://u/1", "db://t/{id}", false},
		{"file:///a/b.txt", "file://{+path}.txt", true},
		{"file:///a/b.md", "file://{+path}.txt", false},
		{"r://a/x/b", "r://{owner}/x/{name}{?q}", true},
		{"r://a/y/b", "r://{owner}/x/{name}", false},
		{"r://ab", "r://a", false},
	} {
		if fits(c.uri, c.template) != c.want {
			t.Errorf("%s and %s: want %t", c.uri, c.template, c.want)
		}
	}
}
