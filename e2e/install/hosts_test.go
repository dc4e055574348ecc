//go:build linux && full

package install_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func hostOf(r *testbed.Registry) string {
	return strings.Trim(strings.TrimPrefix(r.URL, "http://"), "/")
}

func TestTarballIsHeldToItsHash(t *testing.T) {
	u, _ := setUp(t, testbed.RegistryOptions{})
	pages, files := testbed.NewRegistry(t, testbed.RegistryOptions{}), testbed.NewRegistry(t, testbed.RegistryOptions{})
	pages.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		http.Redirect(w, req, files.URL+"far/-/far-1.0.0.tgz", http.StatusFound)
		return true
	})
	publish(files, "far", "1.0.0", `,"dependencies":{"hello":"1"}`, `require("hello/cli.js")`)
	line := "exec -- npx " + pages.URL + "latest.tgz?token=link-token-0123456789 a"
	wantNowhere(t, u, run(u, line).Want(t, 0, "installed far 1.0.0", "hello 1.0.0 a"), "link-token")
	clearCache(t, u)
	run(u, line).Want(t, 0, "fetching", "hello 1.0.0 a")
	clearCache(t, u)
	publish(files, "far", "1.0.0", "", `console.log("swapped")`)
	run(u, line).Want(t, 1, "other content")
}

func TestInstallAllowOpensHostsForTheInstallAlone(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	other := testbed.NewRegistry(t, testbed.RegistryOptions{})
	publish(other, "far", "1.0.0", "", "")
	look := fmt.Sprintf(`Promise.all([%q, %q].map(u => fetch(u).then(() => "open", () => "closed")))`, other.URL, r.URL)
	publish(r, "near", "1.0.0", postinstall+`,"dependencies":{"far":"`+other.URL+`far/-/far-1.0.0.tgz"}`,
		look+`.then(seen => console.log("script", require("./seen.json") + " server", seen + ""))`,
		"script.js", look+`.then(seen => require("fs").writeFileSync("seen.json", JSON.stringify(seen)))`)
	line := "exec --install-scripts --install-allow " + hostOf(other) + " -- npx near"
	run(u, line).Want(t, 0, "script open,closed server closed,closed")
	blocked := u.Audit(audit.EgressBlocked)[0]
	if blocked.Server != "near.install" || !strings.Contains(blocked.Remedy, "install.allow") {
		t.Errorf("%+v", blocked)
	}
	clearCache(t, u)
	run(u, line).Want(t, 0, "installing", "script open,closed")
}

func TestNativeAddonFollowsNode(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	// As a real addon does, it refuses any ABI but the one that it was built under.
	publish(r, "addon", "1.0.0", postinstall, `
		const built = require("fs").readFileSync(__dirname + "/addon.node", "utf8")
		if (built != process.versions.modules) throw new Error("was compiled against a different Node.js version")
		console.log("loaded under", built)`,
		"script.js", `require("fs").writeFileSync("addon.node", process.versions.modules)`)
	publish(r, "user", "1.0.0", `,"dependencies":{"addon":"1"}`, `require("addon/cli.js")`)
	run(u, "install -- npx user").Want(t, 0)
	run(u, "tools -- npx user").Want(t, 1, "its install skipped the install scripts of addon", "install.scripts: true")
	talk := testbed.NewTalk(t, u.Command("run", "--", "npx", "user"))
	talk.Send(testbed.Initialize)
	talk.Expect(`"error"`, "skipped the install scripts of addon")

	const line = " --install-scripts -- npx user"
	first := run(u, "exec"+line).Want(t, 0, "loaded under")
	newer := testbed.Node22(t)
	if !filepath.IsAbs(newer) {
		newer = testbed.Tool(t, newer)
	}
	publish(r, "addon", "1.1.0", "", `console.log("moved")`)
	under := "exec --env PATH=" + filepath.Dir(newer) + ":/usr/bin:/bin" + line
	second := run(u, under).Want(t, 0, "loaded under")
	if first.Stdout == second.Stdout {
		testbed.Missing(t, "the test needs two versions of Node, and both say: %s", first.Stdout)
	}
	second.Want(t, 0, "Node's ABI has changed")
	if warm := run(u, under).Want(t, 0, second.Stdout); warm.Stderr != "" {
		t.Error(warm.Stderr)
	}
}
