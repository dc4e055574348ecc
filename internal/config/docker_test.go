package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestDockerLineGrantsWhatItNamesAndNoHost(t *testing.T) {
	c := newCaller(t)
	line := "docker run -i --rm -e PASSED -e SET=1 -m 256m -v ./data:/data -v ~/ro:/ro:ro example.com/acme/mcp:1 /data"
	m, err := FromFlags(c, "", strings.Fields(line), nil)
	testbed.Must(t, err)
	equal(t, []any{m.Name, len(m.Command), m.Container.Args, m.PassEnv, m.Env, m.Limits.Memory, m.Network.Mode},
		[]any{"acme-mcp", 0, []string{"/data"}, []string{"PASSED"}, map[string]string{"SET": "1"}, int64(256 << 20), manifest.None})
	equal(t, m.Filesystem, manifest.Filesystem{Mounts: []manifest.Mount{
		{Source: filepath.Join(c.Dir, "data"), Target: "/data", Writable: true}, {Source: filepath.Join(c.Dirs.UserHome, "ro"), Target: "/ro"}}})
}

func TestDockerLinesVariableCanBeBrokered(t *testing.T) {
	m, err := FromFlags(newCaller(t), "", strings.Fields("docker run -i -e TOKEN a"), grants("secret=TOKEN@api.example.com"))
	testbed.Must(t, err)
	equal(t, []any{len(m.PassEnv), m.Secrets["TOKEN"].Hosts}, []any{0, []string{"api.example.com"}})
}

func TestDockerLineThatContradictsIsRefused(t *testing.T) {
	for want, c := range map[string]struct{ line, flag string }{
		"both a secret and in env": {"-e TOKEN=x a", "secret=TOKEN@api.example.com"},
		"the network mode is none": {"--network none a", "allow=example.com"},
		"contradicts network.mode": {"--network none a", "network=all"},
		"--user can't be honoured": {"-u root a", "pin=off"},
		"both an image and a line": {"a", "image=b"},
		`-m: "lots" is not a size`: {"-m lots a", "pin=off"},
	} {
		_, err := FromFlags(newCaller(t), "", strings.Fields("docker run "+c.line), grants(c.flag))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", c.line, err, want)
		}
	}
}

func TestClientsDockerLines(t *testing.T) {
	cfg := mustLoad(t, newCaller(t), `{"mcpServers": {
		"good": {"command": "docker", "args": ["run", "-i", "-e", "A", "a"], "env": {"A": "1", "FOR_THE_CLIENT": "2"}},
		"bad": {"command": "docker", "args": ["run", "--privileged", "a"]},
		"elsewhere": {"command": "docker", "args": ["run", "a"], "env": {"DOCKER_CONTEXT": "other"}}}}`)
	if _, err := cfg.Server("elsewhere"); err == nil || !strings.Contains(err.Error(), "DOCKER_CONTEXT can't be honoured") {
		t.Errorf("got %v", err)
	}
	equal(t, mustServer(t, cfg, "good", "env=B=3").Env, map[string]string{"A": "1", "B": "3"})
	if _, err := cfg.Server("bad"); err == nil || !strings.Contains(err.Error(), ":3: bad: docker run: --privileged can't be honoured") {
		t.Errorf("got %v", err)
	}
}

func TestDefaultImages(t *testing.T) {
	c := newCaller(t)
	cfg := mustLoad(t, c, "images: {node: 'node:24'}\nservers:\n  a: {command: npx}\n")
	equal(t, mustServer(t, cfg, "a").Container, manifest.ContainerOptions{Node: "node:24"})
	for _, source := range []string{"images: {nod: a}", "images: {node: -v}", "images: {python: [a]}", "images: a"} {
		if _, err := load(t, c, source); err == nil || !strings.Contains(err.Error(), ":1: images") {
			t.Errorf("%s: %v", source, err)
		}
	}
}
