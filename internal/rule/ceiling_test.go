package rule

import (
	"math/rand/v2"
	"testing"

	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// A ceiling only takes away, leaves nothing of a rule that it doesn't admit, and all of one that it doesn't narrow.
func TestCeilingAgreesWithItsVerdicts(t *testing.T) {
	hosts := []string{"a.test", "x.a.test", "*.a.test", "*.x.a.test", "xa.test", "203.0.113.0/24", "203.0.113.7", "10.0.0.0/8", "10.1.0.0/16", "2001:db8::/64"}
	ports := []string{"", ":443", ":80", ":400-500"}
	var targets []Target
	for _, host := range []string{"a.test", "x.a.test", "y.x.a.test", "y.a.test", "xa.test", "203.0.113.7", "203.0.113.8", "10.1.0.1", "10.2.0.1", "[2001:db8::1]"} {
		for _, port := range []uint16{22, 80, 401, 443} {
			target, err := ParseTarget(host, port)
			if err != nil {
				t.Fatal(err)
			}
			targets = append(targets, target)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() Rule {
		r, err := ParseBound(hosts[random.IntN(len(hosts))] + ports[random.IntN(len(ports))])
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	for range 500 {
		c, r := &Ceiling{Allow: Bound{"allow", []Rule{pick(), pick()}}, Deny: Bound{"deny", []Rule{pick()}}}, pick()
		m := &manifest.Manifest{Network: manifest.Network{Mode: manifest.Allowlist, Allow: []string{r.text}}}
		free, _ := Compile(m)
		held, _ := CompileUnder(c, m)
		for _, target := range targets {
			was, is := free.Connect(target).Allowed, held.Connect(target).Allowed
			if is != (was && c.Connect(target).Allowed) || is && !c.Admit(r).Allowed || was && !is && !c.Narrows(r) {
				t.Fatalf("%s under %v: %s was %t and is %t", r, c, target, was, is)
			}
		}
	}
}

func TestCeilingHoldsDuringACall(t *testing.T) {
	api, _ := ParseBound("api.a.test")
	m := &manifest.Manifest{Tools: manifest.Tools{Rules: []manifest.ToolRule{{Match: "get", Network: []string{"*.a.test"}}}}}
	p, err := CompileUnder(&Ceiling{Allow: Bound{"allow", []Rule{api}}}, m)
	if err != nil {
		t.Fatal(err)
	}
	during := p.During([]*inflight.Call{{Tool: "get", Network: []string{"*.a.test"}}})
	for name, want := range map[string]string{"api.a.test": CodeAllowed, "www.a.test": CodeCeiling} {
		if v := during.Connect(Target{Host{name: name}, 443}); v.Code != want {
			t.Errorf("%s: %v", name, v)
		}
	}
}
