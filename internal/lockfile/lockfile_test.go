package lockfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/fault"
)

var hash = "sha512-" + strings.Repeat("A", 86) + "=="

func sample() Server {
	return Server{Requested: "npm notes", Offers: json.RawMessage("[{\"a\": \"x\u200b\U000e0041 é <\", \"n\": 12345678901234567890}]"), Install: &Pin{
		Packages: []Package{{Name: "notes", Version: "1.0.0", Integrity: hash}},
		Tree: []Dependency{
			{Name: "@acme/dep", Version: "2.0.0", Integrity: hash, Layout: Layout{OS: Words{"aix", "linux"}}},
			{Name: "notes", Version: "1.0.0", Integrity: hash, Layout: Layout{Dependencies: map[string]string{"@acme/dep": "^2 ||  3,"}}},
		},
	}}
}

func encoded(t *testing.T) string {
	data, err := (&File{Version: version, Servers: map[string]Server{"notes": sample()}}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEncodingIsReadableAndComesBack(t *testing.T) {
	lock := encoded(t)
	for _, want := range []string{`x\u200b\udb40\udc41 é <`, "12345678901234567890", `"dependencies": {"@acme/dep": "^2 ||  3,"}}` + "\n", `{"name": "@acme/dep", "version": "2.0.0", `} {
		if !strings.Contains(lock, want) {
			t.Errorf("%s is not in:\n%s", want, lock)
		}
	}
	f, err := parse("lock", lock)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := f.Encode(); string(again) != lock || f.Servers["notes"].Install.Digest() != sample().Install.Digest() {
		t.Fatalf("it came back as:\n%s", again)
	}
}

func TestDamageIsNamed(t *testing.T) {
	lock := encoded(t)
	with := func(old, other string) string { return strings.Replace(lock, old, other, 1) }
	dep := `"version": "2.0.0", `
	for content, want := range map[string]string{
		"":                                    "it is empty",
		"{}":                                  "lacks its version",
		lock[:len(lock)/2]:                    "not a whole lock",
		lock + lock:                           "more follows",
		"# ours\n" + lock:                     "line 1 is not JSON",
		with(`  "servers"`, "<<<<<<< HEAD\n"): "line 3 is the marker of a merge conflict",
		with(`: 1,`, `: 2, "more": true,`):    "newer Bulkhead",
		with(`"notes": {`, `"notes": {"requested": "program"},`+"\n"+`"notes": {`): `line 5 has "notes" a second time`,
		with(dep, dep+`"Version": "3.0.0", `):                                      `has "Version" a second time`,
		with(`"name": "@acme/dep"`, `"name": "notes"`):                             "notes is listed twice",
		with(`"install"`, `"instal"`):                                              `unknown field "instal"`,
		with(dep+`"integrity": "`+hash+`", `, dep):                                 "has no hash",
		with(dep, `"version": "file:/etc", `):                                      "plain name, path or version",
		with(dep, dep+`"path": "../x", `):                                          "plain name, path or version",
		with(dep, dep+`"url": "file:///x", `):                                      "not a plain URL",
		with(dep, dep+`"url": "https://u:p@h.test/x", `):                           "without credentials",
		with(dep, dep+`"marker": "a\n--index-url x", `):                            "malformed marker",
	} {
		if _, err := parse("lock", content); err == nil || !strings.Contains(err.Error(), want) || fault.From(err).Remedy == "" {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestNamesMayDifferByCaseAlone(t *testing.T) {
	s := sample()
	s.Offers, s.Install.Tree[0].Dependencies = json.RawMessage(`[{"a": 1, "A": 2}]`), map[string]string{"JSONStream": "1", "jsonstream": "1"}
	data, _ := (&File{Version: version, Servers: map[string]Server{"notes": s, "Notes": s}}).Encode()
	if _, err := parse("lock", string(data)); err != nil {
		t.Fatal(err)
	}
}

func TestEditsTakeTurns(t *testing.T) {
	state, path := t.TempDir(), filepath.Join(t.TempDir(), Name)
	var all sync.WaitGroup
	for i := range 4 {
		all.Go(func() {
			if err := Edit(t.Context(), state, path, func(f *File) { f.Servers[fmt.Sprint(i)] = sample() }); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if err := Reserve(path); err != nil {
		t.Fatal(err)
	}
	if Edit(t.Context(), state, path, func(f *File) { f.Servers["0"].Install.Tree[0].Integrity = "" }) == nil {
		t.Error("a package without a hash was locked")
	}
	f, err := Read(path)
	if beside, _ := os.ReadDir(filepath.Dir(path)); err != nil || len(f.Servers) != 4 || len(beside) != 1 {
		t.Fatal(f, beside, err)
	}
}

func TestChanges(t *testing.T) {
	now := sample()
	if lines := Changes(sample(), now); lines != nil {
		t.Fatal(lines)
	}
	now.Install.Tree[0].Integrity += "B"
	now.Install.Tree = append(now.Install.Tree, Dependency{Name: "new", Version: "1", Layout: Layout{HasInstallScript: true}})
	if got, want := Changes(sample(), now), []string{"+ new 1", "@acme/dep 2.0.0" + otherFiles, "new has an install script"}; !slices.Equal(got, want) {
		t.Fatalf("%q", got)
	}
}
