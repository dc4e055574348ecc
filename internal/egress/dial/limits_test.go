package dial

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestANamesAddressesAreBounded(t *testing.T) {
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	target, err := rule.ParseTarget("a.test:443", 0)
	testbed.Must(t, err)
	for _, count := range []int{16, 17} {
		n.Name("a.test", strings.Split(testbed.Numbered(count, "203.0.113.1#"), ",")...)
		route, err := New(dirs.Dirs{}, nil).Route(t.Context(), Order{Target: target, NoProxy: true, Screen: func(netip.Addr, rule.Own) rule.Verdict { return rule.Verdict{Allowed: true} }})
		if testbed.Must(t, err); len(route.addrs) != 16 {
			t.Errorf("%d of %d addresses would be tried", len(route.addrs), count)
		}
	}
}

// answering is a peer that answers a request with a head of this size.
func answering(t *testing.T, size int) net.Conn {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { ours.Close() })
	go func() {
		const start, end = "HTTP/1.1 204 OK\r\nPad: ", "\r\n\r\n"
		if _, err := http.ReadRequest(bufio.NewReader(theirs)); err == nil {
			_, _ = io.WriteString(theirs, start+strings.Repeat("x", size-len(start+end))+end)
		}
	}()
	return ours
}

func get(conn net.Conn, url string) error {
	client := http.Client{Transport: pooled(func(context.Context, string) (net.Conn, error) { return conn, nil })}
	resp, err := client.Get(url)
	if err == nil {
		resp.Body.Close()
	}
	return err
}

func TestAnUpstreamsHeadIsBounded(t *testing.T) {
	testbed.Limit(t, 1<<20, "exceeded 1048576 bytes", func(n int) error { return get(answering(t, n), "http://a.test") })
	target, err := rule.ParseTarget("a.test:443", 0)
	testbed.Must(t, err)
	testbed.Limit(t, 64<<10, "longer than 64 KiB", func(n int) error { return askToConnect(answering(t, n), nil, target) })
}

func TestASilentUpstreamIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer theirs.Close()
		testbed.Lasts(t, "the handshake", 30*time.Second, func() {
			if err := get(ours, "https://a.test"); !strings.Contains(fmt.Sprint(err), "handshake timeout") {
				t.Errorf("got %v", err)
			}
		})
	})
}
