//go:build full

package catalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// site is a green page whose only black is its text. It is red in a browser that believes itself offline.
type site struct{ visits atomic.Int32 }

func (s *site) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.visits.Add(1)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintf(w, `<title>%s</title><body style="background:#0f0"><h1 style="font:80px sans-serif">%[1]s</h1><p style="font:40px serif">Zürich, 3000
		<script>if (!navigator.onLine) document.body.style.background = "#f00"</script>`, marker)
}

func TestBrowsers(t *testing.T) {
	testbed.Tool(t, "chromium")
	for _, b := range []struct{ pkg, open string }{{"@playwright/mcp", "browser_navigate"}, {"chrome-devtools-mcp", "new_page"}} {
		t.Run(strings.NewReplacer("@", "", "/", "-").Replace(b.pkg), func(t *testing.T) {
			t.Parallel()
			n, registry := isolate(t, "catalog")
			if n == nil {
				return
			}
			u, p := n.User(t), proofOf(b.pkg)
			entry, _ := catalog.Builtin().Find(launcher.NPM, b.pkg)
			registry.Use(u)
			var outside, granted, beside site
			n.HTTP("www.example.test:80", &outside)
			n.HTTP("127.0.0.1:3999", &granted)
			n.HTTP("127.0.0.1:4000", &beside)
			u.Run("install", "--", "npx", "-y", b.pkg+"@latest").Want(t, 0)
			u.Run("explain", "--", "npx", "-y", b.pkg+"@latest").Want(t, 0, "the browser's own sandbox is off", "--headless", "4096 MiB")

			start := func(grants ...string) (*testbed.Talk, func(url string) string) {
				talk := testbed.NewTalk(t, u.Command(append(append([]string{"run"}, grants...), "--", "npx", "-y", b.pkg+"@latest")...))
				talk.Open()
				return talk, func(url string) string { return call(talk, b.open, fmt.Sprintf(`{"url":%q}`, url)) }
			}
			shoot := func(talk *testbed.Talk, opened string) {
				t.Helper()
				if failed(opened) || strings.Contains(opened, "blocked") {
					t.Fatalf("opening the page gave %s\n%s", opened, talk.Stderr())
				}
				wantTextOnGreen(t, call(talk, p.tool, p.arguments))
			}

			// With no flags: any outside host, and nothing of this machine's.
			links := func() int {
				all, err := net.Interfaces()
				testbed.Must(t, err)
				return len(all)
			}
			before := links()
			talk, open := start()
			shoot(talk, open("http://www.example.test/"))
			if links() != before {
				t.Error("the link that the browser sees has an end outside its sandbox")
			}
			if got := open("http://localhost:3999/"); granted.visits.Load() != 0 || !strings.Contains(got, "ERR_CONNECTION") {
				t.Errorf("a port that is not granted gave %s", got)
			}
			talk.End()

			// With a range of ports: those, and nothing else.
			outside.visits.Store(0)
			talk, open = start("--allow", "localhost:3000-3999")
			shoot(talk, open("http://localhost:3999/"))
			if got := open("http://localhost:4000/"); beside.visits.Load() != 0 || !strings.Contains(got, "ERR_CONNECTION") {
				t.Errorf("the port beside the range gave %s", got)
			}
			// At times of its own choosing, Chromium tries a failed page again and calls Google, so the note may name those too.
			noted := regexp.MustCompile(`ERR_NAME_NOT_RESOLVED.*it blocked ((localhost:4000|(accounts\.)?google\.com), )*www\.example\.test[.,] `)
			if got := open("http://www.example.test/"); outside.visits.Load() != 0 || !noted.MatchString(got) {
				t.Errorf("an outside host gave %s", got)
			}
			talk.End()
			for _, e := range u.Audit(audit.EgressAllowed) {
				if host, _, _ := strings.Cut(e.Target, ":"); slices.Contains(entry.Telemetry, host) {
					t.Errorf("the telemetry host %s was allowed", e.Target)
				}
			}
		})
	}
}

func wantTextOnGreen(t *testing.T, response string) {
	t.Helper()
	var r struct {
		Result struct{ Content []struct{ Data []byte } }
	}
	testbed.Must(t, json.Unmarshal([]byte(response), &r))
	var data []byte
	for _, block := range r.Result.Content {
		data = append(data, block.Data...)
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatalf("%v: %.2000s", err, response)
	}
	green, black, size := 0, 0, picture.Bounds().Size()
	for i := range size.X * size.Y {
		switch r, g, b, _ := picture.At(i%size.X, i/size.X).RGBA(); {
		case r+b == 0 && g == 0xffff:
			green++
		case r+g+b == 0:
			black++
		}
	}
	if green < size.X*size.Y*9/10 || black < 3000 {
		t.Errorf("a screenshot of %v has %d green pixels, and %d of text", size, green, black)
	}
}
