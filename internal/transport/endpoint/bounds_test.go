package endpoint

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const health = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"

// posting is a whole request that posts body.
func posting(body string) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nAccept: application/json\r\nContent-Length: %d\r\n\r\n%s", token, len(body), body)
}

// overPipes runs a test against an endpoint with the default limits, on a clock of its own.
func overPipes(t *testing.T, test func(t *testing.T, p *testbed.Pipes)) {
	e, err := Listen(dirs.Dirs{}, Config{Addr: "0", MaxSessions: DefaultMaxSessions, SessionIdle: DefaultSessionIdle})
	testbed.Must(t, err)
	e.Close()
	synctest.Test(t, func(t *testing.T) {
		p, done := testbed.NewPipes(), make(chan error)
		e.listener = p
		go func() {
			done <- e.Serve(t.Context(), &script{ended: make(chan transport.Kind, 100)}, token, func(m string) { t.Error(m) })
		}()
		t.Cleanup(func() { testbed.Must(t, <-done) })
		test(t, p)
	})
}

func TestASlowClientIsCutOff(t *testing.T) {
	overPipes(t, func(t *testing.T, p *testbed.Pipes) {
		for _, c := range []struct {
			what, sent string
			lasts      time.Duration
		}{
			{"unfinished headers", strings.TrimSuffix(health, "\r\n"), 10 * time.Second},
			{"an unfinished body", strings.TrimSuffix(posting(initialize), "}"), 2 * time.Minute},
			{"an idle connection", health, 2 * time.Minute},
		} {
			testbed.Lasts(t, c.what, c.lasts, func() { _, _ = io.Copy(io.Discard, p.Send(t, c.sent)) })
		}
		testbed.Limit(t, 29, "EOF", func(seconds int) error {
			conn := p.Send(t, posting(initialize))
			time.Sleep(time.Duration(seconds)*time.Second + 999*time.Millisecond)
			return testbed.Status(conn)
		})
	})
}

func TestRequestsAtOnceAreBounded(t *testing.T) {
	overPipes(t, func(t *testing.T, p *testbed.Pipes) {
		open := 0
		testbed.Limit(t, 4096, `503 {"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"bulkhead: 4096 requests are open`, func(n int) error {
			for ; open < n-1; open++ {
				p.Send(t, strings.TrimSuffix(posting(initialize), "}"))
			}
			synctest.Wait()
			defer synctest.Wait()
			return testbed.Status(p.Send(t, posting(initialize)))
		})
	})
}

func TestAConnectionPastTheLimitWaits(t *testing.T) {
	overPipes(t, func(t *testing.T, p *testbed.Pipes) {
		for range 8191 {
			p.Send(t, "")
		}
		testbed.Lasts(t, "the wait of the last", 0, func() { testbed.Must(t, testbed.Status(p.Send(t, health))) })
		// The silent ones are then cut off.
		testbed.Lasts(t, "the wait of one more", 10*time.Second, func() { testbed.Must(t, testbed.Status(p.Send(t, health))) })
	})
}

func TestASessionGivesWayOnceIdleForAMinute(t *testing.T) {
	overPipes(t, func(t *testing.T, p *testbed.Pipes) {
		open := func(int) error { return testbed.Status(p.Send(t, posting(initialize))) }
		for n := range 63 {
			testbed.Must(t, open(n))
		}
		time.Sleep(59 * time.Second)
		testbed.Limit(t, 64, "--max-sessions", open)
		time.Sleep(2 * time.Second)
		testbed.Must(t, open(65))
	})
}

func TestWhatWaitsForAClientIsBounded(t *testing.T) {
	padded := func(n int) *wire.Message {
		return wire.NewNotification("n", wire.Object(wire.Field("a", wire.String(strings.Repeat("x", n)))))
	}
	costing := func(n int) *wire.Message { return padded(n - messageCost - len(padded(0).Line())) }
	testbed.Limit(t, 1<<20, "no open stream", func(waiting int) error {
		s := newSession(t.Context(), "id")
		testbed.Must(t, s.Send(costing(waiting), ""))
		return s.Send(padded(0), "")
	})
	mebibyte := costing(1 << 20)
	testbed.Limit(t, 32<<20, "reads too slowly", func(waiting int) error {
		s := newStream(&http.Request{Header: http.Header{"Accept": {header.EventStream}}})
		for _, m := range append(slices.Repeat([]*wire.Message{mebibyte}, 31), costing(waiting-31<<20)) {
			testbed.Must(t, s.push(m, false))
		}
		err := s.push(padded(0), false)
		testbed.Must(t, s.push(wire.NewResult("1", wire.Object()), true))
		return err
	})
}
