package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func logged(t *testing.T) (a *activity, record func(...audit.Record)) {
	dir := t.TempDir()
	log, err := audit.Open(dir)
	testbed.Must(t, err)
	t.Cleanup(func() { log.Close() })
	a = newActivity(dir)
	return a, func(records ...audit.Record) {
		for _, r := range records {
			r.Server = "s"
			testbed.Must(t, log.Record(r))
		}
		testbed.Must(t, a.catchUp())
	}
}

func TestTrafficGoesToTheCallsInFlight(t *testing.T) {
	a, record := logged(t)
	reach := func(target string, count int, call string, calls ...string) audit.Record {
		return audit.Record{Event: audit.EgressAllowed, Target: target, Count: count, Call: call, Calls: calls}
	}
	record(reach("idle.test:443", 0, ""), reach("idle.test:443", 0, ""),
		audit.Record{Event: audit.ToolCall, Call: "a"}, reach("one.test:443", 0, "a"),
		audit.Record{Event: audit.ToolCall, Call: "b"}, reach("both.test:443", 0, "", "a", "b"))
	record(audit.Record{Event: audit.ToolResult, Call: "a", Code: "ok"}, reach("one.test:443", 5, "a"))
	var got []string
	for _, r := range a.rows.newestFirst() {
		got = append(got, fmt.Sprint(r.Event, " ", r.Code, r.Traffic))
	}
	want := `tool_call running[{egress_allowed both.test:443  true 1}]
tool_call ok[{egress_allowed one.test:443  false 6} {egress_allowed both.test:443  true 1}]
between_calls [{egress_allowed idle.test:443  false 2}]`
	if strings.Join(got, "\n") != want {
		t.Fatalf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestOnlyTheEndOfALongLogIsReadAndKept(t *testing.T) {
	a, record := logged(t)
	const total = 2500
	var records []audit.Record
	for i := range total {
		records = append(records, audit.Record{Event: audit.EgressBlocked, Target: fmt.Sprintf("h%d.test", i), Reason: strings.Repeat("x", 2000)})
	}
	record(records...)
	r, denials := a.rows.newestFirst()[0], a.denials.newestFirst()
	if read := len(r.Traffic) + r.More; read >= total || read < mostUnread/2400 || len(r.Traffic) != mostTraffic {
		t.Errorf("%d records were read, and %d are listed", read, len(r.Traffic))
	}
	if len(denials) != mostDenials || len(a.links.values) != mostLinks || denials[0].What != "h2499.test" {
		t.Errorf("%d denials, %d links, newest %s", len(denials), len(a.links.values), denials[0].What)
	}
	if record(records[total-2]); a.denials.newestFirst()[0].Count != 2 {
		t.Errorf("a repeat gave %+v", a.denials.newestFirst()[0])
	}
}

func TestOffersFollowFromVerdicts(t *testing.T) {
	m := &manifest.Manifest{Name: "s", Origin: manifest.Origin{File: "/work.yaml"}, Network: manifest.Network{
		Mode: manifest.Allowlist, Allow: []string{"GET https://api.test/**"}, Deny: []string{"bad.test"},
	}}
	policy, err := rule.Compile(m)
	testbed.Must(t, err)
	for target, want := range map[string]string{
		"cdn.test:8443": "cdn.test:8443", "127.0.0.1:5432": "localhost:5432", "[fd00::1]:80": "[fd00::1]:80", "api.test:8443": "https://api.test:8443/**",
		"POST https://api.test/issues": "POST https://api.test/issues", "POST https://api.test/**": "", "POST,PUT https://api.test/issues": "",
		"bad.test:443": "", "169.254.169.254:80": "",
	} {
		v, err := policy.Explain(target) // which dials nothing
		testbed.Must(t, err)
		den := &denial{who: who{Server: "s"}, Event: audit.EgressBlocked, What: v.Target, Code: v.Code, Remedy: v.Remedy}
		o := den.offer([]*manifest.Manifest{m}, "/own.yaml")
		if o == nil && want == "" {
			continue
		}
		if o == nil || o.grant.Value != want || o.File != "/work.yaml" || o.Granted {
			t.Fatalf("%s: got %+v, want %q", target, o, want)
		}
		after := *m
		after.Network.Allow = []string{m.Network.Allow[0], want}
		if !den.offer([]*manifest.Manifest{&after}, "/own.yaml").Granted || den.offer([]*manifest.Manifest{&after, m}, "/own.yaml").Granted {
			t.Errorf("%s: it is granted when every process has the rule, and only then", target)
		}
		den.Remedy = "to allow it: " + m.HowToGrant("--allow", "*.other.test")
		if o := den.offer([]*manifest.Manifest{m}, "/own.yaml"); o != nil {
			t.Errorf("%s: the remedy's words led to %+v", target, o)
		}
	}
}
