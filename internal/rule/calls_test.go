package rule

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// A tool's rules act during its call just as standing ones would, and outside it
// allow nothing that the standing ones don't.
func TestAToolsRulesAreStandingOnesForTheLengthOfACall(t *testing.T) {
	rules := rapid.SliceOfN(rapid.SampledFrom([]string{
		"a.test", "a.test:443", "*.a.test", "b.test:22", "localhost:3000", "10.0.0.0/8", "203.0.113.7:80",
		"GET https://a.test/**", "POST https://a.test/x", "https://w.a.test:8443/x", "POST http://localhost:3000/x", "http://10.1.1.1/x",
	}), 0, 3)
	questions := []string{
		"a.test", "a.test:80", "w.a.test:8443", "b.test:22", "localhost:3000", "10.1.1.1:80", "203.0.113.7:80", "http://a.test/x",
		"https://a.test/y", "POST https://a.test/x", "https://w.a.test:8443/x", "POST http://localhost:3000/x", "http://localhost:3000/x", "http://10.1.1.1/y",
	}
	testbed.Property(t, func(t *rapid.T) {
		standing, own, deny := rules.Draw(t, "standing"), rules.Draw(t, "own"), rules.Draw(t, "deny")
		base := manifest.Manifest{Network: manifest.Network{Mode: rapid.SampledFrom([]manifest.Mode{manifest.Allowlist, manifest.All}).Draw(t, "mode"), Allow: standing, Deny: deny}}
		if rapid.Bool().Draw(t, "secret") {
			base.Secrets = map[string]manifest.Secret{"T": {Hosts: []string{"a.test"}}}
		}
		joined, timed := base, base
		joined.Network.Allow = slices.Concat(standing, own)
		timed.Tools.Rules = []manifest.ToolRule{{Match: "w*", Network: own}}
		if rapid.Bool().Draw(t, "idle") {
			timed.Network.Idle = manifest.IdleNone
		}
		question := rapid.SampledFrom(questions).Draw(t, "question")
		verdict := func(m *manifest.Manifest, calls ...*inflight.Call) Verdict {
			p, err := Compile(m)
			if err != nil {
				t.Fatal(err)
			}
			v, err := p.During(calls).Explain(question)
			if err != nil {
				t.Fatal(err)
			}
			return v
		}
		during, want := verdict(&timed, &inflight.Call{Tool: "write", Network: own}), verdict(&joined)
		if during.Allowed != want.Allowed || during.Inspect != want.Inspect {
			t.Fatalf("during the call: %+v, want %+v", during, want)
		}
		between := verdict(&timed)
		if between.Allowed && timed.Network.Idle != "" {
			t.Fatalf("while idle: %v", between)
		}
		for _, v := range []Verdict{between, verdict(&timed, &inflight.Call{Tool: "read", Network: own}), verdict(&timed, &inflight.Call{Tool: "write"})} {
			if v.Allowed && (!verdict(&base).Allowed || !during.Allowed) || !v.Allowed && (v.Code == CodeOutsideCall) != during.Allowed {
				t.Fatalf("outside the call: %+v; during it: %v", v, during)
			}
		}
	})
}
