package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// growth reports the time and memory that some work takes, and ten times as much.
func growth(b *testing.B, rounds, n int, work func(n int) (took time.Duration, mib float64)) {
	var mib [2]float64
	at := func(i, n int) subject {
		return func() (took time.Duration) {
			took, mib[i] = work(n)
			return took
		}
	}
	took := medians(rounds, at(0, n), at(1, 10*n))
	reportRatio(b, "tenth", took[1], took[0])
	b.ReportMetric(mib[1], "MiB")
	b.ReportMetric(mib[0], "MiB-tenth")
}

// From the start of serve until each server has answered a call.
func BenchmarkGrowthOfServers(b *testing.B) {
	growth(b, 5, 10, func(n int) (time.Duration, float64) {
		user, config := testbed.NewUser(b), "servers:\n"
		for i := range n {
			config += fmt.Sprintf("  s%d: {command: %q, args: [legacy]}\n", i, testbed.Unruly(b))
		}
		user.Config(config)
		start, c := time.Now(), testbed.NewTalk(b, user.Command("serve"))
		defer c.End()
		c.Open()
		for i := range n {
			c.Send(testbed.Order(fmt.Sprint(i), fmt.Sprintf("s%d__echo", i), map[string]any{"text": "answered"}))
		}
		for range n {
			c.Expect("answered")
		}
		return time.Since(start), addedMiB(b, c.Cmd.Process.Pid, "", "legacy")
	})
}

// callsAtOnce times n calls, of which the server answers none until it has all.
func callsAtOnce(b *testing.B, n, size int) (time.Duration, float64) {
	c := testbed.NewTalk(b, confined(testbed.NewUser(b), testbed.Unruly(b), "legacy"))
	defer c.End()
	c.Open()
	c.Send(testbed.Order("0", "echo", map[string]any{"text": "warm"}))
	c.Expect("warm")
	calls := make([]string, n)
	for i := range calls {
		calls[i] = testbed.Order(fmt.Sprint(i), "gather", map[string]any{"text": "answered" + strings.Repeat("x", size), "count": n})
	}
	took := timed(func() {
		c.Send(calls...)
		for range n {
			c.Expect("answered")
		}
	})()
	return took, addedMiB(b, c.Cmd.Process.Pid, "", "legacy")
}

func BenchmarkGrowthOfCallsInFlight(b *testing.B) {
	growth(b, 21, 100, func(n int) (time.Duration, float64) { return callsAtOnce(b, n, 0) })
}

func BenchmarkGrowthOfMessages(b *testing.B) {
	growth(b, 5, 1<<20, func(size int) (time.Duration, float64) { return callsAtOnce(b, 1, size) })
}

func BenchmarkGrowthOfTheAuditLog(b *testing.B) {
	users := map[int]*testbed.User{}
	for _, n := range []int{100_000, 1_000_000} {
		users[n] = testbed.NewUser(b)
		log, err := audit.Open(users[n].AuditDir())
		testbed.Must(b, err)
		for range n {
			testbed.Must(b, log.Record(audit.Record{Server: "s", Event: audit.ToolCall, Tool: "echo"}))
		}
		testbed.Must(b, log.Close())
	}
	for name, args := range map[string][]string{"verify": {"audit", "verify"}, "read": {"audit", "--server", "other"}, "start": {"exec", "--", "true"}} {
		b.Run(name, func(b *testing.B) {
			growth(b, 3, 100_000, func(n int) (time.Duration, float64) {
				cmd, start := users[n].Command(args...), time.Now()
				testbed.Must(b, cmd.Start())
				peak := make(chan float64)
				go func() { peak <- lastPeakMiB(cmd.Process.Pid) }()
				testbed.Must(b, cmd.Wait())
				return time.Since(start), <-peak
			})
		})
	}
}
