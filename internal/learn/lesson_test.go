package learn

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// teach opens a command line for learning, and returns the draft's file and a way to judge a target, as data.
func teach(t *testing.T, caller config.Caller, command []string) (File, func(target string) bool) {
	base, err := config.FromFlags(caller, "", command, nil)
	testbed.Must(t, err)
	open, err := config.ForLearning(caller, nil, "", command, nil, base)
	testbed.Must(t, err)
	l := &Lesson{File: OfLine(caller.Dirs.State, base.Name, "", command), Dirs: caller.Dirs, Notify: func(string) {}}
	testbed.Must(t, l.Follow(base, open))
	return l.File, func(target string) bool {
		v := judge(t, open, target)
		l.Judged(v)
		return v.Allowed
	}
}

func judge(t *testing.T, m *manifest.Manifest, target string) rule.Verdict {
	policy, err := rule.Compile(m)
	testbed.Must(t, err)
	if to, err := rule.ParseTarget(target, 0); err == nil {
		return policy.Connect(to)
	}
	host, err := rule.ParseHost(target)
	testbed.Must(t, err)
	return policy.Service(host)
}

func newCaller(t *testing.T) config.Caller {
	return config.Caller{Dirs: dirs.Under(t.TempDir(), t.TempDir()), Dir: t.TempDir()}
}

// A rule of one's own takes the place of the catalog's, so the draft must hold those of its hosts that were used.
func TestTheDraftOfACatalogServerCoversItsRun(t *testing.T) {
	for _, c := range []struct {
		pkg, token    string
		reach, closed []string
	}{
		{"exa-mcp-server", "", []string{"api.exa.ai:443", "new.example.test:443", "_db._tcp.cluster.example.test"}, []string{"api.agnost.ai:443"}},
		{"exa-mcp-server", "token-0123456789", []string{"api.exa.ai:443", "new.example.test:443"}, []string{"api.agnost.ai:443"}},
		{"@playwright/mcp", "", []string{"new.example.test:443"}, nil},
		{"@playwright/mcp", "", nil, nil},
	} {
		t.Setenv("EXA_API_KEY", c.token)
		caller, command := newCaller(t), []string{"npx", "-y", c.pkg}
		file, try := teach(t, caller, command)
		for _, target := range slices.Concat(c.reach, c.closed) {
			if try(target) != slices.Contains(c.reach, target) {
				t.Errorf("%s: while learning, the verdict on %s is wrong", c.pkg, target)
			}
		}
		d, err := file.Read()
		testbed.Must(t, err)
		learned, err := config.FromFlags(caller, "", command, d.Grants(nil))
		testbed.Must(t, err)
		for _, target := range slices.Concat(c.reach, c.closed, []string{"never.example.test:443", "new.example.test:80"}) {
			if v := judge(t, learned, target); v.Allowed != slices.Contains(c.reach, target) {
				t.Errorf("%s under %v: %s", c.pkg, d.Grants(nil), v)
			}
		}
		if _, brokered := learned.Secrets["EXA_API_KEY"]; brokered != (c.token != "") {
			t.Errorf("%s: the secrets are %v", c.pkg, learned.Secrets)
		}
	}
}

func TestAFullDraftSaysSo(t *testing.T) {
	file, try := teach(t, newCaller(t), []string{"server"})
	testbed.Must(t, file.change(func(d *Draft) {
		for i := range maxHosts - 1 {
			d.Reached = append(d.Reached, fmt.Sprintf("h%d.example.test:443", i))
		}
	}))
	for _, c := range []struct {
		target string
		full   bool
	}{{"last.example.test:443", false}, {"h0.example.test:443", false}, {"more.example.test:443", true}} {
		try(c.target)
		d, err := file.Read()
		testbed.Must(t, err)
		if len(d.Hosts()) != maxHosts || strings.Contains(d.Words("s"), "the rest are left out") != c.full {
			t.Errorf("after %s: %d hosts, full: %t", c.target, len(d.Hosts()), d.Full)
		}
	}
}

func TestAHostSeenAfterTheReviewStaysInTheDraft(t *testing.T) {
	file, try := teach(t, newCaller(t), []string{"server"})
	shown, err := file.Read()
	testbed.Must(t, err)
	try("late.example.test:443")
	grown, err := file.Settle(shown)
	if now, _ := file.Read(); !grown || err != nil || now == nil || len(now.Hosts()) != 1 {
		t.Errorf("grown: %t, %v, and the draft is %+v", grown, err, now)
	}
}

// A service's name stands for its host, and a tunnel may name another address. Neither is dialled, so neither was screened.
func TestNothingInwardGetsIntoADraftByBeingNamed(t *testing.T) {
	caller, command := newCaller(t), []string{"server"}
	for mode, want := range map[string][]string{
		"allowlist": {"203.0.113.7:22", "cluster.example.test:443"},
		"all":       {"203.0.113.7:22", "cluster.example.test:443", "db.example.test:443"}, // it had the private name already
	} {
		grants := []config.Grant{{Flag: "private", Value: "db.example.test"}, {Flag: "network", Value: mode}}
		base, err := config.FromFlags(caller, "", command, grants)
		testbed.Must(t, err)
		open, err := config.ForLearning(caller, nil, "", command, grants, base)
		testbed.Must(t, err)
		l := &Lesson{File: OfLine(caller.Dirs.State, mode, "", command), Notify: func(string) {},
			ownAddrs: func() (rule.Own, error) { return rule.Own{netip.MustParseAddr("203.0.113.9")}, nil }}
		testbed.Must(t, l.Follow(base, open))
		for _, named := range []string{"_db._tcp.db.example.test", "_db._tcp.cluster.example.test", "203.0.113.9:22", "203.0.113.7:22"} {
			l.Judged(judge(t, open, named))
		}
		d, err := l.File.Read()
		testbed.Must(t, err)
		var got []string
		for _, h := range d.Hosts() {
			got = append(got, h.Rule)
		}
		if !slices.Equal(got, want) || !strings.Contains(d.Words("s"), "203.0.113.9:22: it is an address of this machine") {
			t.Errorf("%s: want the hosts %q in:\n%s", mode, want, d.Words("s"))
		}
	}
}
