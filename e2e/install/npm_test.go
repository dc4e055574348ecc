//go:build linux

package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestInstalledOnceAndHeldToItsVersion(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	run(u, "explain -- npx hello").Want(t, 0, "hello, not installed yet")
	if len(r.Requests()) > 0 {
		t.Fatal("explain asked the registry")
	}
	publish(r, "hello", "0.9.0", "", "")
	// Named bare, npm would pass over this release for the one before.
	publish(r, "hello", "1.0.0", `,"deprecated":"old"`, `console.log("hello 1.0.0", ...process.argv.slice(2))`)
	first := run(u, "exec -- npx -y hello@latest a").Want(t, 0, "installing hello from "+r.URL, "installed hello 1.0.0")
	if first.Stdout != "hello 1.0.0 a\n" {
		t.Fatalf("stdout is %q", first.Stdout)
	}
	publish(r, "hello", "2.0.0", "", `console.log("hello 2.0.0")`)
	asked := len(r.Requests())
	for _, line := range []string{"npx hello", "npm exec --yes -- hello", "bunx hello", "pnpm dlx hello", testbed.Tool(t, "npx") + " -p hello hello"} {
		if warm := run(u, "exec -- "+line).Want(t, 0, "hello 1.0.0"); warm.Stderr != "" {
			t.Errorf("%s said: %s", line, warm.Stderr)
		}
	}
	if len(r.Requests()) != asked {
		t.Fatalf("a warm start asked the registry: %v", r.Requests()[asked:])
	}
	run(u, "explain -- npx hello").Want(t, 0, "hello 1.0.0, installed from "+r.URL)
	got := results(t, run(u, "install --json -- npx hello").Want(t, 0))[0]
	if !got.Installed || got.Registry != r.URL || !strings.HasPrefix(got.Packages[0].Integrity, "sha512-") {
		t.Fatalf("%+v", got)
	}

	clearCache := func() { testbed.Must(t, os.RemoveAll(filepath.Join(u.Bulkhead, "cache"))) }
	clearCache()
	run(u, "exec -- npx hello").Want(t, 0, "installing", "hello 1.0.0\n")
	clearCache()
	publish(r, "hello", "1.0.0", "", `console.log("swapped")`)
	run(u, "exec -- npx hello").Want(t, 1, "other content for hello 1.0.0")
	run(u, "exec -- npx hello@^2").Want(t, 0, "hello 2.0.0\n")
}

func TestServerRunsOfflineFromReadOnlyInstall(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	publish(r, "probe", "1.0.0", `,"dependencies":{"hello":"1"}`, `
		require("hello/cli.js")
		try { require("fs").writeFileSync(__dirname + "/x", "") } catch (e) { console.log("write", e.code) }
		fetch(process.argv[2]).then(() => console.log("online"), () => console.log("offline"))`)
	line := " -- npx probe " + r.URL
	run(u, "exec"+line).Want(t, 0, "hello 1.0.0", "write EROFS", "offline")
	run(u, "exec --allow "+strings.Trim(strings.TrimPrefix(r.URL, "http://"), "/")+line).Want(t, 0, "online")
}

func TestChoiceOfExecutable(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	r.Publish(`{"name":"@acme/two","version":"1.0.0","bin":{"left":"l.js","right":"r.sh"}}`,
		map[string]string{"l.js": `console.log("by node")`, "r.sh": "#!/bin/sh\necho by sh"})
	r.Publish(`{"name":"one","version":"1.0.0","bin":{"other":"l.js"}}`, map[string]string{"l.js": `console.log("the only one")`})
	run(u, "exec -- npx @acme/two").Want(t, 127, "there is left, right", "npx --package @acme/two NAME")
	run(u, "exec -- npx -p @acme/two left").Want(t, 0, "by node")
	run(u, "exec -- npx -p @acme/two right").Want(t, 0, "by sh")
	run(u, "exec -- npx one").Want(t, 0, "the only one")
	run(u, "exec -- npx -p one one").Want(t, 127, "there is other")
}

func TestRefusedLinesRunNothing(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	run(u, "exec -- npx -y ./hello").Want(t, 2, "./hello is a local path")
	run(u, "exec --isolation process -- npx -c hello").Want(t, 2, "the option -c")
	run(u, "exec -- /no/such/npx hello").Want(t, 127, "/no/such/npx")
	if len(r.Requests()) > 0 {
		t.Fatal(r.Requests())
	}
}

func TestAFloodInAnswerEndsTheInstall(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	for _, name := range []string{"npx", "npm"} {
		testbed.Must(t, os.Chmod(testbed.WriteFile(t, filepath.Join(u.Dir, "bin", name), "#!/bin/sh\nexec head -c 9000000 /dev/zero\n"), 0o755))
	}
	// With no registry in the settings, npm is asked for its own.
	run(u, "exec --env npm_config_registry= --env npm_config_globalconfig=/none -- ./bin/npx hello").Want(t, 1, "npm config printed more than 8 MiB")
}

func TestProcessIsolationInstallsUnconfined(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{TLS: true, Authorization: "Bearer npm_process_token"})
	r.Use(u, "cafile="+r.CAFile, strings.TrimPrefix(r.URL, "https:")+":_authToken=npm_process_token")
	result := run(u, "exec --isolation process -- npx hello").Want(t, 0, "hello.install: isolation: process", "hello 1.0.0\n")
	wantNowhere(t, u, result, "npm_process_token")
	run(u, "exec -- npx hello").Want(t, 0, "installing")
}

func TestInstallCommand(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	run(u, "install").Want(t, 0, "names no server")
	u.Config(`version: 1
servers:
  lost: {command: npx, args: [no-such-package]}
  good:
    command: npx
    args: [-y, hello]
    secrets: {TOKEN: {from: "env:NOT_SET", hosts: [api.example.com]}}
  plain: {command: "true"}
  remote: {url: "` + r.URL + `mcp"}
`)
	got := results(t, run(u, "install --json").Want(t, 1, "lost: can't install no-such-package", "404"))
	if len(got) != 4 || got[0].Error.Code != "install_failed" || got[1].Packages[0].Version != "1.0.0" || got[2].Installed || got[2].Error.Code != "" {
		t.Fatalf("%+v", got)
	}
	wantStored(t, u, 1)
	run(u, "install good").Want(t, 0, "good: hello 1.0.0")
	run(u, "install plain").Want(t, 0, "plain: nothing to install")
	run(u, "install --install-scripts").Want(t, 2, "need a server")

	_, records := stored(u)
	testbed.WriteFile(t, records[0], `{"v":2}`)
	run(u, "install good").Want(t, 125, "newer Bulkhead")
	testbed.WriteFile(t, records[0], `{"v":1,`)
	run(u, "install good").Want(t, 125, "remove that file")
}
