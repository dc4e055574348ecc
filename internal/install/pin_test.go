package install

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestALockKeepsToTheVersionThatTheLineNames(t *testing.T) {
	// Each is a line, the version that the lock says it has, and the one in its tree.
	for c, want := range map[string]bool{
		"uvx a@1.2 1.2.0 1.2.0": true, "uvx a==2026.08.1 2026.8.1 2026.8.1": true, "uvx a>=1 3.0 3.0": true, "npx a@1.2.0 1.2.0 1.2.0": true,
		"uvx a@1.2 0.1 0.1": false, "uvx a@1.2 1.2 0.1": false, "npx a@1.2.0 0.1.0 0.1.0": false, "npx a 1.2.0 0.1.0": false,
		"uvx a==1.2-RC.01 1.2.0rc1 1.2.0rc1": true, "uvx a==1.2-1 1.2.post1 1.2.post1": true, "uvx a==1.2 1.2+cpu 1.2+cpu": true, "uvx a==1.2dev 1.2.dev0 1.2.dev0": true,
		"uvx a==1.2 1.2rc1 1.2rc1": false, "uvx a==1.2 1.2.post1 1.2.post1": false, "uvx a==1.2 1.2.dev0 1.2.dev0": false, "uvx a==1.2a1 1.2b1 1.2b1": false,
		"uvx a==1 1!9 1!9": false, "uvx a==1.2.3.4 1.2.3.4.5 1.2.3.4.5": false, "uvx a==1.2+cpu 1.2+gpu 1.2+gpu": false,
	} {
		words := strings.Fields(c)
		line, _ := launcher.Parse(words[:2])
		pin := &lockfile.Pin{Packages: []Package{{Name: "a", Version: words[2]}}, Tree: []lockfile.Dependency{{Name: "a", Version: words[3]}}}
		if (&request{line: line}).fits(pin) != want {
			t.Errorf("%s: want %t", c, want)
		}
	}
}

func codeOf(err error) string {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}

func pinOf(version string) *lockfile.Pin {
	const hash = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	return &lockfile.Pin{
		Packages: []Package{{Name: "a", Version: version, Integrity: hash}},
		Tree:     []lockfile.Dependency{{Name: "a", Version: version, Integrity: hash}, {Name: "dep", Version: "1.0", Integrity: hash}},
	}
}

func TestALockIsObeyedOrRefused(t *testing.T) {
	for want, edit := range map[string]func(*lockfile.Server){
		"":              func(s *lockfile.Server) { s.Install.Platform = platform },
		"lock_platform": func(s *lockfile.Server) { s.Install.Platform = "plan9/386" },
		"bad_lock":      func(s *lockfile.Server) { s.Install.Packages[0].Name = "dep" },
		CodeDrift:       func(s *lockfile.Server) { s.Requested = "python other" },
	} {
		d := dirs.Under(t.TempDir(), t.TempDir())
		m := &manifest.Manifest{Name: "a", Command: []string{"uvx", "a"}, Origin: manifest.Origin{File: filepath.Join(t.TempDir(), "bulkhead.yaml")}}
		entry := lockfile.Server{Requested: "python a", Install: pinOf("1.0")}
		edit(&entry)
		testbed.Must(t, lockfile.Edit(t.Context(), d.State, lockfile.Beside(m.Origin.File), func(f *lockfile.File) { f.Servers["a"] = entry }))
		if _, _, err := look(d, m); codeOf(err) != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnInstallersResultIsHeldToThePin(t *testing.T) {
	j := &job{request: &request{server: &manifest.Manifest{}}, pinned: pinOf("1.0"), whole: true}
	for want, edit := range map[string]func(*lockfile.Pin){
		"":                  func(*lockfile.Pin) {},
		"integrity_changed": func(p *lockfile.Pin) { p.Packages[0].Integrity += "0" },
		"pin_not_kept":      func(p *lockfile.Pin) { p.Tree[1].Version = "1.1" },
	} {
		now := pinOf("1.0")
		edit(now)
		if err := j.keptToPin(now); codeOf(err) != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnUpdateYieldsToOneAcceptedMeanwhile(t *testing.T) {
	s := newSlot(dirs.Under(t.TempDir(), ""), "a")
	at := func(version string) *record {
		rec := &record{V: recordVersion, Tree: version}
		rec.setPin(pinOf(version))
		return rec
	}
	testbed.Must(t, s.write(at("1.0")))
	testbed.Must(t, s.replace(at("1.0"), at("3.0")))
	err := s.replace(at("1.0"), at("2.0"))
	if now, _ := s.read(); codeOf(err) != "update_raced" || now.Tree != "3.0" {
		t.Errorf("%v, and %s is on record", err, now.Tree)
	}
}
