//go:build linux

package install_test

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// isolate gives a test a network of its own with no route out, or nil in its first process.
func isolate(t *testing.T) *testbed.Net {
	t.Parallel()
	testbed.Tool(t, "npm")
	testbed.Binary(t)
	return testbed.Isolate(t)
}

// serveAs starts a registry that holds hello on a test host, whose links go to filesHost.
func serveAs(t *testing.T, n *testbed.Net, host, filesHost string) *testbed.Registry {
	r := testbed.NewRegistry(t, testbed.RegistryOptions{})
	r.URL = "https://" + filesHost + "/"
	publish(r, "hello", "1.0.0", "", `console.log("hello from `+host+`")`)
	n.HTTPS(host+":443", r)
	return r
}

func TestNpmIsAskedForItsDefaultRegistry(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	u := n.User(t)
	u.Env = append(u.Env, "npm_config_globalconfig="+filepath.Join(u.Home, "none"))
	ask := exec.Command("npm", "config", "get", "registry")
	ask.Dir, ask.Env = u.Dir, u.Env
	address, err := url.Parse(strings.TrimSpace(testbed.Finish(t, ask).Want(t, 0).Stdout))
	testbed.Must(t, err)
	serveAs(t, n, address.Host, address.Host)
	run(u, "exec -- npx hello").Want(t, 0, "hello from "+address.Host)
}

func TestOnlyInwardRegistryLeadsInward(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	n.Name("npm.corp.test", "10.99.0.5")
	n.Name("files.corp.test", "10.99.0.6")
	serveAs(t, n, "npm.outside.test", "files.corp.test")
	serveAs(t, n, "npm.corp.test", "files.corp.test")
	files := serveAs(t, n, "files.corp.test", "files.corp.test")
	// The same bytes, so that the hashes agree.
	publish(files, "hello", "1.0.0", "", `console.log("hello from npm.corp.test")`)
	u := n.User(t)
	run(u, "exec -- npx --registry https://npm.outside.test hello").Want(t, 1, "blocked files.corp.test:443")
	if len(files.Requests()) > 0 {
		t.Fatal(files.Requests())
	}
	run(u, "exec -- npx --registry https://npm.corp.test hello").Want(t, 0, "hello from npm.corp.test")
}

func TestRegistryBehindProxyOfNpmrc(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	// Only the proxy knows where the registry's port 8443 leads.
	r := serveAs(t, n, "npm.example.test", "npm.example.test:8443")
	var tunnels atomic.Int32
	n.HTTP("10.99.0.9:3128", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		far, err := net.Dial("tcp", net.JoinHostPort(n.Addr("npm.example.test").String(), "443"))
		if err != nil || req.Host != "npm.example.test:8443" {
			t.Errorf("%s: %v", req.Host, err)
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		tunnels.Add(1)
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		_, _ = io.Copy(near, far)
	}))
	u := n.User(t)
	r.Use(u)
	run(u, "exec -- npx hello").Want(t, 1, "can't reach the registry")
	r.Use(u, "https-proxy=http://10.99.0.9:3128")
	run(u, "exec -- npx hello").Want(t, 0, "hello from npm.example.test")
	if tunnels.Load() == 0 {
		t.Fatal("the proxy was not used")
	}
}
