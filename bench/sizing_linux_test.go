package bench

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// cpuSeconds is the time that a process itself has run, without its children.
func cpuSeconds(b *testing.B, pid int) float64 {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	testbed.Must(b, err)
	var user, system float64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	testbed.Must(b, err)
	return (user + system) / 100
}

// One gateway on HTTP, whose tenants each have a session and a running server of their own.
func BenchmarkSharedGateway(b *testing.B) {
	const tenants, callers, callsEach = 200, 50, 1000
	user := testbed.NewUser(b)
	user.Patience = 10 * time.Minute
	token := func(i int) string { return fmt.Sprintf("token-%032d", i) }
	config := fmt.Sprintf("servers:\n  s: {command: %q, args: [legacy]}\nprofiles:\n  all: [s]\ntenants:\n", testbed.Unruly(b))
	for i := range tenants + 1 {
		config += fmt.Sprintf("  t%d: {profile: all, tokens: {main: 'sha256:%x'}}\n", i, sha256.Sum256([]byte(token(i))))
	}
	user.Config(config)
	e := user.ServeHTTP("serve", "--http", "0", "--metrics", "0")
	pid := e.Cmd.Process.Pid
	call := func(c *testbed.Caller, id int) {
		if a, err := c.Call(id, "s__echo", `{"text":"answered"}`); a.Text() != "answered" {
			b.Errorf("%+v, %v", a, err)
		}
	}
	// What the gateway holds, and that with its guests.
	memory := func() (own, all float64) { return ownMiB(b, pid), addedMiB(b, pid, "", "legacy") }
	call(testbed.NewCaller(b, e.URL, token(tenants), true), 0)
	firstOwn, firstAll := memory()
	clients := make([]*testbed.Caller, tenants)
	for i := range clients {
		clients[i] = testbed.NewCaller(b, e.URL, token(i), true)
		call(clients[i], 0)
	}
	spent := cpuSeconds(b, pid)
	took := timed(func() {
		var running sync.WaitGroup
		for _, c := range clients[:callers] {
			running.Go(func() {
				for id := 0; id < callsEach && !b.Failed(); id++ {
					call(c, id)
				}
			})
		}
		running.Wait()
	})()
	own, all := memory()
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	testbed.Must(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(callers*callsEach/took.Seconds(), "calls/s")
	b.ReportMetric((cpuSeconds(b, pid)-spent)*1e6/(callers*callsEach), "µs-cpu/call")
	b.ReportMetric(firstAll, "MiB-first-tenant")
	b.ReportMetric((own-firstOwn)/tenants, "MiB-gateway/tenant")
	b.ReportMetric((all-firstAll)/tenants, "MiB-with-guest/tenant")
	b.ReportMetric(float64(len(open))/tenants, "descriptors/tenant")
}

// What a typical server holds itself, when ten of it share their program.
func BenchmarkMemoryOfANodeServer(b *testing.B) {
	const copies = 10
	user, pids := testbed.NewUser(b), []int{}
	for range copies {
		cmd := bare(b, user, nodeServer(b, "server-everything")...)
		echoes(b, cmd, 16)()
		pids = append(pids, cmd.Process.Pid)
	}
	var total float64
	for _, pid := range pids {
		total += ownMiB(b, pid)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total/copies, "MiB")
}
