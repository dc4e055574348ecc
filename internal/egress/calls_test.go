package egress

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/egress/journal"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWhatACallAllowedEndsWithIt(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		n.HTTPS("api.example.test:443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Header.Get("Upgrade") != "":
				conn, _, _ := http.NewResponseController(w).Hijack()
				fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
				echo(conn)
			case strings.HasSuffix(r.URL.Path, "/stream"):
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}
		}))
		m := withRules("allow https://api.example.test/free/**")
		own := []string{"https://api.example.test/own/**"}
		m.Tools.Rules = []manifest.ToolRule{{Match: "t", Network: own}}
		r := startWith(t, m)
		end := r.calls.Begin(inflight.Call{ID: "1", Tool: "t", Network: own})

		sockets := map[string]func() bool{}
		for _, path := range []string{"free", "own"} {
			conn := r.dialTLS("api.example.test:443", "api.example.test")
			fmt.Fprintf(conn, "GET /%s/ws HTTP/1.1\r\nHost: api.example.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n", path)
			resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
			testbed.Must(t, err)
			resp.Body.Close()
			if sockets[path] = func() bool { return echoes(conn, "word") }; !sockets[path]() {
				t.Fatalf("no WebSocket at %s: %s", path, resp.Status)
			}
		}
		clients := []*http.Client{r.client(false), r.client(true)}
		var streams []io.Reader
		for _, c := range clients {
			resp, err := c.Get("https://api.example.test/own/stream")
			testbed.Must(t, err)
			defer resp.Body.Close()
			streams = append(streams, resp.Body)
			send(c, "GET https://api.example.test/own/x").want(t, 200, "")
		}

		mark := r.Mark()
		end()
		for _, stream := range streams {
			if _, err := io.ReadAll(stream); err == nil {
				t.Fatal("a cut response looks whole")
			}
		}
		testbed.Eventually(t, "the tool's WebSocket is cut", func() bool { return !sockets["own"]() })
		if !sockets["free"]() || len(r.DenialsSince(mark)) > 0 || !r.has(audit.EgressBlocked, CodeCallEnded) {
			t.Fatalf("too much was cut or told, or too little recorded:\n%s", r.reported())
		}
		for _, c := range clients {
			send(c, "GET https://api.example.test/own/x").want(t, 403, "only during a call to t")
			send(c, "GET https://api.example.test/free/x").want(t, 200, "")
		}
	})
}

func TestEachOfManyCallsIsOnRecordAndNoneIsAFlood(t *testing.T) {
	r := start(t, "allow a.test")
	const calls = 5 * journal.MaxTargets
	for i := range calls {
		end := r.calls.Begin(inflight.Call{ID: fmt.Sprint(i)})
		for range 3 {
			v, err := r.Policy().Explain("a.test")
			testbed.Must(t, err)
			testbed.Must(t, r.journal.Allowed(v))
		}
		end()
	}
	r.journal.Flush()
	counts := map[string]int{}
	for _, record := range r.records {
		counts[record.Call] += max(record.Count, 1)
	}
	for i := range calls {
		if n := counts[fmt.Sprint(i)]; n != 3 {
			t.Fatalf("call %d has %d connections on record", i, n)
		}
	}
}
