//go:build unix

package view

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func layout(t *testing.T, files ...string) (root string, d dirs.Dirs) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	testbed.Must(t, err)
	for _, file := range append(files, "home/file") {
		testbed.WriteFile(t, filepath.Join(root, file), "")
	}
	return root, dirs.Under(filepath.Join(root, "work", "a", "own"), filepath.Join(root, "home"))
}

func asTree(v View) tree {
	t := tree{}
	for _, e := range v.Entries {
		t[e.Path] = e
	}
	return t
}

// Whatever is granted, a path's rights are those of the nearest grant above
// it, less what is guarded, and no folder above a narrower entry can be renamed.
func TestAnyGrantsKeepTheRules(t *testing.T) {
	folders := []string{"work", "work/a", "work/a/b", "work/a/b/c", "work/a b", "work/ab", "work/d"}
	files := []string{"work/a/b/c/.git/config", "work/a/b/.mcp.json", "work/a/own/bulkhead.yaml"}
	for _, folder := range folders {
		files = append(files, folder+"/file")
	}
	root, d := layout(t, files...)
	testbed.Property(t, func(t *rapid.T) {
		m := &manifest.Manifest{}
		rights := rapid.MapOf(rapid.SampledFrom(folders), rapid.Bool()).Draw(t, "writable")
		for folder, writable := range rights {
			list := &m.Filesystem.Read
			if writable {
				list = &m.Filesystem.Write
			}
			*list = append(*list, filepath.Join(root, folder))
		}
		v, err := Plan(Request{Manifest: m, Dirs: d})
		if err != nil {
			t.Fatal(err)
		}
		planned := asTree(v)
		for _, file := range files {
			var shown, writable bool
			for dir := filepath.Dir(file); dir != "." && !shown; dir = filepath.Dir(dir) {
				writable, shown = rights[dir]
			}
			shown = shown && !strings.HasSuffix(file, ".json") && !strings.HasSuffix(file, ".yaml")
			writable = writable && shown && !strings.Contains(file, ".git")
			if path := filepath.Join(root, file); planned.shows(path) != shown || planned.writable(path) != writable {
				t.Fatalf("%s: shown %v, writable %v", file, planned.shows(path), planned.writable(path))
			}
		}
		for i, e := range v.Entries {
			parent := filepath.Dir(e.Path)
			if _, pinned := planned[parent]; planned.writable(parent) && !pinned {
				t.Fatalf("%s can be renamed from above %s", parent, e.Path)
			}
			if slices.ContainsFunc(v.Entries[i+1:], func(later Entry) bool { return dirs.Within(e.Path, later.Path) }) {
				t.Fatalf("%s is covered by a later entry", e.Path)
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	root, d := layout(t, "work/a/own/state/secrets.json", "work/a/own/cache/packages/file", "work/file")
	testbed.Must(t, os.Symlink("loop", root+"/loop"))
	testbed.Must(t, os.Symlink(root, root+"/work/up"))
	for want, req := range map[string]Request{
		"does not exist":         {Manifest: &manifest.Manifest{Filesystem: manifest.Filesystem{Read: []string{root + "/missing"}}}},
		"too many levels":        {Manifest: &manifest.Manifest{Filesystem: manifest.Filesystem{Read: []string{root + "/loop"}}}},
		"your whole home folder": {Manifest: &manifest.Manifest{Filesystem: manifest.Filesystem{Read: []string{root + "/work/up"}}}},
		"kernel's own interface": {Manifest: &manifest.Manifest{Filesystem: manifest.Filesystem{Read: []string{"/dev"}}}},
		"Bulkhead's own cache":   {Manifest: &manifest.Manifest{Filesystem: manifest.Filesystem{Write: []string{d.Packages()}}}},
		"holds your whole home":  {Program: program.Program{Projects: []string{d.UserHome}}},
		"holds Bulkhead's own":   {Program: program.Program{Runtime: []string{root + "/work"}}},
		"part of Bulkhead's own": {Program: program.Program{Runtime: []string{d.State + "/secrets.json"}}},
	} {
		req.Dirs = d
		if req.Manifest == nil {
			req.Manifest = &manifest.Manifest{}
		}
		if _, err := Plan(req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTooManyFoldersAreRefused(t *testing.T) {
	root, d := layout(t, "work/b/c/file")
	for searched, refused := range map[int]bool{MaxFolders - 3: false, MaxFolders - 2: true} {
		m := &manifest.Manifest{Filesystem: manifest.Filesystem{Read: []string{root + "/work"}}}
		p := &planner{Request: Request{Manifest: m, Dirs: d}, tree: tree{}, searched: searched}
		if err := p.addGrants(); (err != nil) != refused {
			t.Errorf("after %d folders: %v", searched, err)
		}
	}
}
