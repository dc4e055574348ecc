package listen

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestMain(m *testing.M) {
	m.Run()
	testbed.StopEngines()
}

// web returns the path of a copy of testdata/web.js.
func web(t *testing.T, u *testbed.User) string {
	testbed.Tool(t, "node")
	source, err := os.ReadFile("testdata/web.js")
	testbed.Must(t, err)
	return testbed.WriteFile(t, filepath.Join(u.Dir, "server", "web.js"), string(source))
}

// configure names that server s, on port 3000.
func configure(t *testing.T, u *testbed.User, keys ...string) {
	u.Config(fmt.Sprintf("servers:\n  s:\n    command: node\n    args: [%s, 3000]\n    url: http://localhost:3000/mcp\n    %s\n", web(t, u), strings.Join(keys, "\n    ")))
}

// isolated gives a test a network of its own, so that it can name ports. It returns nil in the outer process.
func isolated(t *testing.T) *testbed.Net {
	t.Parallel()
	testbed.Binary(t)
	return testbed.Isolate(t)
}

func open(t *testing.T, u *testbed.User, args ...string) *testbed.Talk {
	t.Helper()
	talk := testbed.NewTalk(t, u.Command(args...))
	if answer := talk.Open(); !strings.Contains(answer, "serverInfo") {
		t.Fatal(answer)
	}
	return talk
}

func call(t *testing.T, talk *testbed.Talk, tool, arguments, want string) {
	t.Helper()
	talk.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"call","method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments))
	if answer := talk.Expect(`"id":"call"`); !strings.Contains(answer, want) {
		t.Fatalf("%s %s: want %q in %s", tool, arguments, want, answer)
	}
}

// post returns the answer's body, or nothing if there is no answer.
func post(url string, body []byte) []byte {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Post(url, "application/octet-stream", bytes.NewReader(body))
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	answer, _ := io.ReadAll(resp.Body)
	return answer
}

func answers(port int) bool {
	return string(post(fmt.Sprintf("http://127.0.0.1:%d/page", port), nil)) == "/page"
}
