//go:build unix

package catalog_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// start compiles and records one server under a catalog that has this entry for it, or none.
func start(t *testing.T, d dirs.Dirs, entries ...catalog.Entry) *manifest.Manifest {
	t.Helper()
	for i := range entries {
		entries[i].Ecosystem, entries[i].Package = launcher.Python, "My_Server"
	}
	m := &manifest.Manifest{Name: "s", Command: []string{"uvx", "my.server", "/data"}, Network: manifest.Network{Mode: manifest.None}}
	catalog.Catalog(entries).Apply(m, catalog.Written{State: d.State, Path: func(s string) (string, error) { return s, nil }})
	if catalog.Refusal(m) == nil {
		if err := catalog.Record(m); err != nil {
			t.Error(err)
		}
	}
	return m
}

func pending(t *testing.T, d dirs.Dirs, n int) []approval.Item {
	t.Helper()
	items, err := catalog.Held{}.Pending(d)
	if err != nil || len(items) != n {
		t.Fatalf("want %d held, have %v, %v", n, items, err)
	}
	return items
}

func secret(query string, hosts ...string) []catalog.Secret {
	return []catalog.Secret{{Name: "TOKEN", Hosts: hosts, Query: query}}
}

func TestALaterCatalogNarrowsAtOnceAndWidensOnlyByApproval(t *testing.T) {
	t.Setenv("TOKEN", "x")
	t.Setenv("API", "b.test")
	type entry = catalog.Entry
	a, ab := []string{"a.test"}, []string{"a.test", "b.test"}
	for _, c := range []struct {
		narrow, wide       entry
		before, after, ask string
	}{
		{entry{Hosts: a}, entry{Hosts: ab}, "allowlist a.test", "allowlist a.test b.test", "+ reach b.test"},
		{entry{Hosts: a}, entry{Hosts: a, AnyHost: true}, "allowlist a.test", "all", "+ reach every outside host"},
		{entry{Secrets: secret("", a...)}, entry{Secrets: secret("key", ab...)}, "allowlist TOKEN<env@a.test", "allowlist TOKEN<env@a.test,b.test", "+ send the secret TOKEN to b.test"},
		{entry{Hosts: []string{"a.test:443"}}, entry{Secrets: secret("", a...)}, "allowlist a.test:443", "allowlist TOKEN<env@a.test", "+ send the secret TOKEN to a.test"},
		{entry{Folders: []catalog.Folder{{}}}, entry{Folders: []catalog.Folder{{Write: true}}}, "none r:/data", "none w:/data", "+ write the folders among its arguments"},
		{entry{}, entry{Settings: []catalog.Setting{{Name: "TOKEN"}}}, "none", "none $TOKEN", "+ get the variable TOKEN"},
		{entry{Secrets: secret("", a...)}, entry{Secrets: secret("", a...), Settings: []catalog.Setting{{Name: "API", Address: true}}},
			"allowlist TOKEN<env@a.test", "allowlist $API TOKEN<env@b.test", "+ get the variable API"},
	} {
		d := dirs.Under(t.TempDir(), "")
		wantGranted(t, start(t, d, c.narrow), c.before)
		pending(t, d, 0)

		m := start(t, d, c.wide)
		wantGranted(t, m, c.before)
		item := pending(t, d, 1)[0]
		if m.Secrets["TOKEN"].Query != "" || !strings.Contains(item.Detail, c.ask) || !strings.Contains(fmt.Sprint(catalog.Notices(m)), "bulkhead approve s") {
			t.Errorf("the person is asked %q, and told %q", item.Detail, catalog.Notices(m))
		}
		wantGranted(t, start(t, d, c.wide), c.before)
		testbed.Must(t, catalog.Held{}.Decide(d, item.ID, approval.Decision{Approved: true}))
		wantGranted(t, start(t, d, c.wide), c.after)

		wantGranted(t, start(t, d, c.narrow), c.before)
		pending(t, d, 0)
		wantGranted(t, start(t, d, c.wide), c.before)
	}
}

func TestANewEntryForAServerInUseIsHeld(t *testing.T) {
	d := dirs.Under(t.TempDir(), "")
	start(t, d)
	wantGranted(t, start(t, d, catalog.Entry{AnyHost: true}), "none")
	pending(t, d, 1)
}

func TestADecisionIsOnWhatWasShown(t *testing.T) {
	d := dirs.Under(t.TempDir(), "")
	start(t, d)
	start(t, d, catalog.Entry{Hosts: []string{"a.test"}})
	shown := pending(t, d, 1)[0]
	wider := catalog.Entry{Hosts: []string{"a.test", "b.test"}}
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() { start(t, d, wider) })
	}
	starts.Wait()
	if err := (catalog.Held{}).Decide(d, shown.ID, approval.Decision{Approved: true}); !errors.Is(err, approval.ErrGone) {
		t.Fatalf("an outdated approval gave %v", err)
	}
	testbed.Must(t, catalog.Held{}.Decide(d, pending(t, d, 1)[0].ID, approval.Decision{}))
	m := start(t, d, wider)
	if wantGranted(t, m, "none"); catalog.Notices(m) != nil {
		t.Errorf("a refused change is brought up again: %q", catalog.Notices(m))
	}
	pending(t, d, 0)
}

func TestABadRecordStopsTheStartAndIsKept(t *testing.T) {
	d := dirs.Under(t.TempDir(), "")
	entry := catalog.Entry{AnyHost: true}
	file := start(t, d, entry).Catalog.Record
	for content, want := range map[string]string{
		"": "can't be read", "{}": "can't be read", "null": "can't be read", `{"version":1,"server":"s","package":"p","granted":7}`: "can't be read",
		`{"version":2,"granted":7}`: "upgrade Bulkhead",
	} {
		testbed.WriteFile(t, file, content)
		m := start(t, d, entry)
		wantGranted(t, m, "refused: "+want)
		_, err := catalog.Held{}.Pending(d)
		if kept, _ := os.ReadFile(file); string(kept) != content || err == nil || m.Network.Mode != manifest.None {
			t.Errorf("%q became %q, with the mode %s, and listing gave %v", content, kept, m.Network.Mode, err)
		}
	}
}
