//go:build unix

package program

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// machine makes a home of "path" or "path: content" entries, where "-> target"
// is a symlink and ~ is the home. Every file is executable.
func machine(t *testing.T, entries ...string) string {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	testbed.Must(t, err)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); !strings.HasPrefix(name, "GO") && name != "TMPDIR" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Join(home, "path"))
	for _, entry := range entries {
		name, content, _ := strings.Cut(strings.ReplaceAll(entry, "~", home), ": ")
		path := filepath.Join(home, name)
		testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			testbed.Must(t, os.Symlink(target, path))
		} else {
			testbed.Must(t, os.WriteFile(path, []byte(content), 0o755))
		}
	}
	return home
}

func short(home string, paths []string) string {
	return strings.ReplaceAll(strings.Join(paths, " "), home+"/", "")
}

func TestFindUnderBarePath(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"PATH first": {[]string{"path/tool", ".local/bin/tool"}, "path/tool"},
		"local bin":  {[]string{".local/bin/tool"}, ".local/bin/tool"},
		"Homebrew":   {[]string{".linuxbrew/bin/tool: -> ../Cellar/t/1/tool", ".linuxbrew/Cellar/t/1/tool"}, ".linuxbrew/bin/tool"},
		"nvm newest": {[]string{".nvm/versions/node/v9.1.0/bin/tool", ".nvm/versions/node/v20.1.0/bin/tool"}, ".nvm/versions/node/v20.1.0/bin/tool"},
		"nvm alias": {[]string{".nvm/versions/node/v18.2.0/bin/tool", ".nvm/versions/node/v20.1.0/bin/tool", ".nvm/alias/default: lts/old\n", ".nvm/alias/lts/old: v18\n"},
			".nvm/versions/node/v18.2.0/bin/tool"},
		"fnm": {[]string{".fnm/node-versions/v1.0.0/installation/bin/tool", ".fnm/node-versions/v2.0.0/installation/bin/tool", ".fnm/aliases/default: -> ~/.fnm/node-versions/v1.0.0/installation"},
			".fnm/node-versions/v1.0.0/installation/bin/tool"},
		"asdf shim": {[]string{"path/tool: -> ~/.asdf/shims/tool", ".asdf/shims/tool: #!/bin/sh", ".asdf/installs/nodejs/1.0/bin/tool", ".asdf/installs/nodejs/2.0/bin/tool", ".tool-versions: nodejs 1.0 # old\r\n"},
			".asdf/installs/nodejs/1.0/bin/tool"},
		"mise shim": {[]string{"path: -> .local/share/mise/shims", ".local/share/mise/shims/tool: -> ~/.local/bin/mise", ".local/bin/mise",
			".local/share/mise/installs/node/1.2.0/bin/tool", ".local/share/mise/installs/node/2.0.0/bin/tool", ".config/mise/config.toml: [tools]\nnode = \"1\"\n"},
			".local/share/mise/installs/node/1.2.0/bin/tool"},
		"Volta shim": {[]string{"path: -> .volta/bin", ".volta/bin/tool: -> volta-shim", ".volta/bin/volta-shim", ".volta/tools/image/node/1.0.0/bin/tool",
			".volta/tools/image/node/2.0.0/bin/tool", `.volta/tools/user/platform.json: {"node":{"runtime":"1.0.0"}}`}, ".volta/tools/image/node/1.0.0/bin/tool"},
		"pyenv elsewhere": {[]string{"path: -> py/shims", "py/shims/tool: #!/bin/sh\nexport PYENV_ROOT=x", "py/versions/3.9.1/bin/tool", "py/versions/3.12.0/bin/tool", "work/.python-version: 3.9\n"},
			"py/versions/3.9.1/bin/tool"},
		"pyenv system":   {[]string{"path: -> .pyenv/shims", ".pyenv/shims/tool", ".pyenv/versions/3.9.1/bin/tool", ".pyenv/version: system", ".local/bin/tool"}, ".local/bin/tool"},
		"planted choice": {[]string{".pyenv/versions/3.9.1/bin/tool", "work/bin/tool", "work/.python-version: ../../work"}, ".pyenv/versions/3.9.1/bin/tool"},
	} {
		t.Run(name, func(t *testing.T) {
			home := machine(t, c.files...)
			got, err := Caller{Dir: filepath.Join(home, "work")}.Find("tool")
			if err != nil || short(home, []string{got}) != c.want {
				t.Fatalf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestCurrentFolderIsSearchedOnlyOnPurpose(t *testing.T) {
	home := machine(t, "work/tool")
	dir := filepath.Join(home, "work")
	t.Chdir(dir)
	t.Setenv("PATH", ":.:../work")
	_, err := Resolve([]string{"tool"}, dir)
	if err == nil || fault.From(err).Exit != fault.ExitNotFound || !strings.Contains(err.Error(), filepath.Join(home, ".nvm")) {
		t.Fatalf("got %v, want a list of where it looked", err)
	}
	if p, err := Resolve([]string{"./tool"}, dir); err != nil || p.Path != filepath.Join(dir, "tool") {
		t.Fatalf("got %v, %v", p, err)
	}
}

func TestWhatIsShown(t *testing.T) {
	venv := []string{"py/bin/python3.12", "py/lib/python3.12/os.py", "work/.venv/pyvenv.cfg", "work/.venv/bin/python: -> ~/py/bin/python3.12", "work/.venv/lib/python3.12/site-packages/x.py", "work/pyproject.toml"}
	const venvShown = "py/bin/python3.12 py/lib work/.venv/bin work/.venv/lib work/.venv/pyvenv.cfg"
	for name, c := range map[string]struct {
		files                   []string
		argv                    string
		args, runtime, projects string
	}{
		"project":          {[]string{"work/package.json", "work/dist/s.js"}, "node --title x dist/s.js data", "--title x work/dist/s.js data", "", "work"},
		"type stub":        {[]string{"work/package.json", `work/dist/package.json: {"type":"module"}`, "work/dist/s.js"}, "node dist/s", "work/dist/s.js", "", "work"},
		"workspace":        {[]string{`work/package.json: {"workspaces":["p"]}`, "work/p/package.json", "work/p/s.js"}, "node p/s.js", "work/p/s.js", "", "work"},
		"folder":           {[]string{"work/package.json"}, "node .", "work", "", "work"},
		"hoisted":          {[]string{"work/node_modules/a/i.js", "work/p/package.json", "work/p/s.js"}, "node p/s.js", "work/p/s.js", "work/node_modules", "work/p"},
		"package":          {[]string{"work/package.json", "work/node_modules/a/node_modules/b/s.js"}, "node node_modules/a/node_modules/b/s.js", "work/node_modules/a/node_modules/b/s.js", "work/node_modules", ""},
		"global":           {[]string{"path/s: -> ../g/lib/node_modules/@a/b/s.js", "g/lib/node_modules/@a/b/s.js: #!/usr/bin/env -S node --x\r\n"}, "s y", "--x path/s y", "g/lib/node_modules/@a/b path/s", ""},
		"marker in home":   {[]string{"package.json", "work/s.js"}, "node s.js", "work/s.js", "work/s.js", ""},
		"marker in .local": {[]string{".local/package.json", ".local/bin/s: #!/usr/bin/env node"}, "s", ".local/bin/s", ".local/bin/s", ""},
		"imports": {[]string{"work/s.js: require('./a'); import x from \"./.env.js\"; import '../up.js'; read('./data.js'); require('./out')", "work/a.js: import './b.mjs'", "work/b.mjs",
			"work/.env.js", "up.js", "work/data.js", "work/out.js: -> ../up.js"}, "node s.js", "work/s.js", "work/a.js work/b.mjs work/s.js", ""},
		"preload":        {[]string{"work/a.js", "work/s.js"}, "node --import=./a.js -r dotenv s.js", "--import=work/a.js -r dotenv work/s.js", "work/a.js work/s.js", ""},
		"inline":         {[]string{"work/package.json", "work/s.js"}, "node -e 1 s.js", "-e 1 s.js", "", ""},
		"data":           {[]string{"path/cat", "work/package.json", "work/s.js"}, "cat s.js", "s.js", "path/cat", ""},
		"binary":         {[]string{"work/package.json", "work/server"}, "./server", "", "work/server", ""},
		"python inline":  {[]string{"path/python", "work/setup.py", "work/s.py"}, "python -uc s.py", "-uc s.py", "path/python", ""},
		"python imports": {[]string{"path/python", "work/s.py: import os, a\nfrom p.q import r", "work/a.py", "work/p/__init__.py", "work/z.py"}, "python -X dev s.py", "-X dev work/s.py", "path/python work/a.py work/s.py", "work/p"},
		"module":         {[]string{"path/python", "work/p/__main__.py", "work/other"}, "python -m p", "-m p", "path/python", "work/p"},
		"venv":           {append([]string{"work/s.py"}, venv...), ".venv/bin/python s.py", "work/s.py", venvShown, "work"},
		"venv tool":      {append([]string{"work/.venv/bin/t: #!~/work/.venv/bin/python"}, venv...), ".venv/bin/t", "work/.venv/bin/t", venvShown, ""},
		"editable":       {append([]string{"work/.venv/lib/python3.12/site-packages/e.pth: ~/work/src"}, venv...), ".venv/bin/python -m e", "-m e", venvShown, "work"},
		"shared prefix":  {[]string{".local/bin/python3.99", ".local/lib/python3.99/os.py", ".local/lib/other", ".local/share/keyrings/k"}, "python3.99", "", ".local/bin/python3.99 .local/lib/python3.99", ""},
		"conda":          {[]string{"c/conda-meta/h", "c/bin/t", "c/lib/l", "c/.condarc", "c/envs/e/x"}, "../c/bin/t", "", "c/bin c/lib", ""},
		"Homebrew":       {[]string{"path/t: -> ../b/Cellar/t/1/t", "b/Cellar/t/1/t", "b/opt/t", "b/var/db"}, "t", "", "b/Cellar b/opt path/t", ""},
	} {
		t.Run(name, func(t *testing.T) {
			home := machine(t, append(c.files, "path/node", "work/.keep")...)
			p, err := Resolve(strings.Fields(c.argv), filepath.Join(home, "work"))
			testbed.Must(t, err)
			// Only the outermost paths matter.
			all := slices.Concat(p.Runtime, p.Projects)
			shown := slices.DeleteFunc(slices.Sorted(slices.Values(p.Runtime)), func(path string) bool {
				return path == filepath.Join(home, "path", "node") || slices.ContainsFunc(all, func(above string) bool {
					return above != path && dirs.Within(path, above) && (slices.Contains(p.Runtime, above) || !strings.Contains(path, ".venv"))
				})
			})
			got := []string{short(home, p.Args[1:]), short(home, shown), short(home, p.Projects)}
			if want := []string{c.args, c.runtime, c.projects}; !slices.Equal(got, want) {
				t.Fatalf("\n got %q\nwant %q", got, want)
			}
		})
	}
}

func TestLinkInWriteGrantShowsNothingNew(t *testing.T) {
	home := machine(t, "path/node", "work/s.js: -> ../private/s.js", "private/s.js", "private/package.json")
	caller := Caller{Dir: filepath.Join(home, "work")}
	if p, err := caller.Resolve([]string{"node", "s.js"}); err != nil || short(home, p.Projects) != "private" {
		t.Fatalf("the user's own link: %v, %v", p, err)
	}
	caller.Write = []string{caller.Dir}
	if _, err := caller.Resolve([]string{"node", "s.js"}); err == nil || fault.From(err).Code != "writable_link" {
		t.Fatalf("got %v", err)
	}
}

func TestWritableScriptShowsNothingNew(t *testing.T) {
	home := machine(t, "path/node", "top/package.json", "top/work/s.js", "top/work/run: #!~/private/tool", "private/tool")
	work := filepath.Join(home, "top", "work")
	for _, writable := range []bool{false, true} {
		caller := Caller{Dir: work}
		if writable {
			caller.Write = []string{work}
		}
		if p, err := caller.Resolve([]string{"node", "s.js"}); err != nil || (len(p.Projects) == 0) != writable {
			t.Errorf("writable %t: the projects %v, %v", writable, p.Projects, err)
		}
		if _, err := caller.Resolve([]string{"./run"}); (err != nil) != writable {
			t.Errorf("writable %t: %v", writable, err)
		}
	}
}

func TestBadInterpreters(t *testing.T) {
	home := machine(t, "path/loop: #!~/path/loop", "path/lost: #!/usr/bin/env no-such-tool")
	for command, want := range map[string]string{"loop": "circle", "lost": "no-such-tool: no such command"} {
		if _, err := Resolve([]string{command}, home); err == nil || !strings.Contains(err.Error(), want) || fault.From(err).Exit != fault.ExitNotFound {
			t.Errorf("%s: %v", command, err)
		}
	}
}

func BenchmarkResolve(b *testing.B) {
	dir := b.TempDir()
	testbed.WriteFile(b, filepath.Join(dir, "package.json"), "{}")
	testbed.WriteFile(b, filepath.Join(dir, "x.js"), "")
	for _, command := range []string{"true", "node x.js"} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				_, err := Resolve(strings.Fields(command), dir)
				testbed.Must(b, err)
			}
		})
	}
}

func TestLinkInAGrantOfTheHomeShowsNoDotFile(t *testing.T) {
	home := machine(t, "path/node", "work/key.js: -> ../.ssh/key", ".ssh/key", "work/note.js: -> ../notes/today", "notes/today")
	caller := Caller{Dir: filepath.Join(home, "work"), Write: []string{home}}
	if _, err := caller.Resolve([]string{"node", "note.js"}); err != nil {
		t.Errorf("a link within the grant: %v", err)
	}
	if p, err := caller.Resolve([]string{"node", "key.js"}); err == nil || fault.From(err).Code != "writable_link" {
		t.Errorf("got %v, %v", p.Runtime, err)
	}
}

func TestWritableEnvironmentShowsNoProject(t *testing.T) {
	home := machine(t, "path/python3", "top/pyproject.toml", "top/work/pyvenv.cfg", "top/work/bin/run: #!~/path/python3",
		"top/work/lib/python3/site-packages/a.pth: ~/top")
	work := filepath.Join(home, "top", "work")
	for want, write := range map[string][]string{"top": nil, "": {work}} {
		if p, err := (Caller{Dir: work, Write: write}).Resolve([]string{"bin/run"}); err != nil || short(home, p.Projects) != want {
			t.Errorf("writing %v: the projects %v, %v", write, p.Projects, err)
		}
	}
}
