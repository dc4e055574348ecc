package guard

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/wire"
)

type trackedConn struct{ inflight.Set }

func (c *trackedConn) Calls() *inflight.Set { return &c.Set }

func TestACallOutlivesItsAnswerOnlyAsATaskThatTheClientTakes(t *testing.T) {
	const (
		legacyTask = `{"task":{"taskId":"t","status":"working"}}`
		modernTask = `{"resultType":"task","taskId":"t","status":"working"}`
		modern     = `{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":`
		takesTasks = modern + `{"extensions":{"io.modelcontextprotocol/tasks":{}}}}}`
	)
	synctest.Test(t, func(t *testing.T) {
		m, conn := &manifest.Manifest{}, &trackedConn{}
		answer := func(params, result string) {
			c := &Call{Call: exchange.New("tools/call", wire.Value(params), nil), Manifest: m, screen: &Screen{Process: Process{Conn: conn}}}
			c.openGrants()(wire.NewResult("0", wire.Value(result)))
		}
		want := func(n int, when string) {
			t.Helper()
			if synctest.Wait(); len(conn.List()) != n {
				t.Fatalf("%d calls are in flight %s", len(conn.List()), when)
			}
		}
		answer(`{}`, legacyTask)
		answer(modern+`{}}}`, modernTask)
		answer(takesTasks, `{"resultType":"input_required","requestState":"s"}`)
		answer(`{"task":{}}`, `{"task":{"taskId":"t","status":"failed"}}`)
		want(0, "after answers that start no task")

		answer(takesTasks, modernTask)
		want(1, "during a task")
		NoteTask(conn, wire.NewNotification("notifications/tasks", wire.Value(`{"taskId":"t","status":"completed"}`)))
		want(0, "after the server's word")

		answer(`{"task":{}}`, legacyTask)
		time.Sleep(m.Limits.CallTimeout() - time.Second)
		followTask(conn, exchange.New("tasks/get", wire.Value(`{"taskId":"t"}`), nil))
		time.Sleep(time.Minute)
		want(1, "after a poll")
		time.Sleep(m.Limits.CallTimeout())
		want(0, "when nobody polls")
	})
}

func TestACallCheckedAgainAfterAnEditNeedsItsApprovalAgain(t *testing.T) {
	with := func(approve manifest.Approve, network ...string) *manifest.Manifest {
		return &manifest.Manifest{Tools: manifest.Tools{Rules: []manifest.ToolRule{{Match: "t", Approve: approve, Network: network}}}}
	}
	for _, c := range []struct {
		before, after *manifest.Manifest
		refused       bool
	}{
		{with("always"), with("always"), false},
		{with("always"), with("always", "a.test"), true},
		{with("never"), with("once"), true},
		{with("never"), with("never", "a.test"), false},
	} {
		if f := (&Call{Tool: "t", askedUnder: c.before, Manifest: c.after}).stale(); (f != nil) != c.refused {
			t.Errorf("from %v to %v: %v", c.before.Tools, c.after.Tools, f)
		}
	}
}
