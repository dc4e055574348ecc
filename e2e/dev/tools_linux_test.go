//go:build full

package dev

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const suggestion = "add --dev to the command line"

func zipOf(files ...string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for ; len(files) > 0; files = files[2:] {
		w, _ := archive.Create(files[0])
		_, _ = w.Write([]byte(files[1]))
	}
	archive.Close()
	return data.String()
}

// serve returns the address of a loopback host with these paths and contents.
func serve(t *testing.T, files map[string]string) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if content, ok := files[r.URL.Path]; ok {
			_, _ = w.Write([]byte(content))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return strings.TrimPrefix(s.URL, "http://")
}

func (p project) inHome(pattern string) []string {
	found, _ := filepath.Glob(filepath.Join(p.Bulkhead, "state", "homes", "*", pattern))
	return found
}

func TestNpxTsx(t *testing.T) {
	p := newProject(t, "package.json", `{"type":"module"}`, "src/index.ts", fixture(t, "index.ts"), "src/greeting.ts", `export const greeting: string = "hello";`)
	registry := testbed.NewRegistry(t, testbed.RegistryOptions{})
	registry.PublishSet("tsx")
	registry.Use(p.User)
	line := []string{"npx", "tsx", "src/index.ts"}
	p.call(line).Want(t, 1, suggestion)
	p.call(line, "--dev").Want(t, 0, "hello"+confined)

	// The project's own tsx comes first, and needs no registry. A changed tool is not held.
	p.host("cp", "-a", testbed.NPM(t, "tsx"), "node_modules")
	testbed.Must(t, os.RemoveAll(filepath.Join(p.Bulkhead, "cache")))
	asked := len(registry.Requests())
	p.write("src/greeting.ts", `export const greeting: string = "edited";`)
	p.call(line, "--dev").Want(t, 0, "edited"+confined)
	if len(registry.Requests()) != asked {
		t.Fatal("the registry was asked")
	}
	testbed.Tool(t, "runsc")
	p.call(line, "--dev", "--isolation", "gvisor").Want(t, 0, "edited"+confined)
}

func TestUvRun(t *testing.T) {
	p := newProject(t, "server.py", fixture(t, "server.py"), "pyproject.toml", "[project]\nname = 'own'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['greeting']\n")
	testbed.Tool(t, "python3")
	cache, _ := os.UserCacheDir()
	uv := filepath.Join(cache, "bulkhead-test", "uv", "bin", "uv")
	if _, err := os.Stat(uv); err != nil {
		uv = testbed.Tool(t, "uv")
	}
	const wheel, info = "/greeting-1-py3-none-any.whl", "greeting-1.dist-info/"
	index := serve(t, map[string]string{
		"/simple/greeting/": `<a href="` + wheel + `">` + wheel[1:] + `</a>`,
		wheel: zipOf("greeting.py", "greeting = 'hello'", info+"METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
			info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", info+"RECORD", ""),
	})
	p.write("uv.toml", "[[index]]\nurl = 'http://"+index+"/simple'\ndefault = true\n")
	line := []string{uv, "run", "server.py"}
	p.call(line).Want(t, 1, suggestion)
	p.call(line, "--dev", "--name", "own").Want(t, 1, "uv sync")
	p.call(line, "--dev", "--name", "own", "--allow", index).Want(t, 0, "hello"+confined)

	// With a lock file, the environment is kept in the private home.
	p.host(uv, "lock")
	p.call(line, "--dev", "--name", "own", "--allow", index).Want(t, 0, "hello"+confined)
	p.call(line, "--dev", "--name", "own").Want(t, 0, "hello"+confined)

	// The project's own needs no network at all. Clients name the folder on the line.
	p.host(uv, "sync")
	folder := p.Dir
	p.Dir = p.Home
	p.call([]string{uv, "--directory", folder, "run", "server.py"}, "--dev").Want(t, 0, "hello"+confined)
}

func TestGoRun(t *testing.T) {
	p := newProject(t, "main.go", fixture(t, "main.go"), "go.mod", "module own\n\ngo 1.22\n")
	modules := map[string]string{}
	for escaped, name := range map[string]string{"!greeting": "Greeting", "private": "private"} {
		at, mod := "/example.test/"+escaped+"/@v/v1.0.0", "module example.test/"+name+"\n"
		modules[at+".mod"], modules[at+".info"] = mod, `{"Version":"v1.0.0"}`
		modules[at+".zip"] = zipOf("example.test/"+name+"@v1.0.0/go.mod", mod, "example.test/"+name+"@v1.0.0/a.go", "package greeting\nconst Text = `hello`\n")
	}
	proxy, goTool := serve(t, modules), testbed.Tool(t, "go")
	p.Env = append(p.Env, "GOPROXY=http://"+proxy, "GONOSUMDB=example.test", "GOFLAGS=-modcacherw", "GOTOOLCHAIN=local")
	p.host(goTool, "mod", "download", "example.test/private@v1.0.0")
	p.host(goTool, "get", "example.test/Greeting@v1.0.0")
	sums, err := os.ReadFile(filepath.Join(p.Dir, "go.sum"))
	testbed.Must(t, err)
	p.write("go.sum", string(sums)+"example.test/private v1.0.0 h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n")

	line := []string{"go", "run", "."}
	p.call(line).Want(t, 1, suggestion)
	if shown := p.User.Run("explain", "--json", "--dev", "--", "go", "run", ".").Want(t, 0, "!greeting/@v/v1.0.0.zip").Stdout; strings.Contains(shown, "private/@v") {
		t.Fatalf("a module whose hash the project lacks is shown:\n%s", shown)
	}
	p.call(line, "--dev", "--name", "own").Want(t, 0, "hello"+confined)

	// Its own caches are enough from then on.
	testbed.Must(t, os.RemoveAll(filepath.Join(p.Home, "go", "pkg")))
	p.call(line, "--dev", "--name", "own").Want(t, 0, "hello"+confined)
	testbed.Must(t, os.RemoveAll(p.inHome(".cache/go-mod")[0]))
	p.call(line, "--dev", "--name", "own").Want(t, 1, "go mod download")
	p.call(line, "--dev", "--name", "own", "--env", "GOPROXY=http://"+proxy, "--allow", proxy).Want(t, 0, "hello"+confined)
}
