package journal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/rule"
)

type sink struct {
	records []audit.Record
	told    []string
}

func (s *sink) Record(r audit.Record) error {
	s.records = append(s.records, r)
	return nil
}

func (s *sink) total(event audit.Event) (n int) {
	for _, r := range s.records {
		if r.Event == event {
			n += max(1, r.Count)
		}
	}
	return n
}

func start(t *testing.T) (*Journal, *sink) {
	s := &sink{}
	j := New(Config{Server: "s", Audit: s, Notify: func(m string) { s.told = append(s.told, m) }, Mask: strings.NewReplacer("hunter2", "***").Replace})
	t.Cleanup(j.Flush)
	return j, s
}

func TestARepeatedDenialIsToldOnceAndCountedInFull(t *testing.T) {
	j, s := start(t)
	before := j.Mark()
	for range 5000 {
		j.Blocked(rule.Block("hunter2.test", "c", "why"))
	}
	j.Flush()
	if len(s.told) != 1 || len(s.records) != Repeats+1 || s.total(audit.EgressBlocked) != 5000 {
		t.Errorf("%d messages, %d records for %d events", len(s.told), len(s.records), s.total(audit.EgressBlocked))
	}
	since := j.Since(before)
	if len(since) != 1 || len(j.Since(j.Mark())) != 0 || strings.Contains(fmt.Sprint(since, s), "hunter2") {
		t.Errorf("since the mark: %+v; reported: %+v", since, s)
	}
}

func TestAFloodOfDifferentDenialsIsBoundedAndCounted(t *testing.T) {
	j, s := start(t)
	for i := range 5000 {
		j.Blocked(rule.Block(fmt.Sprint(i, ".test"), "c", "why"))
	}
	if err := j.Allowed(rule.Verdict{Target: "a.test:443"}); err != nil || s.total(audit.EgressAllowed) != 1 {
		t.Errorf("the flood crowded out what is allowed: %v", err)
	}
	j.Flush()
	if len(s.told) != MaxMessages+1 || len(s.records) != MaxDenials+2 || s.total(audit.EgressBlocked) != 5000 || len(j.Since(0)) != maxRecent {
		t.Errorf("%d messages, %d records for %d events", len(s.told), len(s.records), s.total(audit.EgressBlocked))
	}
}

func TestTargetsThatCantBeRecordedAreRefusedUntilTheNextMinute(t *testing.T) {
	j, s := start(t)
	verdict := func(i int) rule.Verdict { return rule.Verdict{Target: fmt.Sprint(i, ".test:443")} }
	for i := range MaxTargets + 500 {
		var err error
		if looked := false; i%2 == 0 {
			err = j.Allowed(verdict(i))
		} else if err = j.LookUp(verdict(i), func() error { looked = true; return nil }); looked != (err == nil) {
			t.Fatalf("target %d: %v, and looked up: %v", i, err, looked)
		}
		if (err == nil) != (i < MaxTargets) {
			t.Fatalf("target %d: %v", i, err)
		}
	}
	if err := j.Allowed(verdict(0)); err != nil || s.total(audit.LimitHit) == 0 || len(s.records) > MaxTargets+Repeats {
		t.Errorf("a known target: %v; %d records", err, len(s.records))
	}
	if j.Flush(); j.Allowed(verdict(-1)) != nil {
		t.Error("the limit outlasts its minute")
	}
}

func TestManyDifferentRequestsAreCountedUnderTheirHost(t *testing.T) {
	j, s := start(t)
	host, _ := rule.ParseTarget("a.test:443", 0)
	for i := range 5000 {
		if err := j.Request(rule.Verdict{Target: fmt.Sprint("GET https://a.test/", i)}, host); err != nil {
			t.Fatal(err)
		}
	}
	if j.Flush(); len(s.records) > detailed+2 || s.total(audit.EgressAllowed) != 5000 {
		t.Errorf("%d records for %d requests", len(s.records), s.total(audit.EgressAllowed))
	}
}
