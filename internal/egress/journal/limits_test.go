package journal

import (
	"strconv"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestARecordNamesTheOldestCalls(t *testing.T) {
	for _, n := range []int{256, 257} {
		s, calls := &sink{}, new(inflight.Set)
		for i := range n {
			calls.Begin(inflight.Call{ID: strconv.Itoa(i)})
		}
		j := New(Config{Server: "s", Audit: s, Calls: calls, Mask: strings.Clone})
		testbed.Must(t, j.Allowed(rule.Verdict{Target: "a.test:443"}))
		if j.Flush(); len(s.records[0].Calls) != 256 || s.records[0].Calls[255] != "255" {
			t.Errorf("of %d calls it names %v", n, s.records[0].Calls)
		}
	}
}

func TestDropsThatWereNotReadAreCounted(t *testing.T) {
	j, s := start(t)
	j.Overflow(1000)
	j.Overflow(1)
	if j.Flush(); len(s.records) != 1 || s.records[0].Code != "egress_flood" || s.records[0].Count != 1001 {
		t.Errorf("on record: %+v", s.records)
	}
}
