package egress

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWebSocket(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		// It answers each message with the same, a fragment for each part between |, and the token's halves for $1 and $2.
		n.HTTPS("a.test:443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover})
			if err != nil {
				return
			}
			conn.SetReadLimit(-1)
			got := r.Header.Get("Authorization")
			fill := strings.NewReplacer("$1", got[:20], "$2", got[20:]).Replace
			for {
				_, message, err := conn.Read(r.Context())
				if err != nil || string(message) == "bye" {
					conn.Close(websocket.StatusGoingAway, fmt.Sprint(got == token, " ", got))
					return
				}
				if !strings.Contains(string(message), "|") {
					_ = conn.Write(r.Context(), websocket.MessageText, []byte(fill(string(message))))
					continue
				}
				out, _ := conn.Writer(r.Context(), websocket.MessageText)
				for part := range strings.SplitSeq(string(message), "|") {
					fmt.Fprint(out, fill(part))
				}
				out.Close()
			}
		}))
		r := start(t, "secret a.test")
		conn, _, err := websocket.Dial(t.Context(), "wss://a.test/", &websocket.DialOptions{ //nolint:bodyclose // Dial owns the body
			HTTPClient: r.client(false), HTTPHeader: http.Header{"Authorization": {r.placeholder}}, CompressionMode: websocket.CompressionContextTakeover,
		})
		testbed.Must(t, err)
		conn.SetReadLimit(-1)
		fill := strings.NewReplacer("$1", r.placeholder[:20], "$2", r.placeholder[20:], "|", "").Replace
		padding := strings.Repeat(".", 32<<10-10)
		for _, message := range []string{"", "ends in ghp_", "$1$2", "a $1|$2 b|ghp", padding + "$1$2" + padding + padding, padding + "$1|$2"} {
			testbed.Must(t, conn.Write(t.Context(), websocket.MessageText, []byte(message)))
			if _, got, err := conn.Read(t.Context()); err != nil || string(got) != fill(message) {
				t.Fatalf("%q came back as %q: %v", strings.Trim(message, "."), strings.Trim(string(got), "."), err)
			}
		}
		testbed.Must(t, conn.Write(t.Context(), websocket.MessageText, []byte("bye")))
		if _, _, err := conn.Read(t.Context()); err == nil || !strings.Contains(err.Error(), "true "+r.placeholder) {
			t.Errorf("the close: %v", err)
		}
	})
}

func TestAWebSocketThatCompressesUnaskedIsRefused(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		n.HTTPS("a.test:443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: websocket\r\n",
				map[string]string{"/says": "Sec-WebSocket-Extensions: permessage-deflate\r\n"}[r.URL.Path], "\r\n\xc1\x06canary")
		}))
		r := start(t, "secret a.test")
		for path, status := range map[string]int{"/says": http.StatusBadGateway, "/silent": http.StatusSwitchingProtocols} {
			mark := r.Mark()
			send(r.client(false), "GET https://a.test"+path, "Connection", "Upgrade", "Upgrade", "websocket").want(t, status, "")
			testbed.Eventually(t, "it is refused", func() bool { return r.Mark() > mark })
			r.wantBlocked(mark, CodeUnreadable)
		}
	})
}
