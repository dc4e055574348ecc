//go:build linux && full

// Package images_test drives the real binary against real engines, with images that are imported or served on loopback.
package images_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestMain(m *testing.M) {
	defer testbed.StopEngines()
	m.Run()
}

// world is a user with an engine.
type world struct {
	*testbed.User
	t      *testing.T
	engine *testbed.Engine
}

func on(t *testing.T, engine string) world {
	t.Helper()
	w := world{testbed.NewUser(t), t, testbed.SharedEngine(t, engine)}
	t.Parallel()
	w.engine.Use(w.User)
	// A container's user is never root.
	testbed.Must(t, os.Chown(w.Dir, 1000, 1000))
	return w
}

func onBoth(t *testing.T, test func(*testing.T, world)) {
	t.Parallel()
	for _, engine := range []string{"docker", "podman"} {
		t.Run(engine, func(t *testing.T) { test(t, on(t, engine)) })
	}
}

func (w world) run(line string, more ...string) testbed.Result {
	w.t.Helper()
	return w.Run(append(strings.Fields(line), more...)...)
}

func (w world) inspect(ref, format string) string {
	w.t.Helper()
	return w.engine.Run(w.t, "image", "inspect", "--format", format, ref)
}

// derive makes an image from another without starting anything.
func (w world) derive(from, name string, options ...string) {
	w.t.Helper()
	container := w.engine.Run(w.t, append(append([]string{"create", "--network=none"}, options...), from, "true")...)
	w.engine.Run(w.t, "commit", container, name)
	w.engine.Run(w.t, "rm", container)
}

var standIns sync.Map

// withNode puts a stand-in under the default image's name, and gives the user a registry that holds hello.
func (w world) withNode(options testbed.RegistryOptions, npmrc ...string) *testbed.Registry {
	w.t.Helper()
	once, _ := standIns.LoadOrStore(w.engine, new(sync.Once))
	once.(*sync.Once).Do(func() {
		cli, err := filepath.EvalSymlinks(testbed.Tool(w.t, "npm"))
		testbed.Must(w.t, err)
		w.engine.Import(w.t, image.DefaultNode, testbed.Rootfs{
			Programs: []string{"node"},
			Trees:    map[string]string{"/usr/local/lib/node_modules/npm": filepath.Dir(filepath.Dir(cli))},
			Links:    map[string]string{"/usr/local/bin/npm": "../lib/node_modules/npm/bin/npm-cli.js", "/usr/local/bin/npx": "../lib/node_modules/npm/bin/npx-cli.js"},
			Files: map[string]string{
				"/usr/local/lib/node_modules/preinstalled/package.json": `{"name":"preinstalled","version":"2.0.0","bin":{"preinstalled":"cli"}}`,
				"/usr/local/bin/preinstalled":                           "#!/bin/sh\necho preinstalled \"$@\"",
			},
		}, "ENV npm_config_registry=http://127.0.0.1:1/") // so that a launcher left to itself aims at the sandbox's own loopback
	})
	r := testbed.NewRegistry(w.t, options)
	r.Use(w.User, npmrc...)
	publish(r, "hello", "1.0.0", "")
	return r
}

// publish adds a package that prints its name, version and arguments. fields is more of its package.json.
func publish(r *testbed.Registry, name, version, fields string) {
	r.Publish(fmt.Sprintf(`{"name":%q,"version":%q,"bin":{%[1]q:"cli.js"}%[3]s}`, name, version, fields), map[string]string{
		"cli.js": fmt.Sprintf("#!/usr/bin/env node\nconsole.log(%q, %q, ...process.argv.slice(2))", name, version)})
}

func wantSilent(t *testing.T, r *testbed.Registry, during func()) {
	t.Helper()
	asked := len(r.Requests())
	if during(); len(r.Requests()) != asked {
		t.Fatalf("the registry was asked for %v", r.Requests()[asked:])
	}
}
