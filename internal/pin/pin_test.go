package pin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const client = "2025-11-25"

var server = &manifest.Manifest{Name: "s", Origin: manifest.Origin{Named: true}}

func tool(members string) Set {
	return Set{NewItem(Tool, client, wire.Value(`{"name":"t",`+members+`}`))}
}

func open(t *testing.T, s Store) *Pins {
	t.Helper()
	p, err := s.Open(server)
	testbed.Must(t, err)
	return p
}

func TestWhatCountsAsAChange(t *testing.T) {
	pinned := tool(`"title":"é","description":"a","inputSchema":{"maximum":12345678901234567890123}`)
	for _, c := range []struct {
		client, members string
		same            bool
	}{
		{client, ` "inputSchema": {"maximum":12345678901234567890123},"description":"\u0061","title":"\u00e9"`, true},
		{client, `"title":"é","description":"a","inputSchema":{"maximum":12345678901234567890124}`, false},
		{client + " roots", `"description":"a","inputSchema":{"maximum":12345678901234567890123}`, false},
		{"2024-11-05", `"description":"a","inputSchema":{"maximum":12345678901234567890123}`, true},
		{"2024-11-05", `"title":"e","description":"a","inputSchema":{"maximum":12345678901234567890123}`, false},
		{"2024-11-05", `"description":"a"`, false},
	} {
		next := tool(c.members)
		if next[0].Client = c.client; (Diff(pinned, next) == "") != c.same {
			t.Errorf("%v:\n%s", c, Diff(pinned, next))
		}
	}
}

func TestADiffHidesNothing(t *testing.T) {
	diff := Diff(tool(`"description":"one\ntwo","x":1`), tool(`"description":"one\ntwo\u200b\ufe0f\udb40\udc41\udb40\udd00\u3164\u2800\u00a0\u034f\u202e\u001b\r\\u{200b}","x":1`))
	want := `  tool "t" has changed, as shown to a client of 2025-11-25
    {
      "description": "one\n"
-       "two"
+       "two\u{200b}\u{fe0f}\u{e0041}\u{e0100}\u{3164}\u{2800}\u{00a0}\u{034f}\u{202e}\u{001b}\u{000d}\\u{200b}"
      "name": "t"
      "x": 1
    }`
	if diff != want {
		t.Errorf("got\n%s", diff)
	}
	if diff := Diff(tool(`"x":1`), nil); !strings.Contains(diff, "is gone") {
		t.Errorf("got\n%s", diff)
	}
}

func TestOneOfManyFirstSightsCounts(t *testing.T) {
	store, won := Store{State: t.TempDir()}, make(chan Set, 8)
	var all sync.WaitGroup
	for i := range cap(won) {
		p, set := open(t, store), tool(fmt.Sprintf(`"x":%d`, i))
		all.Go(func() {
			if err := p.First(set, Tool); err == nil && p.Check(set) == nil {
				won <- set
			}
		})
	}
	all.Wait()
	if set, _, err := store.Read(server); err != nil || len(won) != 1 || set.Digest() != (<-won).Digest() {
		t.Errorf("%d won: %v", len(won), err)
	}
}

func TestApprovalIsOfWhatWasShown(t *testing.T) {
	d := dirs.Under(t.TempDir(), "")
	p, yes := open(t, Store{State: d.State}), approval.Decision{Approved: true}
	show := func(set Set) []approval.Item {
		testbed.Must(t, p.Hold(Page{Tool, client, set, true}, p.Check(set)))
		items, err := Held{}.Pending(d)
		testbed.Must(t, err)
		return items
	}
	a, b, c := tool(`"x":"a"`), tool(`"x":"b"`), tool(`"x":"c"`)
	testbed.Must(t, p.First(a, Tool))
	first, second := show(b)[0], show(c)[0]
	if err := (Held{}).Decide(d, first.ID, yes); !errors.Is(err, approval.ErrGone) {
		t.Errorf("approving what has changed since: %v", err)
	}
	if testbed.Must(t, Held{}.Decide(d, second.ID, approval.Decision{})); p.Check(c) == nil {
		t.Error("a refusal approved it")
	}
	if show(b); len(show(a)) > 0 {
		t.Error("a change that was taken back is still pending")
	}
	if testbed.Must(t, Held{}.Decide(d, show(c)[0].ID, yes)); p.Check(c) != nil || p.Check(b) == nil || p.Check(a) == nil {
		t.Error("the pins are not just what was approved")
	}
}

func TestDamagedPinsAreRefused(t *testing.T) {
	store := Store{State: t.TempDir()}
	for content, code := range map[string]string{
		"": "pins_damaged", "{}": "pins_damaged", "null": "pins_damaged", `{"version":1,"seen":["tool"],"pins":[{"ki`: "pins_damaged",
		`{"version":1,"seen":["tool"],"pins":[{"kind":"tool","name":"a"}]}`:                             "pins_damaged",
		`{"version":1,"seen":["tol"],"pins":[]}`:                                                        "pins_damaged",
		`{"version":1,"seen":["prompt"],"pins":[{"kind":"tool","name":"a","definition":{"name":"a"}}]}`: "pins_damaged",
		`{"version":2,"pins":[{"kind":"other"}]}`:                                                       "pins_too_new",
	} {
		testbed.WriteFile(t, store.File(server), content)
		if _, err := store.Open(server); err == nil || fault.From(err).Code != code {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestAnUpdateReplacesDamagedPinsAndNotNewerOnes(t *testing.T) {
	store := Store{State: t.TempDir()}
	for content, replaced := range map[string]bool{"{": true, `{"version":2}`: false} {
		testbed.WriteFile(t, store.File(server), content)
		err := store.Accept(server, tool(`"x":1`))
		if now, _ := os.ReadFile(store.File(server)); (err == nil) != replaced || (string(now) != content) != replaced {
			t.Errorf("%s became %s: %v", content, now, err)
		}
	}
}

func TestOneDefinitionIsHeldWhateverItsSize(t *testing.T) {
	store := Store{State: t.TempDir()}
	p := open(t, store)
	testbed.Must(t, p.First(tool(`"x":1`), Tool))
	large := Set{{Kind: Tool, Name: "t", Client: client, Definition: []byte(`{"name":"t","x":"` + strings.Repeat("x", mostHeld) + `"}`)}}
	testbed.Must(t, p.Hold(Page{Kind: Tool, Client: client, Items: large}, p.Check(large)))
	if len(p.filed) != 1 {
		t.Error("nobody can approve it")
	}
}

func TestALockWinsOverAFirstSightAndWheneverItChanges(t *testing.T) {
	a, b, c := tool(`"x":"a"`), tool(`"x":"b"`), tool(`"x":"c"`)
	locked := a
	store := Store{State: t.TempDir(), Locked: func(*manifest.Manifest) (Set, bool, error) { return locked, true, nil }}
	p := open(t, store)
	if testbed.Must(t, p.First(b, Tool)); p.Check(b) == nil || p.Check(a) != nil {
		t.Error("a first sight won")
	}
	if testbed.Must(t, store.Accept(server, b)); open(t, store).Check(b) != nil {
		t.Error("an unchanged lock undid an approval")
	}
	if locked = c; open(t, store).Check(c) != nil || open(t, store).Check(b) == nil {
		t.Error("a changed lock was not taken up")
	}
}

func TestAnUpdateLeavesARunningServerItsPins(t *testing.T) {
	a, b, c := tool(`"x":"a"`), tool(`"x":"b"`), tool(`"x":"c"`)
	store := Store{State: t.TempDir()}
	running := open(t, store)
	testbed.Must(t, running.First(a, Tool))
	testbed.Must(t, store.Accept(server, b))
	if running.Refresh(); running.Check(a) != nil || running.Check(b) != nil || running.Check(c) == nil {
		t.Error("a running server should have its own pins and the new ones, and no more")
	}
	if open(t, store).Check(a) == nil {
		t.Error("the next start has the old pins too")
	}
}

func TestWhoseThePinsAre(t *testing.T) {
	one, other := t.TempDir(), t.TempDir()
	for _, dir := range []string{one, other} {
		testbed.Must(t, os.Chmod(testbed.WriteFile(t, filepath.Join(dir, "server.sh"), "#!/bin/sh\n"), 0o700))
	}
	line := func(dir, command string) manifest.Manifest {
		return manifest.Manifest{Name: "s", Dir: dir, Command: strings.Fields(command)}
	}
	granted := func(m manifest.Manifest) manifest.Manifest {
		m.Filesystem.Write, m.Env, m.Network.Allow = []string{one}, map[string]string{"A": "1"}, []string{"example.com"}
		return m
	}
	inImage := func(m manifest.Manifest, image string) manifest.Manifest {
		m.Image = image
		return m
	}
	owners := map[string]int{}
	for i, same := range [][]manifest.Manifest{
		{line(one, "npx -y @a/s@1.0.0 x"), line(other, "npx @a/s@latest x"), granted(line(one, "npx @a/s x"))},
		{line(one, "npx @b/s x")},
		{line(one, "npx @a/s y")},
		{line(one, "uvx s==1.0"), line(one, "uvx s@2.0")},
		{line(one, "sh server.sh"), line(other, "sh "+filepath.Join(one, "server.sh")), granted(line(one, "sh ./server.sh"))},
		{line(other, "sh server.sh")},
		{line(one, "./server.sh"), granted(line(one, "./server.sh"))},
		{line(other, "./server.sh")},
		{inImage(line(one, ""), "a/s:1"), inImage(line(one, ""), "a/s:2")},
		{inImage(line(one, ""), "b/s:1")},
		{*server, {Name: "s", Command: []string{"x"}, Origin: manifest.Origin{File: "/a", DefaultFile: true}}},
		{{Name: "s", Origin: manifest.Origin{File: "/b"}}},
		{{Name: "s", Origin: manifest.Origin{File: "/c"}}},
	} {
		if _, taken := owners[ID(&same[0])]; taken {
			t.Errorf("%v collides with group %d", same[0].Command, owners[ID(&same[0])])
		}
		owners[ID(&same[0])] = i
		for _, m := range same {
			if ID(&m) != ID(&same[0]) {
				t.Errorf("%v would be pinned afresh", m.Command)
			}
		}
	}
}
