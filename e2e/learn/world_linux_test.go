package learn

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/learn"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

//go:embed testdata/server.js
var script string

func isolate(t *testing.T) *testbed.Net {
	t.Parallel()
	testbed.Binary(t)
	return testbed.Isolate(t)
}

func site(n *testbed.Net, hosts ...string) {
	for _, host := range hosts {
		n.HTTPS(host+":443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, "hello from %s, real token: %t", host, r.Header.Get("Authorization") == "Bearer "+token)
		}))
	}
}

const token = "the-real-token-0123456789"

func greet(conn net.Conn) {
	fmt.Fprint(conn, "greeted")
	_, _ = io.Copy(io.Discard, conn)
}

// configure writes the server s, with more keys.
func configure(u *testbed.User, more ...string) string {
	quoted, _ := json.Marshal(script)
	return u.Config(fmt.Sprintf("version: 1\nservers:\n  s: # mine\n    command: node\n    args: [-e, %s]\n    %s\n", quoted, strings.Join(more, "\n    ")))
}

type client struct {
	*testbed.Talk
	t     *testing.T
	calls int
}

func start(t *testing.T, u *testbed.User, args ...string) *client {
	t.Helper()
	c := &client{Talk: testbed.NewTalk(t, u.Command(args...)), t: t}
	if answer := c.Open(); !strings.Contains(answer, "serverInfo") {
		t.Fatal(answer)
	}
	return c
}

func (c *client) call(tool, of string) string {
	c.calls++
	id := fmt.Sprintf(`"c%d"`, c.calls)
	c.Send(testbed.Order(id, tool, map[string]any{"of": of}))
	return c.Expect(`"id":` + id)
}

func (c *client) want(tool, of, want string) {
	c.t.Helper()
	if answer := c.call(tool, of); !strings.Contains(answer, want) {
		c.t.Fatalf("%s %s: %s\nwant %q", tool, of, answer, want)
	}
}

func (c *client) said(texts ...string) {
	c.t.Helper()
	testbed.Result{Stderr: c.Stderr()}.Want(c.t, 0, texts...)
}

type draft struct {
	Hosts       []learn.Host
	Refused     []learn.Refusal
	Suggestions []learn.Suggestion
	Command     []string
}

func drafted(t *testing.T, u *testbed.User, server ...string) (d draft) {
	t.Helper()
	testbed.Must(t, json.Unmarshal([]byte(u.Run(append([]string{"draft", "--json"}, server...)...).Want(t, 0).Stdout), &d))
	return d
}

func (d draft) wantHosts(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, h := range d.Hosts {
		got = append(got, h.Rule)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the draft has %q, want %q", got, want)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(data)
}

func draftFile(t *testing.T, u *testbed.User) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(u.Bulkhead, "state", "drafts", "*.json"))
	if len(files) != 1 {
		t.Fatalf("the drafts are %q", files)
	}
	return files[0]
}
