//go:build unix

package view

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func mounting(mounts ...manifest.Mount) *manifest.Manifest {
	return &manifest.Manifest{Filesystem: manifest.Filesystem{Mounts: mounts}}
}

func TestMountKeepsAGrantsGuards(t *testing.T) {
	root, d := layout(t, "work/repo/sub/.git/config", "work/repo/.mcp.json")
	repo := filepath.Join(root, "work", "repo")
	v, err := planOn("linux", Request{Dirs: d, Manifest: mounting(
		manifest.Mount{Source: repo, Target: "/rw", Writable: true}, manifest.Mount{Source: repo, Target: "/ro"})})
	testbed.Must(t, err)
	seen := asTree(v)
	for path, writable := range map[string]bool{"/rw/f": true, "/rw/sub/f": true, "/rw/sub/.git/config": false, "/ro/f": false, "/ro/sub/f": false} {
		if !seen.shows(path) || seen.writable(path) != writable {
			t.Errorf("%s is under %+v", path, seen.cover(path))
		}
	}
	if seen.shows("/rw/.mcp.json") || seen.shows("/ro/.mcp.json") || seen.shows(repo) {
		t.Errorf("the view shows too much: %+v", v.Entries)
	}
	if got := seen["/rw/sub"].Host(); got != filepath.Join(repo, "sub") {
		t.Errorf("the folder above .git is pinned from %q", got)
	}
}

func TestMountIsRefusedWhereAGrantWouldBe(t *testing.T) {
	root, d := layout(t, "work/x/f", "work/y/f")
	x, y := filepath.Join(root, "work", "x"), filepath.Join(root, "work", "y")
	for want, m := range map[string]*manifest.Manifest{
		"whole home":        mounting(manifest.Mount{Source: "/", Target: "/host"}),
		"Bulkhead's own":    mounting(manifest.Mount{Source: d.State, Target: "/s"}),
		"overlaps /p":       mounting(manifest.Mount{Source: x, Target: "/p"}, manifest.Mount{Source: y, Target: "/p/y"}),
		"overlaps /dev":     mounting(manifest.Mount{Source: x, Target: "/dev/x"}),
		"the sandbox's own": mounting(manifest.Mount{Source: x, Target: "/.bulkhead-x"}),
	} {
		if _, err := planOn("linux", Request{Manifest: m, Dirs: d}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// On macOS no folder above a guard may be the host's own, or another spelling would pass the guard.
func TestGuardsHoldForAnySpelling(t *testing.T) {
	root, d := layout(t, "work/repo/sub/.git/config", "work/repo/sub/src/f", "work/repo/docs/f", "home/Library/Keychains/k")
	repo := filepath.Join(root, "work", "repo")
	m := &manifest.Manifest{Filesystem: manifest.Filesystem{Write: []string{repo}, Read: []string{d.UserHome}}}
	for system, open := range map[string]bool{"linux": true, "darwin": false} {
		v, err := planOn(system, Request{Manifest: m, Dirs: d})
		testbed.Must(t, err)
		seen := asTree(v)
		for _, path := range []string{repo + "/sub/.GIT/config", repo + "/SUB/.git/config", d.UserHome + "/Library/Keychains/k"} {
			if seen.shows(path) != open {
				t.Errorf("on %s, %s is under %+v", system, path, seen.cover(path))
			}
		}
		if !seen.writable(repo+"/sub/src/new") || !seen.writable(repo+"/docs/new") || !seen.shows(repo+"/sub/.git/config") || seen.writable(repo+"/sub/.git/config") {
			t.Errorf("on %s, the rights are wrong: %+v", system, v.Entries)
		}
	}
}

func TestSpellingIsTheFoldersOwn(t *testing.T) {
	root, _ := layout(t, "Users/f", "Other/f")
	found, err := os.Lstat(filepath.Join(root, "Users"))
	testbed.Must(t, err)
	if name, err := spelling(root, "USERS~1", found); name != "Users" {
		t.Errorf("got %q, %v", name, err)
	}
	if _, err := spelling(filepath.Join(root, "Other"), "users", found); err == nil {
		t.Error("a name that the folder doesn't list passed")
	}
}

func TestPathsOfOtherSystems(t *testing.T) {
	entries := []Entry{{Kind: Bind, Path: `C:\Users\Me\a b`}, {Kind: Link, Path: `D:\l`, Data: `..\x`}, {Kind: Scratch, Path: "/tmp"}}
	onDrives(entries)
	want := []Entry{{Kind: Bind, Path: "/c/Users/Me/a b", Source: `C:\Users\Me\a b`}, {Kind: Link, Path: "/d/l", Source: `D:\l`, Data: "../x"}, {Kind: Scratch, Path: "/tmp"}}
	if !slices.Equal(entries, want) {
		t.Errorf("got %+v", entries)
	}
	for word, want := range map[string]string{`c:\users\me\a b\F.txt`: "/c/Users/Me/a b/F.txt", `C:\Users\Me\a bc`: `C:\Users\Me\a bc`, "/tmp": "/tmp"} {
		if got := (View{Entries: entries}).Word(word); got != want {
			t.Errorf("the argument %s became %s", word, got)
		}
	}
	for path, refused := range map[string]bool{
		`windows C:\Users\me`: false, `windows \\server\share\a`: true, `windows \\?\C:\Users`: true, `windows \\wsl$\Ubuntu`: true, `windows C:\a.txt:stream`: true,
		"darwin /Users/me/.x": false, "darwin /system/volumes/Data/Users": true, "darwin /System": true, "darwin /.vol/1/2": true, "linux /System": false,
	} {
		if system, path, _ := strings.Cut(path, " "); (otherName(system, path) != "") != refused {
			t.Errorf("on %s, %s: refused is not %t", system, path, refused)
		}
	}
}

func TestBinaryIsReadOnlyUnderAMount(t *testing.T) {
	_, d := layout(t)
	binary, err := os.Executable()
	testbed.Must(t, err)
	v, err := planOn("linux", Request{Dirs: d, Manifest: mounting(manifest.Mount{Source: filepath.Dir(binary), Target: "/rw", Writable: true})})
	testbed.Must(t, err)
	if seen := asTree(v); !seen.writable("/rw/other") || seen.writable("/rw/"+filepath.Base(binary)) {
		t.Errorf("the view is %+v", v.Entries)
	}
}
