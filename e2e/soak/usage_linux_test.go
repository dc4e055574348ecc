//go:build full

package soak

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// usage is what a gateway holds.
type usage struct{ goroutines, descriptors, heapBytes int }

// within lets the heap keep what maps and the messages in flight at a collection add.
func (u usage) within(before usage) bool {
	return u.goroutines <= before.goroutines && u.descriptors <= before.descriptors && u.heapBytes <= before.heapBytes+2<<20
}

func measure(t *testing.T, e *testbed.Endpoint) (u usage) {
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", e.Cmd.Process.Pid))
	testbed.Must(t, err)
	u.descriptors = len(open)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(regexp.MustCompile(`metrics are at (\S+)`).FindStringSubmatch(e.Stderr())[1])
	testbed.Must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	testbed.Must(t, err)
	for name, into := range map[string]*int{"go_goroutines": &u.goroutines, "go_gc_heap_live_bytes": &u.heapBytes} {
		_, value, _ := strings.Cut(string(page), "\n"+name+" ")
		_, err := fmt.Sscan(value, into)
		testbed.Must(t, err)
	}
	return u
}

// settled waits for two like measurements, since sandboxes and connections take a moment to end.
func settled(t *testing.T, e *testbed.Endpoint) (u usage) {
	testbed.Eventually(t, "the gateway is at rest", func() bool {
		time.Sleep(500 * time.Millisecond)
		last := u
		u = measure(t, e)
		return u == last
	})
	return u
}
