//go:build linux && full

package install_test

import (
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// forge serves repositories with git's own HTTP backend.
type forge struct {
	t    *testing.T
	root string
	// password, if set, is the one that every request must carry.
	password string
}

func newForge(t *testing.T) *forge { return &forge{t: t, root: t.TempDir()} }

func (f *forge) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if _, password, _ := req.BasicAuth(); password != f.password {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		http.Error(w, "who is it?", http.StatusUnauthorized)
		return
	}
	(&cgi.Handler{Stderr: io.Discard, Path: testbed.Tool(f.t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + f.root, "GIT_HTTP_EXPORT_ALL=1"}}).ServeHTTP(w, req)
}

func (f *forge) git(repository string, args ...string) string {
	f.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.test"}, args...)...)
	cmd.Dir, cmd.Env = filepath.Join(f.root, repository), []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	return strings.TrimSpace(testbed.Finish(f.t, cmd).Want(f.t, 0).Stdout)
}

// commit takes files' names and contents, and returns the commit.
func (f *forge) commit(repository string, files ...string) string {
	f.t.Helper()
	for i := 0; i < len(files); i += 2 {
		testbed.WriteFile(f.t, filepath.Join(f.root, repository, files[i]), files[i+1])
	}
	f.git(repository, "init", "--quiet")
	f.git(repository, "add", "--all")
	f.git(repository, "commit", "--quiet", "--message", "more")
	return f.git(repository, "rev-parse", "HEAD")
}

func clearCache(t *testing.T, u *testbed.User) {
	testbed.Must(t, os.RemoveAll(filepath.Join(u.Bulkhead, "cache")))
}

func TestGitHubSourceIsHeldToItsCommit(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	u, f := n.User(t), newForge(t)
	serveAs(t, n, "npm.example.test", "npm.example.test").Use(u)
	n.HTTPS("github.com:443", f, "http/1.1")
	program := func(word string) string {
		return `require("hello/cli.js"); fetch("https://github.com/").then(() => "open", () => "closed").then(s => console.log("` + word + `", s))`
	}
	first := f.commit("acme/tool.git", "cli.js", program("first"), ".npmrc", "registry=https://github.com/",
		"package.json", `{"name":"@acme/tool","version":"1.0.0","bin":"cli.js","dependencies":{"hello":"1"},"scripts":{"prepare":"exit 1"}}`)
	const line = " -- npx -y github:acme/tool"
	run(u, "exec"+line).Want(t, 0, "hello from npm.example.test", "first closed", "skipped the install scripts of @acme/tool", "commit "+first[:12])
	run(u, "exec --allow github.com"+line).Want(t, 0, "first open")
	run(u, "install --json"+line).Want(t, 0, `"commit": "`+first+`"`)
	for _, r := range u.Audit(audit.EgressAllowed)[:2] {
		if !strings.HasSuffix(r.Server, ".install") || r.Target != "github.com:443" {
			t.Errorf("%+v", r)
		}
	}

	second := f.commit("acme/tool.git", "cli.js", program("second"))
	clearCache(t, u)
	run(u, "exec"+line).Want(t, 0, "fetching", "first closed")
	run(u, "update --check"+line).Want(t, 0, "commit "+second[:12])
	run(u, "exec"+line+"#no-such-branch").Want(t, 1, "has no branch, tag or commit no-such-branch")

	f.git("acme/tool.git", "checkout", "--quiet", "--orphan", "rewritten")
	f.commit("acme/tool.git", "cli.js", program("third"))
	testbed.Must(t, os.Rename(filepath.Join(f.root, "acme/tool.git"), filepath.Join(f.root, "acme/old.git")))
	f.git("acme", "clone", "--quiet", "--no-local", "--single-branch", "old.git", "tool.git")
	clearCache(t, u)
	run(u, "exec"+line).Want(t, 1, "has no branch, tag or commit "+first, "bulkhead update")
}

func TestPrivateRepositoryIsBuiltWithoutItsToken(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	u, f := n.User(t), newForge(t)
	f.password = "forge-token-0123456789"
	serveAs(t, n, "npm.example.test", "npm.example.test").Use(u)
	n.HTTPS("git.example.test:443", f, "http/1.1")
	f.commit("all.git", "README", "")
	f.git("all.git", "checkout", "--quiet", "-b", "next")
	f.commit("all.git", "tool/package.json", `{"name":"tool","version":"1.0.0","bin":"dist.js","devDependencies":{"hello":"1"},"scripts":{"prepare":"node build.js"}}`,
		"tool/build.js", `require("hello/cli.js")
		Promise.all(["git", "npm"].map(h => fetch("https://" + h + ".example.test/").then(() => h + " open", () => h + " closed")))
			.then(seen => require("fs").writeFileSync("dist.js", "console.log(" + JSON.stringify(seen + JSON.stringify(process.env)) + ")"))`)
	f.git("all.git", "checkout", "--quiet", "-")
	const line = "exec -- npx git+https://git.example.test/all.git#next::path:tool"
	run(u, line).Want(t, 1, "git clone", ".netrc")
	testbed.WriteFile(t, filepath.Join(u.Home, ".netrc"), "machine git.example.test login me password "+f.password)
	wantNowhere(t, u, run(u, line).Want(t, 0, "building tool", "git closed,npm closed", "npm_lifecycle_event"), f.password)
	wantStored(t, u, 1)
}

// backend is a build tool that packs the project's one module, with a note of whether it saw the index.
const backend = `pass
import os, urllib.request, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    try:
        seen = str(urllib.request.urlopen(open("index").read() + "simple/dep/").status)
    except OSError:
        seen = "no index"
    name, info = "own_tool-1.0-py3-none-any.whl", "own_tool-1.0.dist-info/"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as z:
        z.writestr("own_tool.py", open("own_tool.py").read().replace("SEEN", seen))
        z.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: own-tool\nVersion: 1.0\nRequires-Dist: dep\n")
        z.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        z.writestr(info + "entry_points.txt", "[console_scripts]\nown-tool = own_tool:main\n")
        z.writestr(info + "RECORD", "")
    return name`

func TestPythonSources(t *testing.T) {
	u, x := setUpPython(t, testbed.RegistryOptions{})
	x.use(t, u)
	x.add("dep-1.0-py3-none-any.whl", wheel("dep", "1.0", "dep", "", "pass"))
	x.add("packer-1.0-py3-none-any.whl", wheel("packer", "1.0", "packer", "", backend))
	project := func(word string) map[string]string {
		return map[string]string{
			"pyproject.toml": "[build-system]\nrequires = ['packer>=1']\nbuild-backend = 'packer'\n", "index": x.pages.URL,
			"own_tool.py": "import dep\ndef main(): print('" + word + ", SEEN')\n",
		}
	}
	f, host := newForge(t), testbed.NewRegistry(t, testbed.RegistryOptions{})
	host.Intercept(func(w http.ResponseWriter, req *http.Request) bool { f.ServeHTTP(w, req); return true })
	commit := func(word string) string {
		var files []string
		for name, content := range project(word) {
			files = append(files, "src/"+name, content)
		}
		return f.commit("tool", files...)
	}
	first := commit("first")
	f.git("tool", "tag", "--annotate", "--message", "one", "v1")
	commit("second")
	line := " -- uvx --from git+" + host.URL + "tool@v1#subdirectory=src own-tool"
	run(u, "exec"+line).Want(t, 0, "first, no index", "own-tool 1.0 (commit "+first[:12])
	f.git("tool", "tag", "--force", "v1")
	clearCache(t, u)
	run(u, "exec"+line).Want(t, 0, "fetching", "first, no index")
	run(u, "exec --install-scripts"+line).Want(t, 0, "second, 200")

	x.add("own-1.0.tar.gz", testbed.Tarball("own-1.0", project("archive")))
	run(u, "exec -- uvx "+x.store.URL+"own-1.0.tar.gz").Want(t, 0, "archive, no index")
	direct := "exec -- uvx --from " + x.store.URL + "hello_tool-1.0-py3-none-any.whl"
	run(u, direct+" hello a").Want(t, 0, "hello 1.0 a")
	run(u, direct+"#sha256="+strings.Repeat("0", 64)+" hello").Want(t, 1, "not the one that the line gives")
}
