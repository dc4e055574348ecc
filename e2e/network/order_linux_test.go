package network

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// A refusal that a server hears of first could miss the result and the records of its call.
func TestALoopbackRefusalIsOnRecordBeforeTheServerHearsOfIt(t *testing.T) {
	const script = `console.log("up")
setTimeout(() => require("net").connect(2526, "127.0.0.1").on("error", () => console.log("refused at", Date.now())), 300)
process.stdin.resume()`
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		u := n.User(t)
		talk := testbed.NewTalk(t, u.Command("exec", "--", "node", "-e", script))
		talk.Expect("up")
		// A pause of the gateway stands for a busy machine.
		testbed.Must(t, talk.Cmd.Process.Signal(syscall.SIGSTOP))
		time.Sleep(600 * time.Millisecond)
		testbed.Must(t, talk.Cmd.Process.Signal(syscall.SIGCONT))
		var heard int64
		_, err := fmt.Sscanf(talk.Expect("refused at"), "refused at %d", &heard)
		testbed.Must(t, err)
		talk.End()
		records := u.Audit(audit.EgressBlocked)
		if n.Backend.OwnKernel && len(records) == 0 {
			return // there the server is refused, and the gateway isn't told
		}
		if len(records) != 1 {
			t.Fatalf("the records are %+v", records)
		}
		if recorded, err := time.Parse(time.RFC3339, records[0].Time); err != nil || recorded.UnixMilli() > heard {
			t.Errorf("it heard at %v, and the record is of %s", time.UnixMilli(heard).UTC(), records[0].Time)
		}
	})
}
