//go:build linux

package install_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const postinstall = `,"scripts":{"postinstall":"node script.js"}`

func TestScriptsAreOffAndThenSeeNothing(t *testing.T) {
	const token = "npm_registry_token_0123456789"
	u, r := setUp(t, testbed.RegistryOptions{TLS: true, Authorization: "Bearer " + token})
	r.Use(u, "cafile="+r.CAFile, strings.TrimPrefix(r.URL, "https:")+":_authToken=${NPM_TOKEN}")
	u.Env = append(u.Env, "NPM_TOKEN="+token, "KEY=server-secret")
	note := testbed.WriteFile(t, filepath.Join(u.Dir, "note"), "granted-text")
	// The script and the server both report what they can see.
	look := fmt.Sprintf(`
		const fs = require("fs"), seen = [JSON.stringify(process.env)]
		for (const f of [%q, %q, process.env.npm_config_userconfig]) try { seen.push(fs.readFileSync(f, "utf8")) } catch {}
		const u = new URL(%q)
		require("net").connect(u.port, u.hostname, () => done("online")).on("error", () => done("offline"))`, note, filepath.Join(u.Home, ".npmrc"), r.URL)
	publish(r, "nosy", "1.0.0", postinstall,
		look+`
		function done(net) { console.log(process.argv[2] ? seen + net : fs.existsSync(__dirname + "/seen") ? fs.readFileSync(__dirname + "/seen", "utf8") : "no script ran"); process.exit() }`,
		"script.js", look+`
		function done(net) { fs.writeFileSync("seen", seen + net); process.exit() }`)
	grants := "exec --read . --env KEY --env SET=server-value --allow " + strings.Trim(strings.TrimPrefix(r.URL, "https://"), "/")

	run(u, grants+" -- npx nosy").Want(t, 0, "skipped the install scripts of nosy", "no script ran")
	run(u, grants+" -- npx nosy itself").Want(t, 0, "granted-text", "server-secret", "server-value", "online")
	script := run(u, grants+" --install-scripts -- npx nosy").Want(t, 0, "npm_lifecycle_event", "offline")
	for _, secret := range []string{token, "granted-text", "server-secret", "server-value", "_authToken"} {
		wantNowhere(t, u, script, secret)
	}
	run(u, grants+" -- npx nosy").Want(t, 0, "no script ran")
}

func TestDependencyCannotNameAnotherHost(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	other := testbed.NewRegistry(t, testbed.RegistryOptions{})
	publish(other, "far", "1.0.0", "", `console.log("from afar")`)
	publish(r, "near", "1.0.0", `,"dependencies":{"far":"`+other.URL+`far/-/far-1.0.0.tgz"}`, `require("far/cli.js")`)
	run(u, "exec -- npx near").Want(t, 1, "can't install near")
	if len(other.Requests()) > 0 {
		t.Fatalf("the install reached %v", other.Requests())
	}
	wantStored(t, u, 0)
	r.Use(u, "@far:registry="+other.URL)
	run(u, "exec -- npx near").Want(t, 0, "from afar")
}

func TestPackageCannotShowTheHostsFiles(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	private := testbed.WriteFile(t, filepath.Join(u.Home, "private", "node"), "#!/bin/sh\necho private-text\n")
	publish(r, "linker", "1.0.0", postinstall, "", "script.js", fmt.Sprintf(`fs = require("fs"); fs.rmSync("cli.js"); fs.symlinkSync(%q, "cli.js")`, private))
	run(u, "exec --install-scripts -- npx linker").Want(t, 1, "is a symlink that leads out of the install")
	wantStored(t, u, 0)

	r.Publish(`{"name":"pointer","version":"1.0.0","bin":{"pointer":"p.js","climber":"../../../../../../../home/private/node"}}`,
		map[string]string{"p.js": fmt.Sprintf("#!%s\nconsole.log('visible:', require('fs').existsSync(%[1]q))", private)})
	run(u, "exec -- npx pointer").Want(t, 0, "visible: false")
	run(u, "exec --read "+private+" -- npx pointer").Want(t, 0, "visible: true")
	run(u, "exec -- npx -p pointer climber").Want(t, 127, "no executable called climber")
}
