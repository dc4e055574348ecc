package formats

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// Stored files are named after paths and addresses, so these are the same on
// every machine. They exist only in the test's own namespaces.
const (
	root     = "/srv"
	binary   = root + "/bin/bulkhead"
	state    = root + "/bulkhead/state"
	script   = root + "/home/notes/server"
	client   = root + "/home/.cursor/mcp.json"
	team     = root + "/home/team/bulkhead.yaml"
	services = "127.0.0.1:8080"

	listed      = "@modelcontextprotocol/server-github" // a name that the catalog knows
	accessToken = "sample-access-token"
	tenantToken = "bh1_SAMPLE0TENANT0TOKEN"
)

// clientEntry is a client's file before its import.
const clientEntry = `{"mcpServers": {"imported": {"command": "` + script + `", "env": {"API_KEY": "sample-imported-key"}}}}` + "\n"

type world struct {
	*testbed.User
	t   *testing.T
	mux *http.ServeMux
}

// enter returns nil in the test's first process, as Isolate does.
func enter(t *testing.T) *world {
	built := testbed.Binary(t)
	testbed.Tool(t, "npm")
	if _, err := os.Stat(root); err != nil || dirs.Within(built, root) {
		testbed.Missing(t, "%s is missing, or holds the checkout", root)
	}
	n := testbed.Isolate(t)
	if n == nil {
		return nil
	}
	testbed.Must(t, unix.Mount("tmpfs", root, "tmpfs", 0, "mode=755"))
	testbed.Must(t, unix.Mount(built, testbed.WriteFile(t, binary, ""), "", unix.MS_BIND, ""))
	w := &world{testbed.NewUser(t), t, http.NewServeMux()}
	w.Home, w.Dir, w.Bulkhead = root+"/home", root+"/home", root+"/bulkhead"
	w.Env = append(w.Env, "HOME="+w.Home, "BULKHEAD_HOME="+w.Bulkhead, "BULKHEAD_SECRET_STORE=file", "BULKHEAD_NO_UPDATE_CHECK=1",
		"npm_config_registry=http://"+services+"/", "npm_config_globalconfig="+root+"/no-npmrc")
	w.mux.HandleFunc("/mcp", remoteServer)
	n.HTTP(services, w.mux)
	return w
}

func (w *world) command(line string) *exec.Cmd {
	cmd := w.Command(strings.Fields(line)...)
	cmd.Path, cmd.Args[0] = binary, binary
	return cmd
}

func (w *world) run(line string, status int, texts ...string) testbed.Result {
	w.t.Helper()
	return testbed.Finish(w.t, w.command(line)).Want(w.t, status, texts...)
}

// publish offers the package's version 1.0.0, under the given latest one.
func (w *world) publish(tarball []byte, latest string) {
	sum := sha512.Sum512(tarball)
	w.mux.HandleFunc("/1.0.0.tgz", func(out http.ResponseWriter, _ *http.Request) { _, _ = out.Write(tarball) })
	w.mux.HandleFunc("/", func(out http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/"+listed {
			http.NotFound(out, r)
			return
		}
		var versions []string
		for version := range map[string]bool{"1.0.0": true, latest: true} {
			versions = append(versions, fmt.Sprintf(`%q:{"name":%q,"version":%[1]q,"bin":{"server":"server"},"dist":{"tarball":"http://%[3]s/%[1]s.tgz","integrity":"sha512-%[4]s"}}`,
				version, listed, services, base64.StdEncoding.EncodeToString(sum[:])))
		}
		fmt.Fprintf(out, `{"name":%q,"dist-tags":{"latest":%q},"versions":{%s}}`, listed, latest, strings.Join(versions, ","))
	})
}

func (w *world) only(pattern string) string {
	w.t.Helper()
	files, _ := filepath.Glob(pattern)
	if len(files) != 1 {
		w.t.Fatalf("%s matches %q", pattern, files)
	}
	return files[0]
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	testbed.Must(t, err)
	return string(data)
}
