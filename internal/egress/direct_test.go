package egress

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestADirectLookUpIsRecordedBeforeItLeaves(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		want := n.Addr("first.test")
		n.Addr("second.test")
		r := start(t, "mode direct")
		if got, err := r.resolver.LookupHost(t.Context(), "first.test"); err != nil || got[0] != want.String() {
			t.Fatalf("it resolves to %v, %v", got, err)
		}
		if !r.has(audit.EgressAllowed, "allowed") || !strings.Contains(r.reported(), "first.test") {
			t.Errorf("on record: %s", r.reported())
		}
		r.state.Lock()
		r.broken = true
		r.state.Unlock()
		if _, err := r.resolver.LookupHost(t.Context(), "second.test"); err == nil || n.Asked("second.test") {
			t.Errorf("a look-up left without a record: %v", err)
		}
	})
}
