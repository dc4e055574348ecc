package remote

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// initializeWith opens a connection to a server on loopback, and returns how its first request ends.
func initializeWith(t *testing.T, serve http.HandlerFunc, then ...*wire.Message) error {
	far := httptest.NewServer(serve)
	defer far.Close()
	d := dirs.Under(t.TempDir(), "")
	log, err := audit.Open(d.Audit())
	testbed.Must(t, err)
	defer log.Close()
	m := &manifest.Manifest{Name: "far", Remote: &manifest.Remote{URL: far.URL}, Network: manifest.Network{Mode: manifest.Allowlist}}
	c, err := Dial(t.Context(), compartment.Host{Dirs: d, Audit: log, Notify: func(string) {}}, m)
	testbed.Must(t, err)
	defer c.Close()
	for _, request := range append([]*wire.Message{wire.NewRequest("1", "initialize", wire.Object())}, then...) {
		testbed.Must(t, c.Send(request))
		response, _, err := c.Receive()
		if _, err := (exchange.Outcome{Response: response, Err: err}).Result(); err != nil {
			return err
		}
	}
	return nil
}

func greet(w http.ResponseWriter) {
	w.Header().Set("Content-Type", header.JSON)
	w.Header().Set(header.Session, "s")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":%q}}`, wire.LatestLegacy)
}

func TestRedirectsAreBounded(t *testing.T) {
	testbed.Limit(t, 5, "more than 5 times", func(n int) error {
		return initializeWith(t, func(w http.ResponseWriter, r *http.Request) {
			if hops := len(r.URL.RawQuery); hops < n {
				http.Redirect(w, r, "/?"+strings.Repeat("x", hops+1), http.StatusTemporaryRedirect)
				return
			}
			greet(w)
		})
	})
}

func TestTriesToResumeAStreamAreBounded(t *testing.T) {
	testbed.Limit(t, 5, "5 tries to resume", func(n int) error {
		var tries atomic.Int32
		return initializeWith(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", header.EventStream)
			switch {
			case r.Header.Get(header.Session) == "":
				greet(w)
			case r.Method == http.MethodPost:
				fmt.Fprint(w, "retry: 1\nid: first\ndata:\n\n")
			case r.Header.Get("Last-Event-ID") == "first" && int(tries.Add(1)) == n:
				fmt.Fprint(w, `data: {"jsonrpc":"2.0","id":2,"result":{}}`+"\n\n")
			}
		}, wire.NewRequest("2", "ping", nil))
	})
}
