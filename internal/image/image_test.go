package image

import (
	"regexp"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func TestDefaultFollowsTheLauncher(t *testing.T) {
	for want, commands := range map[string][]string{
		"python:3.12-slim": {"uvx", "uv", "python", "python3", "pip", "pip3", "/usr/bin/python3.12", `C:\Tools\UVX.EXE`, "pip.cmd"},
		"node:22-alpine":   {"npx", "npm", "node", "yarn", "pnpm", `C:\nodejs\npx.cmd`, "./server", "pythonic", "/python/bin/sh"},
	} {
		for _, command := range commands {
			if got, chosen := For(&manifest.Manifest{Command: []string{command}}); got != want || chosen {
				t.Errorf("%s runs in %s (chosen: %t), want %s", command, got, chosen, want)
			}
		}
	}
	m := &manifest.Manifest{Command: []string{"uvx"}, Container: manifest.ContainerOptions{Node: "n", Python: "p"}}
	if got, chosen := For(m); got != "p" || !chosen {
		t.Errorf("the configured default is %s", got)
	}
	m.Image = "own"
	if got, _ := For(m); got != "own" {
		t.Errorf("the server's own image is %s", got)
	}
}

func TestTag(t *testing.T) {
	for name, want := range map[string]string{
		"GitHub": "github", "My Server/2": "my-server-2", "a_b.c-d": "a_b.c-d", "a  b": "a--b", "a__b": "a__b",
		"_x_": "x", "a._b": "a--b", "naïve": "na-ve", "___": "server",
	} {
		if got := Tag(name); got != "mcp-sandbox/"+want+":latest" {
			t.Errorf("%q is baked as %s, want the slug %s", name, got, want)
		}
	}
}

func FuzzTagIsAlwaysAName(f *testing.F) {
	f.Add("A b._-c")
	component := regexp.MustCompile(`^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$`)
	f.Fuzz(func(t *testing.T, name string) {
		if s := slug(name); !component.MatchString(s) || slug(s) != s {
			t.Fatalf("%q has the slug %q", name, s)
		}
	})
}

func TestCheckRef(t *testing.T) {
	for _, ref := range []string{"node", "node:22-alpine", "mcp/time", "localhost:5000/a/b:V1.2", "Reg.example.com/a@sha256:ab12", "a:1@sha256:ab", "sha256:0123abcd"} {
		if err := CheckRef(ref); err != nil {
			t.Errorf("%s %v", ref, err)
		}
	}
	for _, ref := range []string{"", "-v", "--privileged", "a b", "Node", "a:", "a@", "a//b", "/a", "./a", "a:-x", "oci:folder", "dir:1/x", "docker://a", "https://a.example/b", "a\n"} {
		if CheckRef(ref) == nil {
			t.Errorf("%q passed", ref)
		}
	}
}

func TestEverySpellingOfABakedName(t *testing.T) {
	for host, want := range map[string]bool{"": true, "localhost/": true, "docker.io/": true, "index.docker.io/": true, "images.corp.test/": false} {
		if IsBaked(host+Tag("a")) != want {
			t.Errorf("%q: want %t", host, want)
		}
	}
}
