package egress

import (
	"strings"
	"testing"

	dns "golang.org/x/net/dns/dnsmessage"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/text"
)

// inert fails at a record whose words a query has filled with anything but plain text.
type inert struct{}

func (inert) Record(r audit.Record) error {
	if words := r.Target + r.Reason + r.Remedy; text.Line(words) != words {
		panic("on record: " + text.Line(words))
	}
	return nil
}

func FuzzDNSQuery(f *testing.F) {
	for _, name := range []string{"good.test.", "GOOD.test.", "good.test.evil.test.", "a.localhost.", "1.2.3.4.", "\x1b[2J.test.", "."} {
		packet, err := (&dns.Message{Questions: []dns.Question{{Name: dns.MustNewName(name), Type: dns.TypeA, Class: dns.ClassINET}}}).Pack()
		testbed.Must(f, err)
		f.Add(packet)
	}
	g, err := New(Config{Manifest: withRules("allow good.test:443"), Audit: inert{}, Dirs: dirs.Under(f.TempDir(), ""), Calls: &inflight.Set{}, Notify: func(string) {}})
	testbed.Must(f, err)
	f.Cleanup(func() { g.Close() })
	f.Fuzz(func(t *testing.T, packet []byte) {
		var query dns.Message
		valid := query.Unpack(packet) == nil && !query.Response
		if len(query.Questions) > 0 && (query.Questions[0].Type == dns.TypeSRV || query.Questions[0].Type == dns.TypeTXT) {
			return // these are looked up for real
		}
		var replies []dns.Message
		g.answer(packet, false, func(packed []byte) {
			var reply dns.Message
			if err := reply.Unpack(packed); err != nil || len(packed) > ednsSize || reply.ID != query.ID || !reply.Response {
				t.Errorf("the reply %q: %v", packed, err)
			}
			replies = append(replies, reply)
		})
		if len(replies) > 1 || valid != (len(replies) == 1) {
			t.Fatalf("%d replies to %v", len(replies), query)
		}
		if valid && len(replies[0].Answers) > 0 {
			host, _ := rule.ParseHost(query.Questions[0].Name.String())
			if name := host.String(); name != "good.test" && name != ProxyName && name != "localhost" && !strings.HasSuffix(name, ".localhost") {
				t.Fatalf("%q got an address", query.Questions[0].Name)
			}
		}
	})
}
