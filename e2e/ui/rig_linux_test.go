package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

type dashboard struct {
	*testbed.Endpoint
	t                 *testing.T
	file, link, token string
}

func startDashboard(t *testing.T, u *testbed.User) *dashboard {
	d := &dashboard{Endpoint: u.ServeHTTP("ui"), t: t}
	d.file = regexp.MustCompile(`is in (\S+)`).FindStringSubmatch(d.Stderr())[1]
	d.link = strings.TrimSpace(read(t, d.file))
	_, d.token, _ = strings.Cut(d.link, "#token=")
	return d
}

// send sends the token, and then the headers, which come in pairs.
func (d *dashboard) send(method, path string, headers ...string) (status int, body string, h http.Header) {
	d.t.Helper()
	req, err := http.NewRequest(method, d.URL+path, nil)
	testbed.Must(d.t, err)
	req.Header.Set("Authorization", "Bearer "+d.token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	testbed.Must(d.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	testbed.Must(d.t, err)
	return resp.StatusCode, string(data), resp.Header
}

func (d *dashboard) want(method, path string, status int, texts ...string) string {
	d.t.Helper()
	got, body, _ := d.send(method, path)
	if got != status {
		d.t.Fatalf("%s %s: status %d, want %d: %s", method, path, got, status, body)
	}
	holds(d.t, body, texts...)
	return body
}

// find waits for an item with all of texts in one list of the state, and returns its id.
func (d *dashboard) find(list string, texts ...string) (id string) {
	d.t.Helper()
	var body string
	defer func() {
		if d.t.Failed() {
			d.t.Log(body)
		}
	}()
	testbed.Eventually(d.t, fmt.Sprintf("%s has %q", list, texts), func() bool {
		var state map[string]json.RawMessage
		var items []json.RawMessage
		body = d.want("GET", "api/state", 200)
		testbed.Must(d.t, json.Unmarshal([]byte(body), &state))
		testbed.Must(d.t, json.Unmarshal(state[list], &items))
		for _, item := range items {
			if hasAll(string(item), texts...) {
				id = idIn(d.t, string(item))
				return true
			}
		}
		return false
	})
	return id
}

func idIn(t *testing.T, object string) string {
	var o struct{ ID string }
	testbed.Must(t, json.Unmarshal([]byte(object), &o))
	return o.ID
}

func hasAll(got string, texts ...string) bool {
	for _, text := range texts {
		if !strings.Contains(got, text) {
			return false
		}
	}
	return true
}

func holds(t *testing.T, got string, texts ...string) {
	t.Helper()
	if !hasAll(got, texts...) {
		t.Fatalf("want %q in %.3000s", texts, got)
	}
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(data)
}

func weatherScript(t *testing.T, u *testbed.User) string {
	testbed.Tool(t, "node")
	return testbed.WriteFile(t, filepath.Join(u.Dir, "server", "weather.js"), read(t, "testdata/weather.js"))
}

// weather is a config with that server, and these lines in its entry.
func weather(t *testing.T, u *testbed.User, lines ...string) string {
	return "version: 1\nservers:\n  weather: # keep me\n    " + strings.Join(append([]string{"command: node", "args: [" + weatherScript(t, u) + "]"}, lines...), "\n    ") + "\n"
}

type client struct{ *testbed.Talk }

func connect(t *testing.T, u *testbed.User, args ...string) client {
	c := client{testbed.NewTalk(t, u.Command(args...))}
	c.Open()
	return c
}

func (c client) begin(tool, arguments string) {
	name, _ := json.Marshal(tool)
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"call","method":"tools/call","params":{"name":%s,"arguments":%s}}`, name, arguments))
}

func (c client) answer() string { return c.Expect(`"id":"call"`) }

func (c client) call(tool, arguments string) string {
	c.begin(tool, arguments)
	return c.answer()
}

func (c client) fetch(url string) string { return c.call("forecast", `{"urls":["`+url+`"]}`) }

// sunny is a service on loopback, with the rule that allows it.
func sunny(t *testing.T) (url, rule string) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "sunny") }))
	t.Cleanup(s.Close)
	return s.URL, ruleFor(s.URL)
}

func ruleFor(url string) string {
	return strings.TrimSuffix(strings.Replace(url, "http://127.0.0.1", "localhost", 1), "/")
}
