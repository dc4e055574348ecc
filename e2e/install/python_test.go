//go:build linux && full

package install_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// index is a Python index whose files are on a second host, as the public one's are.
type index struct {
	pages, store *testbed.Registry
	files        sync.Map
}

// giveUV puts uv where it is found under a desktop client's bare PATH.
func giveUV(t *testing.T, u *testbed.User) {
	t.Helper()
	testbed.Tool(t, "python3")
	cache, _ := os.UserCacheDir()
	uv := filepath.Join(cache, "bulkhead-test", "uv", "bin", "uv")
	if _, err := os.Stat(uv); err != nil {
		uv = testbed.Tool(t, "uv")
	}
	bin := filepath.Join(u.Home, ".local", "bin")
	testbed.Must(t, os.MkdirAll(bin, 0o755))
	testbed.Must(t, os.Symlink(uv, filepath.Join(bin, "uv")))
}

func setUpPython(t *testing.T, options testbed.RegistryOptions) (*testbed.User, *index) {
	t.Helper()
	t.Parallel()
	u := testbed.NewUser(t)
	giveUV(t, u)
	return u, newIndex(t, options)
}

func newIndex(t *testing.T, options testbed.RegistryOptions) *index {
	x := &index{pages: testbed.NewRegistry(t, options), store: testbed.NewRegistry(t, testbed.RegistryOptions{})}
	x.pages.Intercept(x.servePage)
	x.store.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		data, ok := x.files.Load(path.Base(req.URL.Path))
		if ok {
			_, _ = w.Write(data.([]byte))
		}
		return ok
	})
	x.add("hello_tool-1.0-py3-none-any.whl", wheel("hello_tool", "1.0", "hello", "", `print("hello 1.0", *sys.argv[1:])`))
	return x
}

func (x *index) add(file string, data []byte) { x.files.Store(file, data) }

func (x *index) servePage(w http.ResponseWriter, req *http.Request) (found bool) {
	w.Header().Set("Content-Type", "text/html")
	for file, data := range x.files.Range {
		if strings.HasPrefix(file.(string), strings.ReplaceAll(path.Base(req.URL.Path), "-", "_")+"-") {
			fmt.Fprintf(w, `<a href="%s%s#sha256=%x">%[2]s</a>`, x.store.URL, file, sha256.Sum256(data.([]byte)))
			found = true
		}
	}
	return found
}

func (x *index) use(t *testing.T, u *testbed.User) {
	testbed.WriteFile(t, filepath.Join(u.Home, ".config", "uv", "uv.toml"), fmt.Sprintf("[[index]]\nname = \"own\"\nurl = %q\ndefault = true\n", x.pages.URL+"simple"))
}

// wheel builds a package with one script. more holds further files' names and contents.
func wheel(name, version, script, metadata, code string, more ...string) []byte {
	info := name + "-" + version + ".dist-info/"
	files := append([]string{
		name + ".py", "import sys\ndef main():\n    " + code + "\n",
		info + "METADATA", "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n" + metadata,
		info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt", "[console_scripts]\n" + script + " = " + name + ":main\n",
	}, more...)
	record := info + "RECORD,,\n"
	for i := 0; i < len(files); i += 2 {
		record += files[i] + ",,\n"
	}
	files = append(files, info+"RECORD", record)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		w, _ := archive.Create(files[i])
		_, _ = w.Write([]byte(files[i+1]))
	}
	archive.Close()
	return packed.Bytes()
}

func TestUVXAndPipxLines(t *testing.T) {
	u, x := setUpPython(t, testbed.RegistryOptions{})
	x.use(t, u)
	testbed.WriteFile(t, filepath.Join(u.Dir, "uv.toml"), "no-index = true")
	run(u, "exec -- uvx hello-tool a").Want(t, 0, "installed hello-tool 1.0", "hello 1.0 a\n")
	x.add("hello_tool-2.0-py3-none-any.whl", wheel("hello_tool", "2.0", "hello", "Provides-Extra: more\nRequires-Dist: dep; extra == 'more'\n", `import dep; print("hello 2.0")`))
	x.add("dep-1.0-py3-none-any.whl", wheel("dep", "1.0", "dep", "", "pass"))
	asked := len(x.pages.Requests())
	for _, line := range []string{"uvx hello-tool@latest", "uv tool run --from hello-tool hello", "uvx --from hello-tool python -c __import__('hello_tool').main()"} {
		run(u, "exec -- "+line).Want(t, 0, "hello 1.0")
	}
	if len(x.pages.Requests()) != asked {
		t.Fatal("a warm start asked the index")
	}
	got := results(t, run(u, "install --json -- uvx hello-tool").Want(t, 0))[0]
	compiled, _ := filepath.Glob(filepath.Join(got.Folder, "venv/lib/*/site-packages/__pycache__/hello_tool.*"))
	if !strings.HasPrefix(got.Packages[0].Integrity, "sha256:") || len(compiled) == 0 {
		t.Fatalf("%+v, with the bytecode %v", got, compiled)
	}
	testbed.Must(t, os.RemoveAll(got.Folder))
	run(u, "exec -- uvx hello-tool").Want(t, 0, "installing", "hello 1.0\n")

	run(u, "exec -- uvx hello-tool@2.0").Want(t, 1, "No module named 'dep'")
	run(u, "exec -- uvx --python 3 --with dep hello-tool@2.0").Want(t, 0, "hello 2.0\n")
	run(u, "exec -- uvx --python 3.1 hello-tool").Want(t, 127, "uv python install 3.1")
	run(u, "exec --env UV_PYTHON=3.1 -- uvx hello-tool").Want(t, 127, "uv python install 3.1")
	testbed.Must(t, os.RemoveAll(filepath.Join(u.Home, ".config")))
	testbed.WriteFile(t, filepath.Join(u.Home, ".config", "pip", "pip.conf"), "[global]\nindex-url = "+x.pages.URL+"simple\n")
	run(u, "exec -- pipx run --spec hello-tool[more]==2.0 hello").Want(t, 0, "hello 2.0\n")
}

func TestNoPythonCodeRunsAtInstall(t *testing.T) {
	u, x := setUpPython(t, testbed.RegistryOptions{})
	x.use(t, u)
	x.add("eager-1.0-py3-none-any.whl", wheel("eager", "1.0", "eager", "", "pass", "eager.pth", "import sys; print('pth ran', file=sys.stderr)\n"))
	if r := run(u, "install -- uvx eager").Want(t, 0); strings.Contains(r.Stderr, "pth ran") {
		t.Fatal(r.Stderr)
	}
	run(u, "exec -- uvx eager").Want(t, 0, "pth ran")
}

func TestSourceBuildNeedsScriptsAndGetsNoPassword(t *testing.T) {
	const password = "index-password-0123456789"
	u, x := setUpPython(t, testbed.RegistryOptions{TLS: true, Authorization: "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+password))})
	x.use(t, u)
	u.Env = append(u.Env, "SSL_CERT_FILE="+x.pages.CAFile, "UV_INDEX_OWN_USERNAME=me", "UV_INDEX_OWN_PASSWORD="+password)
	// The build tries both methods with what it has, and leaves what it saw in its wheel.
	x.add("built-1.0.tar.gz", testbed.Tarball("built-1.0", map[string]string{
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"base.whl":       string(wheel("built", "1.0", "built", "", `print(open(__file__[:-3] + ".txt").read())`)),
		"backend.py": `
import base64, os, shutil, urllib.request, zipfile
def status(method):
    login = base64.b64encode(("me:" + os.environ["UV_INDEX_INDEX0_PASSWORD"]).encode()).decode()
    request = urllib.request.Request("` + x.pages.URL + `simple/built/", method=method, headers={"Authorization": "Basic " + login})
    try:
        return f"{method} {urllib.request.urlopen(request).status} "
    except urllib.error.HTTPError as e:
        return f"{method} {e.code} "
def build_wheel(folder, config_settings=None, metadata_directory=None):
    name = "built-1.0-py3-none-any.whl"
    with zipfile.ZipFile(shutil.copy("base.whl", os.path.join(folder, name)), "a") as z:
        z.writestr("built.txt", status("GET") + status("POST") + str(dict(os.environ)))
    return name
`}))
	run(u, "exec -- uvx built").Want(t, 1, "set install.scripts: true")
	wantStored(t, u, 0)
	wantNowhere(t, u, run(u, "exec --install-scripts -- uvx built").Want(t, 0, "GET 200", "POST 403", "UV_INDEX_INDEX0_PASSWORD"), password)

	// A look for releases builds nothing, though an update does.
	x.add("built-2.0.tar.gz", testbed.Tarball("built-2.0", map[string]string{
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n", "backend.py": "raise SystemExit('the build ran')",
	}))
	run(u, "update --check --install-scripts -- uvx built").Want(t, 0, "available: built 2.0")
	run(u, "update --install-scripts -- uvx built").Want(t, 1, "the build ran")
}

// The test's network has no such host, so the install ends there.
func TestUVIsAskedForItsDefaultIndex(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	u := n.User(t)
	giveUV(t, u)
	run(u, "exec --env UV_NO_CONFIG=1 -- uvx hello").Want(t, 1, "installing hello from https://", "/simple/: there is no such host")
}
