//go:build full

package soak

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

var calls = flag.Int("calls", 5000, "how many calls the soak makes")

const (
	clients = 50
	// lanes is how many calls each client has in flight.
	lanes = 2
	// edits is how often the config changes in a round. Every third edit restarts a server.
	edits = 12
	// pastAPipe is the size of a request that can't be written whole to a server that isn't reading.
	pastAPipe = 96 << 10
)

// kind is one sort of call. Weights are out of 10,000, and echo has the rest.
type kind struct {
	tool   string
	weight int
	count  int
	// unanswered ones must end in an error.
	unanswered bool
}

var kinds = []kind{
	{"late", 1000, 5, false}, {"twice", 300, 0, false}, {"large", 100, 256 << 10, false}, {"unlisted", 100, 0, true},
	{"echo", 200, pastAPipe, false}, {"flood", 20, 200, false}, {"deaf", 10, 200, false}, {"stall", 5, 0, true},
}

type soak struct {
	t    *testing.T
	u    *testbed.User
	e    *testbed.Endpoint
	edit int

	mu       sync.Mutex
	outcomes map[string]int
}

func (s *soak) configure() {
	s.edit++
	entry := "  %s: {command: %q, args: [%[1]s], env: {TALLY: %[3]q, ROUND: '%d'}, filesystem: {write: [%q]}, network: {allow: [h%d.example.test]}, limits: {timeout: 5s}}\n"
	config := "version: 1\nservers:\n"
	for i, era := range []string{"legacy", "modern"} {
		config += fmt.Sprintf(entry, era, testbed.Unruly(s.t), filepath.Join(s.u.Dir, "tally"), s.roundOf(i), s.u.Dir, s.edit+100)
	}
	next := testbed.WriteFile(s.t, filepath.Join(s.u.Bulkhead, "next"), config)
	testbed.Must(s.t, os.Rename(next, filepath.Join(s.u.Bulkhead, "bulkhead.yaml")))
}

// roundOf is the ROUND that the config now gives a server.
func (s *soak) roundOf(server int) int { return (s.edit + 3*server) / 6 }

// call checks that the answer is the call's own, and counts how it ended.
func (s *soak) call(c *testbed.Caller, id int, server string, k kind) (ok bool) {
	text := fmt.Sprintf("%p-%d", c, id)
	pad := ""
	if k.tool == "echo" {
		pad = strings.Repeat("x", k.count)
	}
	a, err := c.Call(id, server+"__"+k.tool, fmt.Sprintf(`{"text":%q,"count":%d,"pad":"%s"}`, text, k.count, pad))
	outcome := "ok"
	switch {
	case err != nil:
		s.t.Error(err)
		outcome = "no answer"
	case a.Error != nil:
		outcome = "error " + a.Error.Data.Code
	case a.Result.IsError:
		outcome = "refused"
	case a.Text() != text || k.unanswered:
		s.t.Errorf("the call %s of %s got the answer of %s", text, k.tool, a.Text())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcomes[outcome]++
	return outcome == "ok"
}

// round has all clients make their calls, and leave. Clients use the same ids.
func (s *soak) round(total int) {
	var made atomic.Int64
	var running sync.WaitGroup
	due := make(chan struct{}, edits)
	for client := range clients {
		c := testbed.NewCaller(s.t, s.e.URL, "", client%2 == 0)
		running.Go(func() {
			defer c.Close()
			var lanesRunning sync.WaitGroup
			for lane := range lanes {
				lanesRunning.Go(func() {
					random := rand.New(rand.NewPCG(1, uint64(client*lanes+lane)))
					for id := lane; id < total/clients && !s.t.Failed(); id += lanes {
						k, n := pick(random), int(made.Add(1))
						if n%(total/edits) == 0 {
							due <- struct{}{}
						} else if n%(total/20) == 7 {
							k = kind{tool: "die", unanswered: true}
						}
						s.call(c, id, []string{"legacy", "modern"}[random.IntN(2)], k)
					}
				})
			}
			lanesRunning.Wait()
		})
	}
	go func() {
		running.Wait()
		close(due)
	}()
	for range due {
		s.configure()
	}
}

func pick(random *rand.Rand) kind {
	n := random.IntN(10_000)
	for _, k := range kinds {
		if n -= k.weight; n < 0 {
			return k
		}
	}
	return kind{tool: "echo"}
}

// rest leaves the two shared servers running as last configured, and the collector's view of the heap fresh.
func (s *soak) rest() {
	c := testbed.NewCaller(s.t, s.e.URL, "", false)
	defer c.Close()
	for i, server := range []string{"legacy", "modern"} {
		testbed.Eventually(s.t, server+" has the last edit", func() bool { return s.call(c, 0, server, kind{tool: "round", count: s.roundOf(i)}) })
		left := 200
		testbed.Eventually(s.t, server+" answers again", func() bool {
			for left > 0 && s.call(c, left, server, kind{tool: "large", count: 128 << 10}) {
				left--
			}
			return left == 0
		})
	}
}

func TestSoak(t *testing.T) {
	s := &soak{t: t, u: testbed.NewUser(t), outcomes: map[string]int{}}
	s.configure()
	s.u.Patience = 20 * time.Minute
	s.e = s.u.ServeHTTP("serve", "--http", "0", "--no-auth", "--metrics", "0")
	s.rest()
	before := settled(t, s.e)
	s.round(*calls)
	var after usage
	for range 5 {
		s.rest()
		if after = settled(t, s.e); after.within(before) {
			break
		}
	}
	t.Logf("before: %+v\nafter: %+v\noutcomes: %v", before, after, s.outcomes)
	if !after.within(before) {
		t.Error("the gateway holds more than it did before the soak")
	}
	if s.outcomes["ok"] < *calls*3/4 || s.outcomes["error server_exited"] == 0 {
		t.Error("the calls did not meet the intended mix of answers and deaths")
	}
	testbed.Must(t, s.e.Cmd.Process.Signal(os.Interrupt))
	_ = s.e.Cmd.Wait()
	s.checkLog()
}

// checkLog compares the audit log with what the servers and the clients saw.
func (s *soak) checkLog() {
	s.u.Run("audit", "verify").Want(s.t, 0, "intact")
	recorded, open, succeeded := map[string]int{}, map[string]bool{}, 0
	for _, r := range s.u.Audit(audit.ToolCall, audit.ToolResult) {
		if open[r.Call] == (r.Event == audit.ToolCall) {
			s.t.Fatalf("out of turn: %+v", r)
		}
		if r.Event == audit.ToolCall {
			open[r.Call] = true
			recorded[r.Tool]++
		} else if delete(open, r.Call); r.Code == "ok" {
			succeeded++
		}
	}
	if len(open) > 0 || succeeded != s.outcomes["ok"] {
		s.t.Errorf("%d calls have no result on record; %d succeeded by the log, and %d by the clients", len(open), succeeded, s.outcomes["ok"])
	}
	tally, err := os.ReadFile(filepath.Join(s.u.Dir, "tally"))
	testbed.Must(s.t, err)
	unseen := maps.Clone(recorded)
	for tool := range strings.FieldsSeq(string(tally)) {
		if unseen[tool]--; unseen[tool] < 0 {
			s.t.Fatalf("servers saw more calls of %s than the %d on record", tool, recorded[tool])
		}
	}
}
